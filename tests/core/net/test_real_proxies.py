"""Tests that send requests through a real HTTP proxy and a real SOCKS5 server."""

import ssl

import pytest
import trustme

from searchdeck.errors import CallFailure, Cause
from tests.support.drivers.proxies import PROXY_ONLY_HOST, run_proxy_server
from tests.support.fakes.services.tavily import FakeTavily
from tests.support.sandbox import reserve_closed_port


@pytest.fixture(params=["http", "socks5", "socks"])
def proxy(request, tmp_path, api, tavily, monkeypatch):
    """Yield a proxy URL, and serve Tavily over TLS at a host that only the proxy can resolve."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(PROXY_ONLY_HOST).configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.delenv("HTTPS_PROXY")
    with FakeTavily(tls) as remote_service, run_proxy_server(request.param, tmp_path) as url:
        api.settings.configure(
            {"providers.tavily.base_url": f"https://{PROXY_ONLY_HOST}:{remote_service.port}"}
        )
        yield url


async def expect_failure_cause(call):
    with pytest.raises(CallFailure) as raised:
        await call
    assert "hunter" not in str(raised.value)
    return raised.value.cause


async def test_proxy_setting_is_used_and_password_is_stored_as_credential(api, proxy):
    assert await expect_failure_cause(api.calls.search("tides")) == Cause.NETWORK
    api.settings.configure({"network.proxy": proxy.replace("hunter2", "hunter3")})
    assert await expect_failure_cause(api.calls.search("tides")) == Cause.PROXY
    api.settings.configure({"network.proxy": proxy})
    assert (await api.calls.search("tides")).sources
    assert "hunter2" not in api.paths.settings.read_text()
    assert "hunter2" in api.paths.key_file.read_text()

    api.settings.configure({"providers.tavily.proxy": "direct"})
    assert await expect_failure_cause(api.calls.search("tides")) == Cause.NETWORK
    api.settings.configure({"network.proxy": "direct", "providers.tavily.proxy": proxy})
    assert (await api.calls.search("tides")).sources
    api.settings.configure({"providers.tavily.proxy": ""})
    assert "hunter2" not in api.paths.key_file.read_text()


async def test_proxy_variables_in_dsh_env_file_are_used(api, proxy, dsh_home):
    (dsh_home / ".env").write_text(f"ALL_PROXY={proxy}/\n")
    assert (await api.calls.search("tides")).sources
    (dsh_home / ".env").write_text(f"ALL_PROXY={proxy}/\nno_proxy={PROXY_ONLY_HOST}\n")
    assert await expect_failure_cause(api.calls.search("tides")) == Cause.NETWORK


@pytest.mark.parametrize("password", ["123#ss", "1/2?3@4:5%密码"])
async def test_socks_password_with_special_characters_is_accepted(api, tavily, tmp_path, password):
    api.settings.configure({"providers.tavily.base_url": f"http://{PROXY_ONLY_HOST}:{tavily.port}"})
    with run_proxy_server("socks5", tmp_path, password) as url:
        api.settings.configure({"network.proxy": url})
        assert (await api.calls.search("tides")).sources
    assert password not in api.paths.settings.read_text()


async def test_a_password_too_long_for_socks_is_a_proxy_failure(api, tavily, tmp_path):
    api.settings.configure({"providers.tavily.base_url": f"http://{PROXY_ONLY_HOST}:{tavily.port}"})
    with run_proxy_server("socks5", tmp_path) as url:
        api.settings.configure({"network.proxy": url.replace("hunter2", "hunter2" * 40)})
        assert await expect_failure_cause(api.calls.search("tides")) == Cause.PROXY


async def test_error_names_proxy_that_cannot_reach_http_server(api, tmp_path):
    with run_proxy_server("http", tmp_path) as url, reserve_closed_port() as address:
        closed_address = f"http://{address.replace('127.0.0.1', PROXY_ONLY_HOST)}"
        api.settings.configure({"network.proxy": url, "providers.searxng.base_url": closed_address})
        api.settings.configure({"use.search": "searxng"})
        with pytest.raises(CallFailure, match=f"proxy {url.partition('@')[2]}: HTTP 500"):
            await api.calls.search("tides")
