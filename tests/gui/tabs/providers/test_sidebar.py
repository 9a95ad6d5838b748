"""Tests for selecting providers in the sidebar of the Providers tab."""

import pytest
from PySide6.QtCore import Qt

from searchdeck.results import Kind
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until


async def test_clicking_row_shows_card_without_changing_primary(open_window, api, tavily, baidu):
    driver = open_window()
    assert driver.card.title.text() == "Tavily"
    assert driver.click_row("baidu").title.text() == "Baidu"
    await driver.store.reload()
    assert api.settings.read().get_primary(Kind.SEARCH) == "tavily"
    assert [card.isVisible() for card in driver.window.providers_page.cards.values()] == [
        False,
        True,
    ]


@pytest.mark.parametrize("input_method", ["radio", "double click", "enter", "button"])
async def test_activating_ready_provider_makes_it_primary(open_window, api, baidu, input_method):
    driver = open_window()
    card = driver.click_row(
        "baidu", on_radio=input_method == "radio", twice=input_method == "double click"
    )
    if input_method == "enter":
        driver.press(driver.window.providers_page.sidebar.route_list, Qt.Key.Key_Return)
    if input_method == "button":
        driver.click(card.use_button)
    await wait_until(lambda: driver.get_provider_row("baidu").is_primary)
    assert [api.settings.read().get_primary(kind) for kind in Kind] == ["baidu", "default"]


async def test_activating_provider_without_key_focuses_key_field(open_window, api, services):
    driver = open_window()
    card = driver.click_row("baidu", on_radio=True)
    await wait_until(card.credential.field.hasFocus)
    assert api.settings.read().get_primary(Kind.SEARCH) == "default"


async def test_last_of_rapid_clicks_sets_primary(open_window, api, tavily, baidu):
    driver = open_window()
    for provider_id in ["default", "tavily"] * 5 + ["baidu"]:
        driver.click_row(provider_id, on_radio=True)
    await driver.store.start_task(driver.store.apply_change(api.settings.read))
    assert api.settings.read().get_primary(Kind.SEARCH) == "baidu"


async def test_fetch_tab_lists_only_fetch_providers(open_window, baidu, api):
    save_key(api, "tavily")
    driver = open_window()
    driver.click_row("baidu")
    driver.click(driver.window.providers_page.sidebar.tabs[Kind.FETCH])
    listed_ids = {row.id for row in driver.window.providers_page.sidebar.route_list.rows}
    assert "default" in listed_ids
    assert "baidu" not in listed_ids
    assert driver.click_row("tavily").use_button.text() == "Use for fetch"


async def test_changes_from_another_process_update_rows(open_window, baidu, cli):
    driver = open_window()
    await wait_until(lambda: driver.window.isActiveWindow())
    for provider_id in ("baidu", "default"):
        cli("use", provider_id)
        await wait_until(lambda id=provider_id: driver.get_provider_row(id).is_primary)
    cli("search", "tides", "--provider", "baidu")
    await wait_until(
        lambda: driver.get_provider_row("baidu").caption == "49 of 50 left (local count)"
    )
