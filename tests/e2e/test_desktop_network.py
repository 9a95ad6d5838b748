"""Tests setup behind a real proxy, and recovery from its death, by mouse on a real display."""

import json
import ssl
import sys
from contextlib import ExitStack
from pathlib import Path

import trustme

from tests.support.drivers.desktop import Desktop
from tests.support.drivers.mcp_client import McpClient
from tests.support.drivers.proxies import PROXY_ONLY_HOST, run_proxy_server
from tests.support.fakes.services.tavily import FakeTavily
from tests.support.programs import run_in_background
from tests.support.waiting import wait_for

_ROOT = Path(__file__).parents[2]


class MouseDriver:
    """Clicks the buttons that `button_locator` lists in `report_path`."""

    def __init__(self, desktop, report_path):
        self._desktop = desktop
        self._report_path = report_path

    def read_new_report(self):
        self._report_path.unlink(missing_ok=True)
        wait_for(self._report_path.exists)
        return json.loads(self._report_path.read_text())

    def wait_for_text(self, text):
        wait_for(lambda: text in self.read_new_report()["text"])

    def click(self, label):
        def find_stable_position():
            first, second = (self.read_new_report()["buttons"].get(label) for _index in range(2))
            return first == second and first

        self._desktop.click(*wait_for(find_stable_position))

    def switch_to_proxy(self, url):
        for label in ("Network settings", "Find local proxy", f"Use {url}"):
            self.click(label)
        self.wait_for_text("✓ Tavily")
        self.click("Save")


def test_error_buttons_lead_to_first_search_and_past_dead_proxy(tmp_path, api, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(PROXY_ONLY_HOST).configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with ExitStack() as stack, ExitStack() as http_proxy:
        # The sandbox's dead HTTPS_PROXY stays, so only a found proxy reaches this service.
        tavily = stack.enter_context(FakeTavily(tls))
        base_url = f"https://{PROXY_ONLY_HOST}:{tavily.port}"
        api.settings.configure(
            {f"providers.{id}.base_url": base_url for id in ("tavily", "keenable")}
        )
        proxy_urls = [
            http_proxy.enter_context(run_proxy_server("http", tmp_path, None)),
            stack.enter_context(run_proxy_server("socks5", tmp_path, None)),
        ]
        ports = ",".join(url.rpartition(":")[2] for url in proxy_urls)
        monkeypatch.setenv("SEARCHDECK_PROXY_PORTS", ports)
        desktop = stack.enter_context(Desktop(tmp_path))
        desktop.start_display()
        mouse = MouseDriver(desktop, report_path := tmp_path / "buttons.json")
        command = (sys.executable, "-m", "tests.support.drivers.button_locator", report_path)
        stack.enter_context(run_in_background(*command, cwd=_ROOT))

        mouse.click("Start free")
        mouse.switch_to_proxy(proxy_urls[0])
        assert tavily.searches == []
        mouse.click("Start free")
        mouse.wait_for_text("Tavily passed the test")

        http_proxy.close()
        agent = stack.enter_context(McpClient())
        agent.open("gemini-cli-mcp-client")
        for search_number in range(3):
            agent.call("web_search", query=f"tides {search_number}", fails=True)
        assert len(tavily.searches) == 1
        mouse.switch_to_proxy(proxy_urls[1])
        wait_for(lambda: api.settings.read().network.proxy == proxy_urls[1])
        assert "About moons" in str(agent.call("web_search", query="moons"))
        wait_for(lambda: "Network settings" not in mouse.read_new_report()["buttons"])
