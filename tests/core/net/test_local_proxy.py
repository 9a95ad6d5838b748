"""Tests local proxy detection against real proxies. Every test passes its own ports."""

import pytest

from searchdeck.errors import InvalidInput
from searchdeck.net.local_proxy import PORTS_VARIABLE
from tests.support.drivers.proxies import run_proxy_server
from tests.support.fakes.server import FakeServer
from tests.support.sandbox import reserve_closed_port


async def test_proxies_are_found_and_web_server_is_not(api, tmp_path, monkeypatch):
    with (
        run_proxy_server("http", tmp_path) as http_url,
        run_proxy_server("socks5", tmp_path) as socks_url,
        FakeServer() as web_server,
        reserve_closed_port() as closed_address,
    ):
        addresses = (web_server.url, http_url, closed_address, socks_url)
        monkeypatch.setenv(PORTS_VARIABLE, ",".join(url.rpartition(":")[2] for url in addresses))
        proxies = await api.calls.network.find_local_proxies()
    expected = [url.replace("me:hunter2@", "") for url in (http_url, socks_url)]
    assert [proxy.url for proxy in proxies] == expected


async def test_invalid_port_list_is_rejected(api, monkeypatch):
    monkeypatch.setenv(PORTS_VARIABLE, "70000")
    with pytest.raises(InvalidInput, match="from 1 to 65535"):
        await api.calls.network.find_local_proxies()
