"""Tests for the Activity tab's time breakdown and its column widths."""

import pytest
from msgspec.structs import replace

from searchdeck.api import RETENTION_DAYS_SETTING
from searchdeck.errors import Cause
from searchdeck.results import DSH
from tests.support.factories.ledger import make_attempt, make_call_record, record_calls
from tests.support.waiting import wait_until


async def open_activity_tab(driver):
    driver.click(driver.window.tab_bar.buttons["activity"])
    page = driver.window.show_tab("activity")
    await wait_until(lambda: page.table.selected_row and page.table.isVisible())
    return page


@pytest.mark.parametrize(
    ("attempts", "expected_lines"),
    [
        (
            [make_attempt("tavily", latency_seconds=0.002, wait_seconds=3)],
            ["Waiting for a rate limit: 3.0 s", "Requests: 2 ms", "Overhead: 0.4 s"],
        ),
        (
            [make_attempt("tavily", Cause.SLOW, 3.4), make_attempt("exa", latency_seconds=1)],
            ["Requests: 4.4 s", "Overlap of hedged requests: 1.0 s"],
        ),
    ],
)
async def test_detail_accounts_for_total_duration(open_window, api, attempts, expected_lines):
    call = make_call_record(api.now(), None, *attempts)
    record_calls(api, [replace(call, latency_seconds=3.4)])
    lines = (await open_activity_tab(open_window())).detail.get_lines()
    assert lines[2 : 3 + len(expected_lines)] == ["Total: 3.4 s", *expected_lines]


async def test_detail_shows_rate_limiter_wait_of_real_call(open_window, tavily, api):
    api.settings.configure({"providers.tavily.requests_per_second": 0.5})
    for query in ("tides", "currents"):
        await api.calls.search(query, caller=DSH)
    lines = (await open_activity_tab(open_window())).detail.get_lines()
    assert any(line.startswith("Waiting for a rate limit: ") for line in lines)
    assert any(line.startswith("Waited ") for line in lines)


async def test_query_column_is_widest_only_when_queries_are_kept(open_window, api):
    record_calls(api, [make_call_record(api.now(), "tides")])
    table = (await open_activity_tab(open_window())).table

    def get_widest_title():
        return table.call_model.titles[max(range(7), key=table.columnWidth)]

    assert table.call_model.titles.subject == "Type"
    assert get_widest_title() != "Type"
    api.settings.configure({RETENTION_DAYS_SETTING: 7})
    record_calls(api, [make_call_record(api.now(), "currents")])
    await wait_until(lambda: get_widest_title() == "Query or URL")
