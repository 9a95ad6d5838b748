"""Tests for the tray icon, menu and panel."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication
from shiboken6 import isValid

from searchdeck.api import Draft, get_provider_ids
from searchdeck.results import Kind
from searchdeck_gui.tray.icon import IconState
from searchdeck_gui.tray.tray_icon import format_tooltip
from tests.support.drivers.gui import open_panel
from tests.support.waiting import wait_until


def render_icon(tray):
    return tray.icon().pixmap(32).toImage()


async def test_menu_selection_updates_tooltip_and_ring(open_window, baidu, api):
    api.settings.configure({"providers.baidu.daily_allowance": 2})
    tray = open_window().tray
    unknown_icon = render_icon(tray)
    tray.provider_actions[Kind.SEARCH]["baidu"].trigger()
    await wait_until(
        lambda: tray.toolTip().startswith("Baidu: 2 of 2 left (local count), resets in")
    )
    assert tray.provider_actions[Kind.SEARCH]["baidu"].isChecked()
    full_icon = render_icon(tray)
    await api.calls.search("tides")
    await wait_until(lambda: "1 of 2 left" in tray.toolTip())
    assert unknown_icon != full_icon != render_icon(tray)


async def test_selecting_primary_without_key_opens_key_field(open_window, services, api):
    api.settings.set_primary("tavily", Kind.FETCH)
    driver = open_window()
    assert not driver.tray.provider_actions[Kind.SEARCH]["tavily"].isVisible()
    driver.window.hide()
    driver.tray.provider_actions[Kind.FETCH]["tavily"].trigger()
    await wait_until(driver.card.credential.field.hasFocus)
    assert driver.window.providers_page.sidebar.kind == Kind.FETCH
    assert driver.card.title.text() == "Tavily"


async def test_unchanged_icon_is_not_set_again(open_window, baidu):
    driver = open_window()
    before = driver.tray.icon().cacheKey()
    await driver.store.reload()
    assert driver.tray.icon().cacheKey() == before


async def test_panel_and_menu_list_each_provider_on_route(
    open_window, api, tavily, baidu, services
):
    api.settings.save_provider("zai", Draft(pasted=services["zai"].issued_token))
    api.settings.configure({"use.search": "tavily, baidu"})
    driver = open_window()
    panel = open_panel(driver)
    assert list(panel.rows) == ["tavily", "baidu", "zai"]
    await driver.wait_for_text(panel.rows["tavily"].remaining_label, "660 of 1,000 credits left")
    await driver.wait_for_text(panel.rows["baidu"].details, "local count")
    await driver.wait_for_text(panel.rows["zai"].details, "Token 42m old · plan expires")
    assert "Resets" in panel.rows["tavily"].details.text()
    lines = driver.tray.detail_lines.list_texts()
    assert (
        driver.tray.status_lines.list_texts()[0]
        == panel.status.headline.text()
        == "Searching with Tavily"
    )
    for row in panel.rows.values():
        assert f"{row.name.text()}: {row.remaining_label.text()}" in lines
        assert set(row.details.text().split("\n")) <= set(lines)

    panel.provider_actions[Kind.SEARCH]["baidu"].trigger()
    await driver.wait_for_text(panel.status.headline, "Searching with Baidu")
    driver.press(panel, Qt.Key.Key_Escape)
    assert driver.tray.panel is None
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not isValid(panel)


async def test_icon_tooltip_menu_and_panel_show_same_status(open_window, api, tavily, baidu):
    api.settings.configure({"use.search": "tavily, baidu", "use.fetch": "default"})
    api.agents.connect()
    await api.calls.search("tides")
    driver = open_window()
    tray, panel = driver.tray, open_panel(driver)
    await wait_until(lambda: tray.icon_view_model[:2] == (IconState.PLENTY, 240))
    assert not tray.remedy_action.isVisible()
    assert not panel.status.remedy_button.isVisible()

    tavily.keys.clear()
    await api.calls.search("tides")
    await wait_until(lambda: tray.icon_view_model[:2] == (IconState.DEGRADED, 350))
    assert tray.toolTip().startswith("Searching with Baidu, not Tavily\nBaidu: 49 of 50 left")
    assert "Tavily rejected the key" in tray.toolTip()
    assert panel.status.status_icon.tone == "warning"
    assert panel.rows["tavily"].unavailable_label.text() == "Key rejected"
    assert tray.remedy_action.text() == panel.status.remedy_button.text() == "Replace key"

    api.settings.configure({"providers.baidu.daily_cap": 1})
    await wait_until(lambda: tray.icon_view_model.state is IconState.FAILING)
    assert panel.status.status_icon.tone == "bad"
    assert tray.status_lines.list_texts()[0] == "Search is unavailable"
    driver.click(panel.status.remedy_button)
    assert tray.panel is None
    assert driver.window.isVisible()
    assert driver.card.title.text() == "Tavily"


async def test_failing_fetch_is_shown_when_search_works(open_window, api, tavily):
    api.settings.configure({"use.fetch": "exa"})
    driver = open_window()
    panel = open_panel(driver)
    assert driver.tray.icon_view_model.state is IconState.FAILING
    assert panel.status.headline.text() == "Fetch is unavailable"
    assert panel.second_status.headline.text() == "Searching with Tavily"


async def test_icon_dot_disappears_after_connecting_dsh_from_panel(open_window, api, tavily):
    driver = open_window()
    assert driver.tray.icon_view_model.has_dot is True
    assert driver.tray.remedy_action.text() == "Connect"
    driver.click(open_panel(driver).dsh_button)
    await wait_until(lambda: not driver.tray.icon_view_model.has_dot)
    assert api.agents.get_status("dsh").is_connected


async def test_ring_shows_most_depleted_glm_window(open_window, glm):
    glm.limits[0]["percentage"] = 50
    tray = open_window().tray
    await wait_until(lambda: tray.icon_view_model.degrees)
    assert tray.icon_view_model.degrees == 180


async def test_panel_fits_screen_with_long_route_and_reports_invalid_settings(open_window, api):
    api.settings.configure({"use.search": list(get_provider_ids(Kind.SEARCH))[::-1]})
    driver = open_window()
    panel = open_panel(driver)
    assert panel.screen().availableGeometry().contains(panel.geometry())
    api.paths.settings.write_text("[use")
    await driver.wait_for_text(panel.status.headline, "Cannot read")
    assert driver.tray.icon_view_model.state == IconState.FAILING
    assert panel.rows == {}


def test_tooltip_is_truncated_only_on_windows():
    lines = [("Tavily: " + "a" * 100,), ("Z.AI: token 3d old", "b" * 30), ("Not connected",)]
    texts = ["Tavily: " + "a" * 100, "Z.AI: token 3d old · " + "b" * 30, "Not connected"]
    assert format_tooltip(lines, "linux").split("\n") == texts
    assert format_tooltip(lines, "win32").split("\n") == [texts[0], "Z.AI: token 3d old"]
