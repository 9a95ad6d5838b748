"""Tests for how the window and the tray display spending and budgets."""

from datetime import UTC, datetime, timedelta

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton

from searchdeck_gui.tabs.providers.route_list import RouteList
from tests.support.drivers.gui import open_panel
from tests.support.factories.ledger import search_with_default
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until


@pytest.fixture
def two_days_of_spending(api, services, clock, run):
    """Spend $1 on each of the first two days of a 30-day month."""
    save_key(api, "perplexity")
    api.settings.configure(
        {"use.search": "perplexity, responses", "providers.perplexity.price": 1000}
    )
    clock.fixed = datetime.now(UTC).astimezone().replace(2027, 6, 1, 0, 0, 0, 0)
    for _day in range(2):
        run(api.calls.search("tides"))
        clock.fixed += timedelta(days=1)


async def test_settings_list_providers_not_covered_by_entered_budget(
    api, two_days_of_spending, open_window
):
    driver = open_window()
    await wait_until(lambda: driver.store.overview)
    driver.window.show_setting("spending.monthly_usd")
    dialog = driver.window.settings_dialog
    await driver.wait_for_text(dialog.budget_notes.spent, "this month: $2.00 · about $")
    field = dialog.editors.by_name["spending.monthly_usd"].widget
    for budget_text in ("five", "-1", "0"):
        driver.paste(field, budget_text)
        assert dialog.budget_notes.uncovered.isHidden()
    driver.paste(field, "5")
    await driver.wait_for_text(
        dialog.budget_notes.uncovered, "Harness model because its price is unknown"
    )
    driver.click(dialog.save_button)
    await wait_until(lambda: api.settings.read().spending.monthly_usd == 5)


async def test_activity_shows_most_used_budget_with_forecast(
    api, two_days_of_spending, open_window
):
    driver = open_window()
    metrics = driver.window.show_tab("activity").metrics
    await driver.wait_for_text(metrics.spent.number, "$2.00")
    await driver.wait_for_text(metrics.budget.caption, "month-end forecast")
    forecast = metrics.budget.number.text()
    assert float(forecast.removeprefix("$")) == pytest.approx(30, rel=0.03)
    api.settings.configure({"spending.monthly_usd": 50, "spending.monthly_cny": 1})
    await driver.wait_for_text(metrics.budget.number, "$2.00 of $50.00")
    assert metrics.budget.caption.text() == f"budget; forecast {forecast}"


async def test_tray_panel_shows_monthly_spending_and_unknown_cost_calls(
    api, two_days_of_spending, open_window
):
    await search_with_default(api.calls)
    api.settings.configure({"spending.monthly_usd": 50})
    driver = open_window()
    spending_label = open_panel(driver).spending
    await driver.wait_for_text(spending_label, "Estimated this month: $2.00 of $50.00\nforecast $")
    assert spending_label.text().endswith("\n1 call of unknown cost")


async def test_usage_panel_spending_follows_selected_scope_and_month(
    api, two_days_of_spending, open_window, clock
):
    def select_index(combo_box, index):
        combo_box.setCurrentIndex(index)
        combo_box.activated.emit(index)

    save_key(api, "bocha")
    await api.calls.search("tides", "bocha")
    await search_with_default(api.calls)
    driver = open_window()
    history = driver.window.providers_page.usage_panel.history
    await driver.wait_for_text(history.details, "by month end")
    assert history.spending.number.text() == "$2.00"
    select_index(history.scope, 1)
    await driver.wait_for_text(history.spending.number, "$2.00 + ¥0.036")
    assert "Excludes 1 call of unknown cost" in history.details.text()

    clock.fixed += timedelta(days=30)
    await driver.store.reload()
    await wait_until(history.spending.isHidden)
    await wait_until(lambda: history.period.findText("Jun 2027") > 0)
    select_index(history.period, history.period.findText("Jun 2027"))
    await driver.wait_for_text(history.spending.number, "$2.00 + ¥0.036")
    assert "month end" not in history.details.text()


async def test_raise_budget_remedy_focuses_field_and_saving_updates_status(
    api, two_days_of_spending, open_window
):
    api.settings.configure({"spending.monthly_usd": 2.5})
    driver = open_window()
    header = driver.window.header
    await driver.wait_for_text(header.action_button, "Raise the budget")
    driver.click(header.action_button)
    dialog = driver.window.settings_dialog
    assert dialog.focusWidget() is dialog.editors.by_name["spending.monthly_usd"].widget
    driver.paste(dialog.focusWidget(), "3")
    driver.click(dialog.save_button)
    await driver.wait_for_text(header.headline, "Searching with Perplexity")


async def test_deferred_row_shows_cost_and_offers_to_pay(api, services, open_window):
    for provider_id in ("baidu", "searxng"):
        save_key(api, provider_id)
    api.settings.configure({"use.search": "baidu, searxng", "providers.baidu.daily_allowance": 1})
    driver = open_window()
    await wait_until(lambda: driver.store.overview)
    await wait_until(
        lambda: driver.get_provider_row("baidu").second_line.startswith("Free · 1 of 1")
    )
    await api.calls.search("tides")
    await wait_until(lambda: driver.get_provider_row("baidu").badge == "Deferred")
    assert driver.get_provider_row("baidu").second_line.startswith("¥0.036 per call")
    assert driver.get_provider_row("searxng").badge == "Active"
    assert driver.get_provider_row("searxng").second_line.startswith("Free")

    view = driver.window.show_tab("providers").findChild(RouteList)
    link_center = view.get_row_geometry(view.find_index("baidu")).offer.center().toPoint()
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=link_center)
    await wait_until(lambda: driver.get_provider_row("baidu").badge == "Active")
    assert api.settings.read().providers["baidu"].overage == "allow"
    assert driver.get_provider_row("baidu").offer is None
    await driver.wait_for_text(driver.window.show_tab("activity").metrics.saved.number, "¥0.036")


async def test_free_only_remedy_opens_its_setting(api, services, open_window):
    save_key(api, "perplexity")
    api.settings.configure({"use.search": "perplexity", "spending.free_only": True})
    driver = open_window()
    await driver.wait_for_text(driver.window.header.detail, "only free calls are allowed")
    (button,) = (
        button
        for button in driver.window.header.findChildren(QPushButton)
        if button.text() == "Allow paid calls" and button.isVisible()
    )
    driver.click(button)
    dialog = driver.window.settings_dialog
    dialog.editors.by_name["spending.free_only"].widget.click()
    driver.click(dialog.save_button)
    await wait_until(lambda: not api.settings.read().spending.free_only)
