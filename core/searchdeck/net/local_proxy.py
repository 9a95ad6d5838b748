"""Detects HTTP and SOCKS5 proxies that listen on loopback ports."""

import asyncio
import os
import re
from contextlib import closing, suppress

from msgspec import Struct

from searchdeck.errors import InvalidInput
from searchdeck.i18n import _

PORTS_VARIABLE = "SEARCHDECK_PROXY_PORTS"

_HOST = "127.0.0.1"
_DEFAULT_PORTS = {
    "Clash": (7890, 7891),
    "Clash Verge": (7897,),
    "v2rayN": (10808, 10809),
    "v2rayA": (20170, 20171),
    "Shadowsocks": (1080, 1086, 1087),
    "sing-box": (2080,),
    "Surge": (6152, 6153),
    "Hiddify": (12334,),
    "Privoxy": (8118,),
}
_TIMEOUT_SECONDS = 1.5
_SOCKS_GREETING = b"\x05\x02\x00\x02"
_SOCKS_RESPONSES = {b"\x05\x00", b"\x05\x02"}
# A web server responds to CONNECT with 400, 404, 405 or 501.
_PROXY_STATUS_LINE = re.compile(rb"HTTP/1\.[01] (200|403|407|502|503)")
_STATUS_LINE_LENGTH = len("HTTP/1.1 200")


class LocalProxy(Struct, frozen=True):
    """A proxy on loopback. `program` names the client that uses its port by default, if any."""

    url: str
    program: str | None


def get_candidate_ports() -> list[int]:
    """Return the ports in `PORTS_VARIABLE`, or the default ports if it is not set."""
    if (text := os.environ.get(PORTS_VARIABLE)) is None:
        return [port for ports in _DEFAULT_PORTS.values() for port in ports]
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and 0 < int(word[:6]) < 65_536 for word in words):
        raise InvalidInput(
            _("{name} must list ports from 1 to 65535.").format(name=PORTS_VARIABLE),
            _("Fix or unset {name}.").format(name=PORTS_VARIABLE),
        )
    return list(dict.fromkeys(map(int, words)))


async def find_local_proxies(ports: list[int]) -> list[LocalProxy]:
    """Return the proxies among the loopback `ports`. No request leaves this computer."""
    return list(filter(None, await asyncio.gather(*map(_detect_proxy, ports))))


async def _detect_proxy(port: int) -> LocalProxy | None:
    address = f"{_HOST}:{port}"
    # The tunnel's target is the proxy itself, so that it contacts no other host.
    connect_request = f"CONNECT {address} HTTP/1.1\r\nHost: {address}\r\n\r\n".encode()
    if _PROXY_STATUS_LINE.match(await _exchange_bytes(port, connect_request, _STATUS_LINE_LENGTH)):
        scheme = "http"
    elif await _exchange_bytes(port, _SOCKS_GREETING, 2) in _SOCKS_RESPONSES:
        scheme = "socks5"
    else:
        return None
    program = next((name for name, ports in _DEFAULT_PORTS.items() if port in ports), None)
    return LocalProxy(f"{scheme}://{address}", program)


async def _exchange_bytes(port: int, request: bytes, response_length: int) -> bytes:
    """Send `request` to `port`. Return `response_length` bytes, or none after any failure."""
    with suppress(OSError, asyncio.IncompleteReadError):
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            reader, writer = await asyncio.open_connection(_HOST, port)
            with closing(writer):
                writer.write(request)
                return await reader.readexactly(response_length)
    return b""
