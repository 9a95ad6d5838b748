"""Tests for editing the route in the provider list with the mouse and the keyboard."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QInputMethodEvent
from PySide6.QtWidgets import QApplication, QMenu

from searchdeck.results import Kind
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until

ALT = Qt.KeyboardModifier.AltModifier


@pytest.fixture
def configured_route(api, tavily, baidu):
    save_key(api, "exa")
    api.settings.configure({"use.search": "tavily, baidu"})


async def wait_for_route(driver, *ids):
    def get_listed_ids():
        rows = driver.window.providers_page.sidebar.route_list.rows
        return tuple(row.id for row in rows if row.id and row.section.name == "IN_USE")

    await wait_until(lambda: get_listed_ids() == ids)
    assert (
        driver.store.api.settings.read().get_route(driver.window.providers_page.sidebar.kind) == ids
    )


def get_row_top_point(driver, provider_id):
    view = driver.window.providers_page.sidebar.route_list
    return view.visualRect(view.find_index(provider_id)).topLeft() + QPoint(100, 3)


async def test_list_shows_route_then_ready_providers_only(open_window, configured_route):
    view = open_window().window.providers_page.sidebar.route_list
    listed = [
        row.id or row.name
        for row in view.rows
        if row.id not in {"searxng", "firecrawl", "responses"}
    ]
    assert listed == ["In use, by priority", "tavily", "baidu", "Ready", "exa", "default"]
    accessible_texts = [
        view.find_index(id).data(Qt.ItemDataRole.AccessibleTextRole) for id in ("tavily", "baidu")
    ]
    assert accessible_texts[0].startswith("Tavily, Primary")
    assert accessible_texts[0].endswith("Active")
    assert accessible_texts[1].startswith("Baidu, Fallback 1")


async def test_clicks_add_select_and_remove_route_providers(open_window, configured_route):
    driver = open_window()
    driver.click_row("default", on_action=True)
    await wait_for_route(driver, "tavily", "baidu", "default")
    driver.click(driver.click_row("exa").fallback_button)
    await wait_for_route(driver, "tavily", "baidu", "exa", "default")
    for primary_id, fallback_ids in (
        ("baidu", ["exa", "default"]),
        ("default", []),
        ("tavily", ["baidu", "exa", "default"]),
    ):
        driver.click_row(primary_id, on_radio=True)
        await wait_for_route(driver, primary_id, *fallback_ids)
    driver.click_row("baidu", on_action=True)
    await wait_for_route(driver, "tavily", "exa", "default")


async def test_dragging_rows_reorders_adds_and_removes_route_providers(
    open_window, configured_route
):
    driver = open_window()
    driver.drag_row("baidu", get_row_top_point(driver, "tavily"))
    await wait_for_route(driver, "baidu", "tavily")
    driver.drag_row("exa", get_row_top_point(driver, "tavily"))
    await wait_for_route(driver, "baidu", "exa", "tavily")
    driver.drag_row("tavily", get_row_top_point(driver, "baidu"), drop=False)
    driver.press(driver.window.providers_page.sidebar.route_list, Qt.Key.Key_Escape)
    driver.drag_row("baidu", get_row_top_point(driver, "default"))
    await wait_for_route(driver, "exa", "tavily")


async def test_rapid_key_presses_add_move_and_remove_route_providers(open_window, configured_route):
    driver = open_window()
    view = driver.window.providers_page.sidebar.route_list
    driver.press(view, Qt.Key.Key_E)
    driver.press(view, Qt.Key.Key_Plus)
    driver.press(view, Qt.Key.Key_Up, ALT)
    driver.press(view, Qt.Key.Key_Up, ALT)
    await wait_for_route(driver, "exa", "tavily", "baidu")
    driver.press(view, Qt.Key.Key_Down)
    driver.press(view, Qt.Key.Key_Delete)
    await wait_for_route(driver, "exa", "baidu")
    driver.press(view, Qt.Key.Key_Home)
    QApplication.sendEvent(
        view.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, QPoint(), QPoint())
    )
    menu = view.findChild(QMenu)
    assert [action.text() for action in menu.actions()] == ["Move down", "Remove from route"]
    driver.press(menu, Qt.Key.Key_Down)
    driver.press(menu, Qt.Key.Key_Return)
    await wait_for_route(driver, "baidu", "exa")


async def test_default_can_be_primary_of_fetch_route(open_window, configured_route):
    driver = open_window()
    driver.click(driver.window.providers_page.sidebar.tabs[Kind.FETCH])
    driver.drag_row("default", get_row_top_point(driver, "tavily"))
    await wait_for_route(driver, "default", "tavily")


async def test_type_ahead_matches_chinese_and_latin_names_in_chinese_ui(
    open_window, configured_route, api
):
    api.settings.configure({"desktop.language": "zh"})
    driver = open_window()
    picker = driver.window.providers_page.sidebar
    assert picker.route_list.testAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled)
    input_event = QInputMethodEvent()
    input_event.setCommitString("百度")
    QApplication.sendEvent(picker.route_list, input_event)
    assert picker.selected_id == "baidu"
    driver.press(picker.route_list, Qt.Key.Key_D)
    assert picker.selected_id == "default"
    assert driver.card.title.text() == "默认"


async def test_add_provider_dialog_filters_and_shows_price_quota_language_and_key(
    open_window, configured_route
):
    driver = open_window()
    page = driver.window.providers_page
    driver.click(page.sidebar.add_button)
    dialog = page.add_dialog
    listings = {listing.id: listing for listing in dialog.view_models}
    assert not listings.keys() & {"tavily", "baidu", "exa", "default"}
    assert listings["brave"].details == "$5 per 1,000 · 1,000 free per month · Best for English"
    assert listings["brave"].requirement == "Key required"
    assert listings["keenable"].requirement == "No key required"
    driver.paste(dialog.search, "no such provider")
    assert not dialog.add_button.isEnabled()
    driver.paste(dialog.search, "chinese")
    initial_index = dialog.list.currentRow()
    driver.press(dialog.search, Qt.Key.Key_Down)
    selected_listing = dialog.view_models[dialog.list.currentRow()]
    assert dialog.list.currentRow() > initial_index
    assert "Chinese" in selected_listing.details
    driver.click(dialog.add_button)
    assert page.sidebar.selected_id == selected_listing.id
    assert driver.get_provider_row(selected_listing.id).section.name == "NOT_SET_UP"
    await wait_for_route(driver, "tavily", "baidu")


async def test_chinese_route_and_blocked_sites_are_edited_from_sidebar(
    open_window, configured_route, api
):
    driver = open_window()
    rules = driver.window.providers_page.sidebar.rules
    driver.click(rules.chinese_button)
    for id in ("exa", "baidu"):
        driver.click(rules.dialog.checkboxes[id])
    assert driver.window.has_drafts
    driver.click(rules.dialog.save_button)
    await driver.wait_for_text(rules.chinese_label, "Chinese queries try first: Exa → Baidu")
    await wait_until(rules.dialog.isHidden)

    driver.click(rules.blocked_button)
    driver.paste(rules.dialog.sites, "https://Spam.example/\n\nnot/a?site!")
    driver.click(rules.dialog.save_button)
    await driver.wait_for_text(rules.dialog.status_message, "Line 3 is not a valid site")
    driver.paste(rules.dialog.sites, "https://Spam.example/\n\nads.example")
    driver.click(rules.dialog.save_button)
    await driver.wait_for_text(rules.blocked_label, "2 sites are blocked")
    assert api.settings.read().results.blocked_sites == ("spam.example", "ads.example")
