"""Tests for macOS proxy settings as Python reports them. The Windows tests are in tests/windows."""

import subprocess
import sys
import threading
from urllib import request

import pytest

from searchdeck.errors import CallFailure
from searchdeck.net.client import Http, HttpClient
from searchdeck.net.proxy import get_pac_advice, resolve_proxy


@pytest.fixture
def system_proxies(monkeypatch):
    proxies = {}
    monkeypatch.delenv("HTTPS_PROXY")
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(request, "getproxies_macosx_sysconf", lambda: proxies, raising=False)
    monkeypatch.setattr(request, "proxy_bypass_macosx_sysconf", "lan.test".__eq__, raising=False)
    return proxies


def test_no_proxy_extends_system_bypass_list(system_proxies, monkeypatch):
    system_proxies["https"] = "http://127.0.0.1:7890"
    monkeypatch.setenv("NO_PROXY", "office.test")
    assert resolve_proxy("https://service.test/") == "http://127.0.0.1:7890"
    assert resolve_proxy("https://office.test/") is None
    assert resolve_proxy("https://lan.test/") is None


def test_socks_only_system_proxy_uses_socks5(system_proxies):
    system_proxies["socks"] = "http://127.0.0.1:7891"
    assert resolve_proxy("https://service.test/") == "socks5://127.0.0.1:7891"


@pytest.mark.parametrize("is_enabled", [0, 1])
def test_proxy_auto_config_script_is_detected(system_proxies, monkeypatch, is_enabled):
    scutil_output = b"<dictionary> {\n  ProxyAutoConfigEnable : %d\n}\n" % is_enabled
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: scutil_output)
    assert bool(get_pac_advice("https://service.test/")) == is_enabled
    assert get_pac_advice("https://service.test/", "direct") is None
    assert get_pac_advice("http://localhost:8080/") is None


async def test_scutil_does_not_run_on_the_event_loop_thread(
    system_proxies, monkeypatch, async_cleanup
):
    thread_ids = []

    def run_scutil(*_arguments, **_keywords):
        thread_ids.append(threading.get_ident())
        return b"ProxyAutoConfigEnable : 1"

    monkeypatch.setattr(subprocess, "check_output", run_scutil)
    client = HttpClient()
    async_cleanup.push_async_callback(client.close)
    # The `dns` fixture resolves no such host, so no connection is attempted.
    with pytest.raises(CallFailure, match="proxy auto-config"):
        await Http(client, "system", {}).request("GET", "https://service.test/", {})
    assert len(thread_ids) == 1
    assert thread_ids != [threading.get_ident()]
