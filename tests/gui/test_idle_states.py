"""Tests that states without a fault look neutral, and that the tray menu is short."""

import asyncio

import pytest

from searchdeck.api import Draft
from searchdeck_gui.tray.icon import IconState
from tests.support.drivers.gui import open_panel
from tests.support.fixtures.agent_configs import install_agent
from tests.support.waiting import wait_until


def list_disabled_lines(tray):
    actions = tray.menu.actions()
    return [item.text() for item in actions if item.isVisible() and not item.isEnabled()]


@pytest.mark.parametrize("has_dsh", [True, False])
async def test_tray_and_header_are_neutral_before_setup(open_window, dsh_home, has_dsh):
    if not has_dsh:
        dsh_home.rmdir()
    driver = open_window()
    tray = driver.tray
    assert tray.icon_view_model == (IconState.UNTESTED, 0, False)
    assert driver.window.header.status_icon.tone == "muted"
    assert tray.toolTip() == driver.window.header.headline.text() == "Not set up"
    status_row = open_panel(driver).status
    assert (status_row.status_icon.tone, status_row.headline.text()) == ("muted", "Not set up")


async def test_tray_setup_action_opens_the_first_run(open_window):
    driver = open_window(show_first_run=True)
    driver.window.hide()
    assert driver.tray.remedy_action.text() == "Set up…"
    driver.tray.remedy_action.trigger()
    assert driver.window.overlay_page.isVisible()


async def test_connected_agent_without_provider_is_red(open_window, api, home):
    install_agent(home, "codex")
    api.agents.connect("codex")
    assert open_window().tray.icon_view_model.state is IconState.FAILING


async def test_closed_dsh_is_connected_and_not_running(open_window, api, tavily, start_dsh):
    api.agents.connect()
    driver = open_window()
    header, row = driver.window.header, driver.window.show_tab("agents").rows["dsh"]
    await driver.wait_for_text(header.dsh_line.label, "waiting for DeepSeek Harness")
    dsh = await asyncio.to_thread(start_dsh)
    await asyncio.to_thread(dsh.search, "tides")
    await asyncio.to_thread(dsh.close)
    await driver.wait_for_text(header.dsh_line.label, "DeepSeek Harness: Connected · not running")
    await driver.wait_for_text(row.state, "Connected")
    assert header.status_icon.tone == "good"
    assert header.directory_button.isHidden()
    assert driver.tray.toolTip().endswith("Connected · not running")

    api.agents.disconnect()
    api.agents.connect()
    await driver.wait_for_text(header.dsh_line.label, "waiting for DeepSeek Harness")


async def test_menu_has_two_status_lines_for_a_long_route(
    open_window, api, tavily, baidu, services
):
    api.settings.save_provider("zai", Draft(pasted=services["zai"].issued_token))
    api.settings.configure({"use.search": "tavily, baidu", "use.fetch": "default"})
    await api.calls.search("tides")
    await api.calls.refresh_quotas(in_background=False)
    tray = open_window().tray
    headline, quota = list_disabled_lines(tray)
    assert headline == "Searching with Tavily"
    assert "659 credits left" in quota

    tavily.keys.clear()
    await api.calls.search("currents")
    await wait_until(lambda: tray.remedy_action.text() == "Replace key")
    assert [line.strip() for line in list_disabled_lines(tray)] == [
        "Searching with Baidu, not Tavily",
        "Tavily rejected the key.",
    ]
