"""Tests for blocking private URLs.

The URLs are never requested: a fetch goes to the fake Tavily service or is rejected.
"""

import socket

import pytest

from searchdeck.errors import CallFailure, Cause
from tests.support.failures import expect_call_failure


@pytest.mark.parametrize(
    "url",
    [
        "http://localhost:3000/",
        "http://LOCALHOST./",
        "http://app.localhost/",
        "http://127.0.0.1/",
        "http://127.1/",
        "http://2130706433/",
        "http://0x7f.0.0.1/",
        "http://%31%32%37.0.0.1/",
        "http://１２７。０。０。１/",
        "http://0.0.0.0/",
        "http://10.1.2.3/",
        "http://172.20.0.1/",
        "http://192.168.1.1/",
        "http://169.254.1.1/",
        "http://100.64.0.1/",
        "http://[::1]/",
        "http://[fd00::1]/",
        "http://[::ffff:192.168.1.1]/",
        "http://wiki/",
        "http://printer.local/",
        "https://git.corp.internal/",
        "https://wiki.company.example/",
        "https://me:secret@tides.example/",
    ],
)
async def test_private_url_is_not_sent(api, tavily, dns, url):
    dns["wiki.company.example"] = "10.1.2.3"
    with pytest.raises(CallFailure) as raised:
        await api.calls.fetch(url)
    assert raised.value.cause == Cause.PRIVATE_ADDRESS
    assert tavily.requests == []


@pytest.mark.parametrize(
    "url", ["https://public.example/", "https://tun.example/", "https://unresolved.example/潮"]
)
async def test_public_url_is_sent_even_behind_proxy(api, tavily, dns, url):
    dns.update({"public.example": "93.184.216.34", "tun.example": "198.18.0.7"})
    await api.calls.fetch(url)
    assert tavily.extracts == [url]


@pytest.mark.parametrize("error_code", [socket.EAI_AGAIN, socket.EAI_FAIL])
async def test_host_with_dns_failure_is_sent_only_behind_proxy(
    api, tavily, monkeypatch, error_code
):
    url, real_getaddrinfo = "https://wiki.company.example/", socket.getaddrinfo

    def resolve_without_vpn(host, *arguments, **kwargs):
        if host == "wiki.company.example":
            raise socket.gaierror(error_code, "The resolver did not answer")
        return real_getaddrinfo(host, *arguments, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_without_vpn)
    api.settings.configure({"network.proxy": "direct"})
    with pytest.raises(CallFailure) as raised:
        await api.calls.fetch(url)
    assert raised.value.cause == Cause.PRIVATE_ADDRESS
    assert tavily.requests == []
    api.settings.configure({"network.proxy": "system"})
    await api.calls.fetch(url)
    assert tavily.extracts == [url]


@pytest.mark.parametrize(
    "url",
    ["", "tides.example", "file:///etc/hosts", "http://", "http://[", "http://wiki\\.a.example/"],
)
async def test_invalid_url_is_rejected(api, tavily, url):
    with pytest.raises(CallFailure) as raised:
        await api.calls.fetch(url)
    assert raised.value.cause == Cause.INVALID_URL


async def test_unresolvable_host_is_reported_as_not_found(api, tavily, monkeypatch):
    resolve_default = socket.getaddrinfo

    def resolve_host(host, *arguments, **keywords):
        if host == "typo.example.org":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return resolve_default(host, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_host)
    api.settings.configure({"use.fetch": "tavily", "network.proxy": "direct"})
    failure = await expect_call_failure(api.calls.fetch("https://typo.example.org/"))
    assert failure.summary == "Host not found: typo.example.org."
    assert "private" not in str(failure)
    assert tavily.requests == []


@pytest.mark.usefixtures("failover_route")
async def test_unresolvable_host_is_sent_only_when_proxy_resolves_names(
    api, tavily, glm, monkeypatch
):
    async def is_blocked():
        failure = await expect_call_failure(api.calls.fetch(intranet_url))
        return (failure.cause, tavily.requests) == (Cause.PRIVATE_ADDRESS, [])

    intranet_url = "https://wiki.company.example/salaries"
    api.settings.configure({"use.fetch": "tavily, glm", "network.proxy": "direct"})
    assert await is_blocked()
    api.settings.configure({"network.proxy": "system", "providers.glm.proxy": "direct"})
    monkeypatch.setenv("NO_PROXY", ".company.example")
    assert await is_blocked()
    monkeypatch.delenv("NO_PROXY")
    tavily.unreadable_urls.add(intranet_url)
    await expect_call_failure(api.calls.fetch(intranet_url))
    assert tavily.extracts == [intranet_url]
    assert glm.requests == []
