"""Tests for the Activity tab, driven by mouse and keyboard events."""

import asyncio
import csv
from datetime import timedelta

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel

from searchdeck.api import RETENTION_DAYS_SETTING, Draft
from searchdeck.errors import Cause
from searchdeck.results import DSH
from searchdeck_gui.tabs.activity.loader import PAGE_SIZE
from tests.support.factories.ledger import (
    make_attempt,
    make_call_record,
    read_ledger_bytes,
    record_calls,
)
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until


@pytest.fixture
def open_tab(open_window):
    def open_activity_tab():
        driver = open_window()
        driver.click(driver.window.tab_bar.buttons["activity"])
        return driver, driver.window.show_tab("activity")

    return open_activity_tab


async def wait_for_subjects(page, subjects):
    await wait_until(lambda: [row.cells.subject for row in page.table.call_model.rows] == subjects)


def set_retention_days(driver, page, days):
    driver.click(page.retention_selector.button)
    page.retention_selector.menu.setActiveAction(page.retention_selector.choices[days])
    driver.press(page.retention_selector.menu, Qt.Key.Key_Return)


async def test_finished_call_is_listed_with_attempt_details(open_tab, api, tavily, services):
    save_key(api, "exa")
    tavily.keys.add("tvly-second")
    api.settings.save_provider("tavily", Draft(pasted="tvly-second"), add_keys=True)
    api.settings.label_key("tavily", api.settings.read().saved_keys["tavily"][0].id, "Ann's")
    api.settings.configure({"use.search": "tavily, exa", "providers.exa.price": 7})
    driver, page = open_tab()
    await driver.wait_for_text(page.empty_state.title, "No calls yet")
    set_retention_days(driver, page, 7)
    await driver.wait_for_text(page.retention_selector.label, "kept for 7 days")

    tavily.queued_responses += [
        tavily.make_error_response(Cause.SPENT, "<i>All gone"),
        tavily.make_error_response(Cause.OUTAGE),
    ]
    await api.calls.search("<b>x", caller=DSH)
    await wait_for_subjects(page, ["<b>x"])
    cells = page.table.selected_row.cells
    assert cells.agent == "DSH"
    assert cells.provider == "Exa"
    assert cells.outcome == "Fallback"
    assert cells.cost == "$0.007"
    detail_text = "\n".join(page.detail.get_lines())
    for expected_text in (
        "1. Tavily · Ann's",
        "quota used up",
        "<i>All gone",
        "2. Tavily · Key 2",
    ):
        assert expected_text in detail_text
    assert {item.textFormat() for item in page.findChildren(QLabel)} == {Qt.TextFormat.PlainText}
    await driver.wait_for_text(page.metrics.success_rate.caption, "1 via fallback")
    await driver.wait_for_text(page.metrics.spent.number, "$0.007")

    driver.click(page.detail.copy_button)
    report = QApplication.clipboard().text()
    assert "3. Exa · 1 result" in report
    assert [item for item in ("<b>x", "Ann", "All gone") if item in report] == []

    set_retention_days(driver, page, 0)
    await wait_for_subjects(page, ["Search"])
    assert "All gone" not in "\n".join(page.detail.get_lines())
    assert b"<b>x" not in read_ledger_bytes(api)
    await driver.wait_for_text(page.detail.disabled_reason_label, "enable query history")
    assert not page.detail.compare_button.isEnabled()


async def test_filters_apply_to_table_and_export(open_tab, api, home):
    api.settings.configure({RETENTION_DAYS_SETTING: 7})
    record_calls(
        api,
        [
            make_call_record(api.now(), "tides"),
            make_call_record(api.now(), "=1+1", make_attempt("exa", "bad_key"), caller="test"),
            make_call_record(api.now(), "潮汐", make_attempt("baidu", results=1)),
        ],
    )
    driver, page = open_tab()
    await driver.wait_for_text(page.metrics.success_rate.number, "66.6%")
    driver.paste(page.filters.text, "潮")
    await wait_for_subjects(page, ["潮汐"])
    driver.click(page.filters.scope.buttons[1])
    await driver.wait_for_text(page.empty_state.title, "No matching calls")
    driver.click(page.empty_state.button)
    await wait_for_subjects(page, ["潮汐", "=1+1", "tides"])
    driver.press(page.filters.provider, Qt.Key.Key_B)
    await wait_for_subjects(page, ["潮汐"])
    driver.press(page.filters.provider, Qt.Key.Key_Home)
    driver.press(page.filters.agent, Qt.Key.Key_End)
    await wait_for_subjects(page, ["=1+1"])

    for path, outcome in ((home / "calls.csv", "Exported 1 call"), (home / "no/such.csv", "✕")):
        driver.click(page.export_button)
        (dialog,) = (
            file_dialog for file_dialog in page.findChildren(QFileDialog) if file_dialog.isVisible()
        )
        dialog.fileSelected.emit(str(path))
        dialog.reject()
        await driver.wait_for_text(page.status_message, outcome)
    rows = csv.DictReader((home / "calls.csv").read_text("utf-8-sig").splitlines())
    assert [row["subject"] for row in rows] == ["'=1+1"]


async def test_another_filter_cancels_the_delayed_text_filter(open_tab):
    """Each change of the filter clears the status message, so none may follow late."""
    driver, page = open_tab()
    changes = []
    page.filters.changed.connect(lambda: changes.append(page.filters.call_filter.text))
    driver.paste(page.filters.text, "tides")
    driver.click(page.filters.scope.buttons[1])
    await asyncio.sleep(0.3)
    assert changes == ["tides"]


async def test_end_key_loads_older_calls_and_new_call_preserves_scroll_position(
    open_tab, api, clock
):
    api.settings.configure({RETENTION_DAYS_SETTING: 1})
    record_calls(api, [make_call_record(api.now(), f"q{index}") for index in range(PAGE_SIZE + 50)])
    driver, page = open_tab()
    table = page.table
    await wait_until(lambda: len(table.call_model.rows) == PAGE_SIZE and table.isVisible())
    driver.press(table, Qt.Key.Key_End)
    await wait_for_subjects(page, [f"q{index}" for index in reversed(range(PAGE_SIZE + 50))])
    driver.press(table, Qt.Key.Key_Down)
    assert page.detail.get_lines()[0] == "q49"
    top_row = table.call_model.rows[table.rowAt(1)]
    record_calls(api, [make_call_record(api.now(), "news")])
    await wait_until(lambda: table.call_model.rows[0].cells.subject == "news")
    assert table.call_model.rows[table.rowAt(1)] == top_row
    assert page.detail.get_lines()[0] == "q49"

    clock.fixed = api.now() + timedelta(days=1, minutes=1)
    await driver.store.reload()
    await wait_for_subjects(page, ["Search"] * PAGE_SIZE)


async def test_unreadable_ledger_is_reported(open_tab, api):
    api.paths.data.mkdir(parents=True, exist_ok=True)
    api.paths.ledger.write_bytes(b"not a database" * 100)
    driver, page = open_tab()
    await driver.wait_for_text(page.empty_state.hint, "usage.sqlite3")
    assert not page.export_button.isEnabled()


async def test_tab_key_visits_controls_in_order(open_tab, api, qtbot):
    api.settings.configure({RETENTION_DAYS_SETTING: 1})
    record_calls(api, [make_call_record(api.now(), "tides")])
    driver, page = open_tab()
    await wait_until(lambda: driver.window.isActiveWindow() and page.table.isVisible())
    qtbot.keyClick(driver.window, Qt.Key.Key_F, Qt.KeyboardModifier.ControlModifier)
    names = []
    for _index in range(10):
        focused = driver.window.focusWidget()
        names.append(focused.accessibleName() or focused.text())
        driver.press(focused, Qt.Key.Key_Tab)
    assert names == [
        *("Filter", "All", "Provider", "Agent", "Change how long queries are kept", "Export…"),
        *("Calls", "Call details", "Compare providers", "Copy"),
    ]
