"""The addresses are only entries of a fake resolver's table. No test connects to them."""

import socket

import pytest

from searchdeck.errors import CallFailure, Cause
from searchdeck.results import Caller, DelegationResult


@pytest.fixture
def hosts(dns, monkeypatch):
    """Return a table from host name to addresses, which takes precedence over `dns`."""
    table, resolve_default = {}, socket.getaddrinfo

    def resolve_host(host, *arguments, **keywords):
        if host not in table:
            return resolve_default(host, *arguments, **keywords)
        return [(0, socket.SOCK_STREAM, 0, "", (address, 0)) for address in table[host]]

    monkeypatch.setattr(socket, "getaddrinfo", resolve_host)
    return table


async def expect_withheld(api, tavily, url):
    with pytest.raises(CallFailure) as raised:
        await api.calls.fetch(url)
    assert raised.value.cause == Cause.PRIVATE_ADDRESS
    assert tavily.requests == []
    return str(raised.value)


@pytest.mark.parametrize(
    "address", ["64:ff9b::7f00:1", "64:ff9b::a01:203", "::7f00:1", "::ffff:0:7f00:1", "fec0::1"]
)
async def test_private_ipv6_address_is_withheld(api, tavily, hosts, address):
    hosts["wiki.example.org"] = [address]
    await expect_withheld(api, tavily, f"http://[{address}]/")
    await expect_withheld(api, tavily, "http://wiki.example.org/")


async def test_international_host_is_resolved_as_httpx_encodes_it(api, tavily, hosts):
    hosts |= {"xn--fa-hia.example": ["10.1.2.3"], "fass.example": ["93.184.216.34"]}
    await expect_withheld(api, tavily, "https://faß.example/")


@pytest.mark.parametrize(
    "addresses",
    [
        ["198.18.0.20", "fc00::14"],
        ["198.18.0.20", "2001:2::14"],
        ["64:ff9b::5db8:d822"],
        ["198.18.0.20", "64:ff9b::c612:14"],
    ],
)
async def test_host_with_fake_ip_or_nat64_address_is_sent(api, tavily, hosts, addresses):
    hosts["docs.example.org"] = addresses
    await api.calls.fetch("https://docs.example.org/")
    assert tavily.extracts == ["https://docs.example.org/"]


@pytest.mark.parametrize(
    "addresses",
    [["127.0.0.1"], ["0.0.0.0"], ["192.168.3.4"], ["fc00::14"], ["198.18.0.20", "fd12::1"]],
)
async def test_refusal_names_the_resolved_address_and_a_remedy(api, tavily, hosts, addresses):
    hosts["docs.example.org"] = addresses
    message = await expect_withheld(api, tavily, "https://docs.example.org/")
    assert f"resolves to {addresses[-1]}" in message
    assert "hosts file" in message


@pytest.fixture
def resolvable_provider(api, tavily, dns):
    dns["api.tavily.example"] = "127.0.0.1"
    api.settings.configure(
        {"providers.tavily.base_url": f"https://api.tavily.example:{tavily.port}"}
    )


@pytest.mark.usefixtures("resolvable_provider")
async def test_unresolved_host_is_withheld_behind_proxy_if_provider_host_resolves(api, tavily):
    message = await expect_withheld(api, tavily, "https://wiki.company.example/")
    assert "does not resolve on this computer, although api.tavily.example does" in message


@pytest.mark.usefixtures("resolvable_provider")
async def test_unresolved_host_is_delegated_to_the_local_fetch_only(api):
    delegations = []

    async def record_delegation(delegation):
        delegations.append(delegation)
        return DelegationResult()

    api.settings.configure({"use.fetch": "default, tavily"})
    caller = Caller(name="dsh", may_prompt=False, delegate=record_delegation)
    await api.calls.fetch("https://wiki.company.example/", caller=caller)
    assert [delegation.is_private for delegation in delegations] == [True]


async def test_unresolved_host_goes_to_the_proxy_if_provider_host_is_unresolved(api, tavily):
    api.settings.configure({"providers.tavily.base_url": "https://api.tavily.example"})
    with pytest.raises(CallFailure) as raised:
        await api.calls.fetch("https://docs.example.org/")
    # The sandbox's proxy is a closed loopback port.
    assert raised.value.cause == Cause.PROXY
