"""Tests for the groups under "Limits and options"."""

from PySide6.QtWidgets import QLabel

from tests.support.waiting import wait_until


async def test_advanced_options_are_listed_under_group_headings(open_window, baidu):
    driver = open_window()
    card = driver.click_row("baidu")
    driver.click(card.advanced_button)
    labels = {label.text(): label for label in card.advanced.findChildren(QLabel)}
    editors = card.editors.by_name
    expected_order = [
        labels["Limits and cost"],
        labels["Daily cap"],
        labels["Free calls per day"],
        editors["overage"].widget,
        labels["Results"],
        editors["max_results"].widget,
        labels["Connection"],
        editors["base_url"].widget,
    ]
    await wait_until(lambda: expected_order[-1].y() > 0)
    assert sorted(expected_order, key=lambda widget: widget.y()) == expected_order
