"""Tests for the Compare tab against three fakes, driven by mouse and keyboard events."""

import asyncio

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication, QLabel

from searchdeck.api import RETENTION_DAYS_SETTING
from searchdeck.errors import Cause
from searchdeck_gui.widgets.paragraph import Paragraph
from tests.support.fakes.server import HANG
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until


@pytest.fixture
def exa(api, services, tavily, baidu):
    save_key(api, "exa")
    api.settings.configure({"providers.exa.price": 7})
    return services["exa"]


def open_compare_tab(driver):
    driver.click(driver.window.tab_bar.buttons["compare"])
    return driver.window.show_tab("compare")


async def toggle_providers(driver, page, *ids):
    for id in ids:
        await wait_until(page.checklist.checkboxes[id].isVisible)
        driver.click(page.checklist.checkboxes[id])


def get_column_text(column):
    return " ".join(paragraph.plain_text for paragraph in column.findChildren(Paragraph))


async def test_comparison_shows_results_and_failure_per_provider(
    open_window, api, tavily, exa, baidu, monkeypatch
):
    opened_urls = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened_urls.append(url.toString()))
    shared_page = ("https://tides.example/", "<img src=x> Tides", "<h1>Six</h1>", None)
    tavily.pages, baidu.pages = (
        [shared_page],
        [shared_page, ("https://b.example/", "潮汐", "", None)],
    )
    exa.queued_responses.append(exa.make_error_response(Cause.OUTAGE))
    release = tavily.block_next_call()
    driver = open_window()
    page = open_compare_tab(driver)
    assert page.checklist.checked_ids == ["tavily"]
    await driver.wait_for_text(page.cost, "This run is free · uses free allowance at Tavily")
    await toggle_providers(driver, page, "exa", "baidu")
    await driver.wait_for_text(page.cost, "This run costs about $0.007")
    driver.paste(page.query, "tides")
    for _index in range(2):
        driver.press(page.query, Qt.Key.Key_Return)

    columns = await wait_until(lambda: page.comparison_view.columns)
    await driver.wait_for_text(columns["baidu"].stats_label, "2 results")
    await wait_until(lambda: "Exa returned a server error" in get_column_text(columns["exa"]))
    assert columns["tavily"].stats_label.text() == "Waiting…"
    assert page.run_button.text() == "Stop"
    # Tavily's request must outlast Baidu's, even if it started later.
    await wait_until(lambda: tavily.calls)
    await asyncio.sleep(columns["baidu"].column.latency_seconds)
    release.set()
    await driver.wait_for_text(page.comparison_view.summary, "1 of 2 pages")
    assert [widget.unique_badge.isVisible() for widget in columns["baidu"].rows] == [False, True]
    assert columns["baidu"].fastest.isVisible()
    assert len(tavily.searches) == 1
    assert {widget.textFormat() for widget in page.findChildren(QLabel)} == {
        Qt.TextFormat.PlainText
    }
    driver.click(columns["tavily"].rows[0].title)
    driver.press(columns["baidu"].rows[1].title, Qt.Key.Key_Return)
    assert opened_urls == ["https://tides.example/", "https://b.example/"]

    driver.click(page.comparison_view.view_button)
    assert "- [<img src=x> Tides](https://tides.example/)" in columns["tavily"].text.toPlainText()
    assert [widget.text.isVisible() for widget in columns.values()].count(True) == 2
    driver.click(columns["baidu"].use_button)
    await wait_until(columns["baidu"].in_use.isVisible)
    assert api.settings.read().use.search[0] == "baidu"
    assert len(page.checklist.checked_ids) == 3


@pytest.mark.parametrize("use_keyboard", [False, True])
async def test_stop_closes_pending_connections_and_keeps_finished_results(
    open_window, tavily, exa, qtbot, use_keyboard
):
    tavily.queued_responses.append(HANG)
    driver = open_window()
    page = open_compare_tab(driver)
    await toggle_providers(driver, page, "exa")
    await driver.wait_for_text(page.cost, "This run")
    driver.paste(page.query, "tides")
    driver.click(page.run_button)
    # These events are the second click of a double click.
    qtbot.mouseDClick(page.run_button, Qt.MouseButton.LeftButton)
    qtbot.mouseRelease(page.run_button, Qt.MouseButton.LeftButton)
    await wait_until(lambda: any(request.method == "POST" for request in tavily.calls))
    await driver.wait_for_text(page.comparison_view.columns["exa"].stats_label, "1 result")
    if use_keyboard:
        await wait_until(driver.window.isActiveWindow)
        driver.press(page.query, Qt.Key.Key_Escape)
    else:
        driver.click(page.run_button)
    await driver.wait_for_text(page.comparison_view.columns["tavily"].stats_label, "Stopped")
    await wait_until(lambda: any(request.client_disconnected.is_set() for request in tavily.calls))
    await driver.wait_for_text(page.run_button, "Compare 2")


async def test_fetch_comparison_rejects_invalid_url_and_enforces_budget(
    open_window, api, tavily, exa, dns
):
    dns["tides.example"] = "93.184.216.34"
    api.settings.configure({"spending.monthly_usd": 0.001})
    driver = open_window()
    page = open_compare_tab(driver)
    driver.click(page.kinds.buttons[1])
    assert "baidu" not in page.checklist.checkboxes
    await toggle_providers(driver, page, "exa")
    await driver.wait_for_text(page.cost, "This run")
    driver.paste(page.query, "tides")
    driver.click(page.run_button)
    await driver.wait_for_text(page.status_message, "Invalid URL")
    await driver.wait_for_text(page.run_button, "Compare 2")
    tavily.page_text = "High water at six."
    driver.paste(page.query, "https://tides.example/")
    driver.click(page.run_button)
    columns = await wait_until(lambda: page.comparison_view.columns)
    await wait_until(lambda: get_column_text(columns["tavily"]) == "High water at six.")
    await wait_until(lambda: "budget" in get_column_text(columns["exa"]))
    assert exa.requests == []


@pytest.mark.parametrize("fallback", ["baidu", "exa"])
async def test_compare_from_activity_starts_automatically_only_when_free(
    open_window, api, exa, fallback
):
    api.settings.configure({RETENTION_DAYS_SETTING: 7, "use.search": f"tavily, {fallback}"})
    await api.calls.search("high tide")
    driver = open_window()
    activity = driver.window.show_tab("activity")
    await wait_until(activity.detail.compare_button.isVisible)
    driver.click(activity.detail.compare_button)
    page = driver.window.show_tab("compare")
    assert page.query.text() == "high tide"
    assert page.checklist.checked_ids == ["tavily", fallback]
    if fallback == "exa":
        await wait_until(lambda: driver.window.focusWidget() is page.run_button)
        assert "$0.007" in page.cost.text()
        assert page.run_button.text() == "Compare 2"
        assert exa.requests == []
        driver.press(page.run_button, Qt.Key.Key_Space)
    await driver.wait_for_text(page.comparison_view.summary, "was returned by every provider")


async def test_empty_state_links_to_providers_tab_when_only_default_is_ready(open_window):
    driver = open_window()
    page = open_compare_tab(driver)
    await driver.wait_for_text(page.empty_state.hint, "only inside DeepSeek Harness")
    assert not page.run_button.isEnabled()
    driver.click(page.empty_state.button)
    assert driver.window.providers_page.isVisible()


async def test_language_change_cancels_running_comparison(open_window, api, tavily):
    tavily.queued_responses.append(HANG)
    driver = open_window()
    page = open_compare_tab(driver)
    await driver.wait_for_text(page.cost, "This run")
    driver.paste(page.query, "tides")
    driver.click(page.run_button)
    await wait_until(
        lambda: (
            page.comparison_view.columns
            and any(request.method == "POST" for request in tavily.calls)
        )
    )
    api.settings.configure({"desktop.language": "zh"})
    await wait_until(lambda: driver.window.tab_bar.buttons["compare"].text() == "对比")
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    await wait_until(lambda: [call.outcome for call in api.activity.list_calls(1)] == ["cancelled"])
