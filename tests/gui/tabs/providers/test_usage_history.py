"""The figures and the period list of the Providers tab."""

import csv
from contextlib import closing
from datetime import UTC, datetime, timedelta

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog

from searchdeck.errors import Cause
from searchdeck.ledger.requests import RequestRepository
from searchdeck.storage.database import Database
from tests.support.factories.ledger import make_request_record
from tests.support.waiting import wait_until


async def test_a_failover_is_two_requests_and_one_call(api, tavily, baidu, open_window):
    api.settings.configure({"use.search": "tavily, baidu"})
    tavily.queued_responses.append(tavily.make_error_response(Cause.REFUSED))
    await api.calls.search("tides")
    driver = open_window()
    history = driver.window.providers_page.usage_panel.history
    history.scope.setCurrentIndex(1)
    history.scope.activated.emit(1)
    await driver.wait_for_text(history.calls.number, "2")
    assert history.calls.caption.text() == "requests this month"
    call_figure = driver.window.show_tab("activity").metrics.calls
    await driver.wait_for_text(call_figure.number, "1")
    assert call_figure.caption.text() == "call this month"


async def test_new_months_are_listed_once_and_the_selection_is_kept(
    api, tavily, clock, open_window
):
    clock.fixed = datetime(2026, 12, 15, 12, tzinfo=UTC)
    await api.calls.search("tides")
    driver = open_window()
    period = driver.window.providers_page.usage_panel.history.period
    await wait_until(lambda: period.count() == 2)
    period.setCurrentIndex(1)
    clock.fixed = datetime(2027, 2, 15, 12, tzinfo=UTC)
    await driver.store.reload()
    await wait_until(lambda: period.count() == 4)
    labels = [period.itemText(index) for index in range(period.count())]
    assert labels == ["Last 30 days", "Feb 2027", "Jan 2027", "Dec 2026"]
    assert period.currentText() == "Dec 2026"


async def test_usage_history_filters_by_month_and_provider_and_exports_csv(
    baidu, open_window, api, tavily, clock, home, cli
):
    clock.fixed = datetime(2027, 3, 15, 12, tzinfo=UTC)
    with closing(Database(api.paths)) as database:
        for days_ago, provider, outcome in [
            (30, "tavily", "ok"),
            (0, "tavily", "timeout"),
            (0, "baidu", "ok"),
            (0, "=1+1", "ok"),
        ]:
            timestamp = clock.fixed - timedelta(days=days_ago)
            RequestRepository(database).insert_request(
                make_request_record(timestamp, provider, "12e3", outcome, 0.5)
            )
    driver = open_window()
    history = driver.window.providers_page.usage_panel.history
    await driver.wait_for_text(history.details, "timeout 1")
    await wait_until(lambda: history.period.count() == 3)
    driver.hover(history.chart, QPoint(history.chart.width() - 3, 5))
    await driver.wait_for_text(history.chart_caption, "Mar 15: 1")
    driver.press(history.scope, Qt.Key.Key_Down)
    await driver.wait_for_text(history.calls.number, "2")
    assert history.success_rate.number.text() == "50%"
    assert history.median.number.text() == "0.5 s"
    driver.press(history.period, Qt.Key.Key_End)
    await driver.wait_for_text(history.calls.caption, "request in Feb 2027")

    driver.click(history.export_button)
    file_dialog = history.findChild(QFileDialog)
    file_dialog.accept()
    await driver.wait_for_text(history.status_message, "Saved")
    exported = (home / "searchdeck-usage.csv").read_text("utf-8-sig")
    assert exported == cli("usage", "--csv").stdout
    last_row = list(csv.DictReader(exported.splitlines()))[3]
    assert last_row["provider"] == "'=1+1"
    assert last_row["key_id"] == "key-12e3"
    assert last_row["latency_seconds"] == "0.5"
