"""Tests for broken connections in the header, the tray and the Agents tab."""

from searchdeck_gui.tray.icon import IconState
from tests.support.drivers.gui import open_panel
from tests.support.fixtures.agent_configs import install_agent, read_server_entry
from tests.support.waiting import wait_until


async def test_header_reconnects_every_broken_agent_with_one_click(
    open_window, api, home, dsh_home, tavily
):
    codex_file = install_agent(home, "codex")
    api.agents.connect("codex")
    api.agents.connect("dsh")
    driver = open_window()
    header = driver.window.header
    codex_file.write_text("")
    await driver.wait_for_text(header.headline, "The connection to Codex is broken")
    assert "entry was removed" in header.detail.text()
    (dsh_home / "cordis.patch.yml").write_text("[]")
    await driver.wait_for_text(header.headline, "removed from DeepSeek Harness")
    assert header.status_icon.tone == "warning"
    assert driver.tray.icon_view_model.state is IconState.DEGRADED
    assert header.action_button.text() == driver.tray.remedy_action.text() == "Reconnect"

    driver.click(header.action_button)
    await wait_until(lambda: not driver.store.overview.broken_agents)
    assert read_server_entry(codex_file, "codex")
    assert "bridge.mjs" in (dsh_home / "cordis.patch.yml").read_text()
    assert header.status_icon.tone != "warning"
    assert driver.tray.icon_view_model.state is not IconState.DEGRADED


async def test_panel_reconnects_blocked_agent(open_window, api, home, tavily):
    install_agent(home, "gemini")
    api.agents.connect("gemini")
    driver = open_window()
    (home / ".gemini/mcp-server-enablement.json").write_text('{"searchdeck": {"enabled": false}}')
    await wait_until(lambda: driver.store.overview.broken_agents)
    panel = open_panel(driver)
    assert "Gemini CLI: Searchdeck is disabled" in panel.dsh.text()
    driver.click(panel.dsh_button)
    await wait_until(lambda: not driver.store.overview.broken_agents)


async def test_disconnect_on_agents_tab_dismisses_broken_agent(open_window, api, home, tavily):
    file = install_agent(home, "codex")
    api.agents.connect("codex")
    file.write_text("")
    driver = open_window()
    row = driver.window.show_tab("agents").rows["codex"]
    await driver.wait_for_text(row.state, "Broken")
    assert row.connect_button.text() == "Reconnect"
    driver.click(row.disconnect_button)
    await wait_until(lambda: driver.window.header.status_icon.tone != "warning")
    assert file.read_text() == ""
