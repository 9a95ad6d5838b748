"""Tests broken connections with a real tray, notification daemon and DSH."""

import sys
from operator import contains

from tests.support.drivers.desktop import Desktop
from tests.support.fixtures.agent_configs import install_agent, read_server_entry
from tests.support.programs import run_in_background
from tests.support.waiting import wait_for


def test_removed_entries_notify_once_and_tray_reconnects_them(
    api, tavily, home, dsh_home, tmp_path, start_dsh
):
    codex_file = install_agent(home, "codex")
    api.agents.connect("codex")
    api.agents.connect("dsh")
    with Desktop(tmp_path) as desktop:
        desktop.start_display()
        desktop.start_tray()
        desktop.start_notifications()
        with run_in_background(sys.executable, "-m", "searchdeck"):
            desktop.wait_for_tooltip("Tavily", contains)
            codex_file.write_text('model = "other"\n')
            desktop.wait_for_tooltip("Codex: Searchdeck's entry was removed")
            (dsh_home / "cordis.patch.yml").write_text("[]\n")
            desktop.wait_for_tooltip("removed from DeepSeek Harness", contains)
            desktop.click_tray_menu_item("Reconnect")
            wait_for(lambda: "removed" not in desktop.get_tray_tooltip())
            notifications = sorted(desktop.get_notifications())
    assert [text.partition(".")[0] for text in notifications] == [
        "Codex: Searchdeck's entry was removed from config",
        "Searchdeck's entry was removed from DeepSeek Harness",
    ]
    assert read_server_entry(codex_file, "codex")["args"][-1] == "mcp"
    assert "tavily.example" in start_dsh().search("tides").text
