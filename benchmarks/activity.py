"""Benchmarks Activity with a million stored calls, and Compare with long results."""

from unittest import mock

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from benchmarks.commands import make_command_timer
from benchmarks.desktop import (
    measure_ui_blocking,
    run_in_new_process,
    start_desktop,
    wait_for_startup,
)
from benchmarks.measurement import Measurement, sample_interleaved, time_call
from searchdeck.api import RETENTION_DAYS_SETTING
from searchdeck.results import Kind
from searchdeck.routing.address_policy import UrlCheck
from searchdeck.storage.database import Database
from tests.support.drivers.gui import GuiDriver
from tests.support.factories.ledger import make_attempt, make_call_record, record_calls
from tests.support.sandbox import save_key, start_fake_services
from tests.support.waiting import wait_until

_SMALL_CALL_COUNT = 5_000
_LARGE_CALL_COUNT = 1_000_000


def record_initial_calls(api):
    fallback = (
        make_attempt("tavily", "timeout", 3.2, detail="waited 3 s"),
        make_attempt("baidu", results=8),
    )
    calls = (
        make_call_record(api.now(), f"how to read a tide table {n}", *(() if n % 20 else fallback))
        for n in range(_SMALL_CALL_COUNT)
    )
    record_calls(api, calls)


def duplicate_calls(api):
    """Copy the stored calls and their query text until there are `_LARGE_CALL_COUNT`."""
    database = Database(api.paths)
    with database.begin_transaction() as connection:
        for offset in range(_SMALL_CALL_COUNT, _LARGE_CALL_COUNT, _SMALL_CALL_COUNT):
            for table, id in (("call_log", "id"), ("call_texts", "call_id")):
                columns = [row[1] for row in connection.execute(f"PRAGMA table_info({table})")][1:]
                connection.execute(
                    f"INSERT INTO {table} SELECT {id} + {offset}, {', '.join(columns)}"
                    f" FROM {table} WHERE {id} <= {_SMALL_CALL_COUNT}"
                )
    database.close()


# Only the fake service receives the page's URL, so its host name is not resolved.
@mock.patch("searchdeck.routing.router.check_url", mock.AsyncMock(return_value=UrlCheck()))
async def measure_clicks(api, loop, app):
    driver = GuiDriver(api, loop, app, QTest)
    await wait_until(driver.window.isActiveWindow)
    await wait_for_startup()
    measurements, tabs = [], driver.window.tab_bar.buttons

    async def measure_step(*arguments):
        measurements.append(await measure_ui_blocking(*arguments))

    def has_counted():
        return (
            driver.window.show_tab("activity").metrics.calls.number.text()
            == f"{_LARGE_CALL_COUNT:,}"
        )

    await measure_step("opening Activity", lambda: driver.click(tabs["activity"]))
    await wait_until(has_counted)
    page = driver.window.show_tab("activity")
    table, filters = page.table, page.filters
    await measure_step("scrolling a page", lambda: driver.press(table, Qt.Key.Key_PageDown))
    await measure_step(
        "scrolling to older calls",
        lambda: driver.press(table, Qt.Key.Key_End),
        lambda: len(table.call_model.rows) > 100,
    )
    await measure_step("Problems", lambda: driver.click(filters.scope.buttons[1]))
    driver.click(filters.scope.buttons[0])
    await measure_step(
        "a filter that reads every call",
        lambda: driver.paste(filters.text, "walrus"),
        page.empty_state.button.isVisible,
    )
    await measure_step("opening Compare", lambda: driver.click(tabs["compare"]))
    page = driver.window.show_tab("compare")
    driver.click(page.checklist.checkboxes["baidu"])
    driver.click(page.checklist.checkboxes["exa"])
    driver.paste(page.query, "tides")
    await driver.store.get_calls()
    await measure_step(
        "three columns in Chinese",
        lambda: driver.click(page.run_button),
        page.comparison_view.summary.text,
    )
    await measure_step(
        "what the agent would read", lambda: driver.click(page.comparison_view.view_button)
    )
    driver.click(page.kinds.buttons[1])
    driver.paste(page.query, "https://tides.example/")
    await driver.wait_for_text(page.cost, "This run")
    await measure_step(
        "a page of 900,000 characters as the agent would read it",
        lambda: driver.click(page.run_button),
        lambda: "满潮时间" in page.comparison_view.columns["tavily"].text.toPlainText(),
    )
    await driver.close_app()
    return measurements


def run_benchmarks(api, home):
    with start_desktop(home), start_fake_services(api) as services:
        for id in ("exa", "baidu", "tavily"):
            save_key(api, id, use_for=[Kind.SEARCH])
            services[id].pages = [
                (f"https://a.example/{n}", "潮汐", "满潮 " * 600, None) for n in range(8)
            ]
        services["tavily"].page_text = ("满潮时间为六点十分。" * 30 + "\n") * 3000
        api.settings.configure({RETENTION_DAYS_SETTING: 30})
        record_initial_calls(api)
        (small_samples,) = sample_interleaved(make_command_timer("activity"))
        duplicate_calls(api)
        (large_samples,) = sample_interleaved(make_command_timer("activity"))
        yield Measurement(
            "`searchdeck activity`, a million calls stored",
            large_samples,
            "5,000 stored",
            small_samples,
        )

        yield from run_in_new_process(measure_clicks)
        erase_ms = time_call(lambda: api.settings.configure({RETENTION_DAYS_SETTING: 0}))
        yield Measurement("Erasing a million kept queries", [erase_ms])
