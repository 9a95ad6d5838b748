"""Resolves host names, and rejects the hosts that are not on the public internet."""

import asyncio
import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import unquote

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.text import encode_host

type IpAddress = IPv4Address | IPv6Address

_DNS_TIMEOUT_SECONDS = 3
_INTRANET_SUFFIXES = (
    ".corp",
    ".home",
    ".home.arpa",
    ".internal",
    ".intra",
    ".intranet",
    ".lan",
    ".local",
    ".localdomain",
    ".localhost",
    ".onion",
    ".private",
    ".svc",
    ".test",
    ".ts.net",
)
# A TUN proxy answers every DNS query from these networks, so they say nothing about the host.
_FAKE_IP_NETWORKS = (ip_network("198.18.0.0/15"), ip_network("fdfe:dcba:9876::/48"))
# An intranet can use these too, so they count as fake only together with an address from above.
_SECONDARY_FAKE_IP_NETWORKS = (ip_network("fc00::/18"), ip_network("2001:2::/48"))
_NAT64_NETWORK = ip_network("64:ff9b::/96")


async def resolve_public_host(
    host: str, timeout_seconds: float = _DNS_TIMEOUT_SECONDS
) -> list[IpAddress]:
    """Return the addresses of `host`, or an empty list if it does not resolve.

    Raise `CallFailure` if `host` or any of its addresses is private, and `TimeoutError` if the
    lookup exceeds `timeout_seconds`.
    """
    name = normalize_host(host)
    if (literal := _parse_ip_address(name)) and _is_public(literal):
        return [literal]
    if not is_public_name(name):
        raise CallFailure(Cause.PRIVATE_ADDRESS)
    addresses = await resolve_host(name, timeout_seconds)
    _reject_private_addresses(name, [_unwrap_ipv4(address) for address in addresses])
    return addresses


async def resolve_host(host: str, timeout_seconds: float = _DNS_TIMEOUT_SECONDS) -> list[IpAddress]:
    """Return the addresses of `host`, or an empty list if the lookup fails before the timeout."""
    async with asyncio.timeout(timeout_seconds):
        try:
            entries = await asyncio.get_running_loop().getaddrinfo(host, None)
        except ValueError, OSError:
            # With the VPN down, an intranet's resolver fails as often as it denies the name.
            return []
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in entries))


def normalize_host(host: str) -> str:
    return encode_host(unquote(host))


def is_public_name(host: str) -> bool:
    """Return whether the normalized `host` is a name, and not one that intranets use."""
    return "." in host and not host.endswith(_INTRANET_SUFFIXES) and not _parse_ip_address(host)


def _reject_private_addresses(host: str, addresses: list[IpAddress]) -> None:
    fake_networks = [*_FAKE_IP_NETWORKS]
    if any(address in network for address in addresses for network in fake_networks):
        fake_networks += _SECONDARY_FAKE_IP_NETWORKS
    for address in addresses:
        if not (_is_public(address) or any(address in network for network in fake_networks)):
            reason = _("{host} resolves to {address}").format(host=host, address=address)
            remedy = _(
                "If the site is public, remove it from your hosts file, DNS filter or accelerator."
                " Otherwise open it in your browser."
            )
            raise CallFailure(Cause.PRIVATE_ADDRESS, reason, next_step=remedy)


def _parse_ip_address(host: str) -> IpAddress | None:
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError, ValueError):
        # Also reads the forms that browsers take, such as 127.1 and 0x7f000001.
        return IPv4Address(socket.inet_aton(host))
    return None


def _unwrap_ipv4(address: IpAddress) -> IpAddress:
    """Return the IPv4 address in an IPv4-mapped or NAT64 `address`, or else `address`."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64_NETWORK):
        return IPv4Address(address.packed[-4:])
    return address


def _is_public(address: IpAddress) -> bool:
    address = _unwrap_ipv4(address)
    # The reserved range includes the IPv4-compatible and IPv4-translated forms.
    if isinstance(address, IPv6Address) and (address.is_reserved or address.is_site_local):
        return False
    return address.is_global and not address.is_multicast
