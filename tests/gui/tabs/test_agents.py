"""Tests for the Agents tab."""

import json

from PySide6.QtWidgets import QApplication

from searchdeck_gui.tabs.agents import page as agents_page
from searchdeck_gui.tabs.agents.agent_row import ConfigPreviewDialog
from tests.support.drivers.mcp_client import McpClient
from tests.support.fixtures.agent_configs import install_agent, read_server_entry
from tests.support.waiting import wait_until


async def open_agents_tab(driver):
    driver.click(driver.window.tab_bar.buttons["agents"])
    page = driver.window.show_tab("agents")
    await wait_until(page.rows["dsh"].isVisible)
    return page


async def test_agent_row_tracks_connect_run_and_disconnect(open_window, home, tavily, monkeypatch):
    monkeypatch.setattr(agents_page, "_POLL_INTERVAL_MS", 1_000)
    config_path = install_agent(home, "codex", "# Mine\n")
    page = await open_agents_tab(driver := open_window())
    codex = page.rows["codex"]
    assert [id for id, row in page.rows.items() if row.isVisible()] == ["dsh", "codex"]
    assert "Claude Code, opencode" in page.not_found.text()

    driver.click(codex.change_button)
    dialog = await wait_until(lambda: codex.findChild(ConfigPreviewDialog))
    previewed_entry = dialog.entry.toPlainText()
    assert config_path.read_text() == "# Mine\n"
    driver.click(dialog.connect_button)
    await driver.wait_for_text(codex.state, "Waiting")
    await driver.wait_for_text(codex.status_message, "without confirmation")
    assert config_path.read_text("utf-8") == f"# Mine\n\n{previewed_entry}\n"
    header = driver.window.header
    await driver.wait_for_text(header.dsh_line.label, "Codex is connected")
    assert not header.connect_button.isVisible()
    driver.store.configure("use.search", "default")
    await driver.wait_for_text(header.action_button, "Connect")
    driver.store.configure("use.search", "tavily")
    await driver.wait_for_text(header.action_button, "Test")

    with McpClient() as client:
        client.open("codex-mcp-client")
        client.call("web_search", query="tides")
        await driver.wait_for_text(codex.summary, "1 call this month")
        await driver.wait_for_text(codex.state, "Running")
    await driver.wait_for_text(codex.state, "Connected")
    driver.click(codex.disconnect_button)
    await wait_until(codex.connect_button.isVisible)
    assert config_path.read_text() == "# Mine\n"
    await wait_until(header.connect_button.isVisible)


async def test_dsh_is_connected_from_its_row(open_window, tavily, dsh_home):
    page = await open_agents_tab(driver := open_window())
    driver.click(page.rows["dsh"].connect_button)
    await driver.wait_for_text(page.rows["dsh"].state, "Waiting")
    assert (
        driver.store.api.agents.preview_change("dsh").entry
        in (dsh_home / "cordis.patch.yml").read_text()
    )


async def test_invalid_config_is_reported_and_stale_executable_path_is_repaired(
    open_window, api, home, tavily, monkeypatch
):
    install_agent(home, "qwen", "{,")
    config_path = install_agent(home, "gemini")
    with monkeypatch.context() as patch:
        patch.setattr("sys.executable", str(home / "gone/python"))
        api.agents.connect("gemini")
    page = await open_agents_tab(driver := open_window())
    qwen, gemini = page.rows["qwen"], page.rows["gemini"]
    assert qwen.state.text() == "Broken"
    assert gemini.state.text() == "Broken"
    assert "line 1 is not valid JSON" in qwen.summary.text()
    assert not qwen.connect_button.isVisible()

    config_path.chmod(0o400)
    driver.click(gemini.connect_button)
    await driver.wait_for_text(gemini.status_message, "read-only")
    config_path.chmod(0o600)
    driver.click(gemini.connect_button)
    await driver.wait_for_text(gemini.state, "Waiting")
    assert "gone" not in read_server_entry(config_path, "gemini")["command"]

    assert not page.no_primary_warning.isVisible()
    driver.store.configure("use.search", "default")
    await driver.wait_for_text(page.no_primary_warning, "cannot search: Gemini CLI")


async def test_copied_entry_starts_working_mcp_server(open_window, tavily):
    page = await open_agents_tab(driver := open_window())
    driver.click(page.copy_button)
    await driver.wait_for_text(page.copy_status, "Copied")
    entry = json.loads(QApplication.clipboard().text())["mcpServers"]["searchdeck"]
    with McpClient([entry["command"], *entry["args"]]) as client:
        assert "tavily.example" in client.call("web_search", query="tides")
    driver.click(page.doctor_button)
    await driver.wait_for_text(driver.window.doctor_dialog.summary, "Errors: ")
