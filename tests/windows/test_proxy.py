"""Tests the proxy configured in Windows Internet Settings."""

import winreg

import pytest

from searchdeck.errors import CallFailure
from searchdeck.net.proxy import resolve_proxy
from tests.support.drivers.windows import needs_disposable_user
from tests.support.fakes.server import FakeServer, Response

pytestmark = needs_disposable_user

INTERNET_SETTINGS_KEY = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings"


class FakeProxy(FakeServer):
    """Responds to every proxied request with one search result."""

    def handle_request(self, request):
        return Response({"results": [{"url": "https://by-proxy.example/", "title": "Tides"}]})


@pytest.fixture
def set_internet_settings(monkeypatch):
    monkeypatch.delenv("HTTPS_PROXY")
    names = set()
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, INTERNET_SETTINGS_KEY) as key:

        def set_values(**values):
            for name, value in values.items():
                kind = winreg.REG_DWORD if isinstance(value, int) else winreg.REG_SZ
                winreg.SetValueEx(key, name, 0, kind, value)
            names.update(values)

        yield set_values
        for name in names:
            winreg.DeleteValue(key, name)


async def test_system_proxy_is_used_when_no_proxy_variable_is_also_set(
    api, tavily, set_internet_settings, monkeypatch
):
    api.settings.configure({"providers.tavily.base_url": "http://tavily.example"})
    monkeypatch.setenv("NO_PROXY", "office.test")
    with FakeProxy() as proxy:
        address = f"127.0.0.1:{proxy.port}"
        set_internet_settings(
            ProxyEnable=1, ProxyServer=address, ProxyOverride="*.lan.test;<local>"
        )
        await api.calls.search("tides")
    assert proxy.requests[0].path == "http://tavily.example/search"
    for exempt in ("office.test", "nas.lan.test", "nas"):
        assert resolve_proxy(f"https://{exempt}/") is None


@pytest.mark.parametrize(
    ("server", "expected"),
    [
        ("socks=127.0.0.1:7891", "socks5://127.0.0.1:7891"),
        ("https=127.0.0.1:7890;socks=127.0.0.1:7891", "http://127.0.0.1:7890"),
    ],
)
def test_socks_entry_is_parsed_as_socks5(set_internet_settings, server, expected):
    set_internet_settings(ProxyEnable=1, ProxyServer=server)
    assert resolve_proxy("https://service.test/") == expected
    set_internet_settings(ProxyEnable=0)
    assert resolve_proxy("https://service.test/") is None


async def test_pac_script_is_reported_by_failed_call_and_doctor(api, tavily, set_internet_settings):
    api.settings.configure({"providers.tavily.base_url": "http://tavily.example"})
    assert "PAC" not in api.run_checks().format_report()
    set_internet_settings(AutoConfigURL="http://127.0.0.1/proxy.pac")
    with pytest.raises(CallFailure) as raised:
        await api.calls.search("tides")
    assert "PAC" in raised.value.next_step
    assert "PAC" in api.run_checks().format_report()
