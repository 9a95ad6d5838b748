"""Tests an observed fault and its recovery on a real display, tray and notification daemon."""

import sys
from operator import contains

from tests.support.drivers.desktop import Desktop
from tests.support.drivers.mcp_client import McpClient
from tests.support.fakes.server import Response
from tests.support.programs import run_in_background
from tests.support.waiting import wait_for


def test_refused_searches_notify_once_and_retry_announces_recovery(tmp_path, api, tavily, baidu):
    api.settings.configure({"use.search": "tavily, baidu"})
    with Desktop(tmp_path) as desktop:
        desktop.start_display()
        desktop.start_tray()
        desktop.start_notifications()
        with run_in_background(sys.executable, "-m", "searchdeck", "--tray"), McpClient() as agent:
            desktop.wait_for_tooltip("Tavily: 660 credits left")
            agent.open("gemini-cli-mcp-client")
            for search_number in range(4):
                tavily.queued_responses.append(Response(b"{}", 400))
                agent.call("web_search", query=f"tides {search_number}")
            desktop.wait_for_tooltip("the last 4 searches from Gemini CLI", contains)
            (notification,) = wait_for(desktop.get_notifications)
            assert notification.startswith("Gemini CLI is searching with Baidu, not Tavily.")
            desktop.click_tray_menu_item("Retry now")
            wait_for(lambda: len(desktop.get_notifications()) == 2)
            assert "Search has recovered. Searching with Tavily." in desktop.get_notifications()
