"""An httpx transport that connects only to public addresses."""

import asyncio
import ssl
from asyncio.staggered import staggered_race
from functools import partial
from itertools import chain, zip_longest
from typing import Any, override

import httpcore
import httpx

from searchdeck.i18n import _
from searchdeck.net.addresses import IpAddress, resolve_public_host

_DNS_TIMEOUT_SECONDS = 8
_CONNECTION_ATTEMPT_DELAY_SECONDS = 0.25  # RFC 8305
_KEEP_ALIVE_SECONDS = 30


class PublicTransport(httpx.AsyncHTTPTransport):
    """Checks a host's addresses when it connects, so DNS cannot change them after the check.

    The Host header, the TLS name and the keep-alive pool still use the URL's host.
    """

    def __init__(self, tls_context: ssl.SSLContext) -> None:
        super().__init__(verify=tls_context)
        # httpx has no parameter for the network backend.
        self._pool = httpcore.AsyncConnectionPool(
            tls_context,
            max_connections=32,
            keepalive_expiry=_KEEP_ALIVE_SECONDS,
            network_backend=_PublicBackend(),
        )


class _PublicBackend(httpcore.AsyncNetworkBackend):
    @override
    async def connect_tcp(
        self, host: str, port: int, *_arguments: Any, **_options: Any
    ) -> httpcore.AsyncNetworkStream:
        try:
            addresses = await resolve_public_host(host, _DNS_TIMEOUT_SECONDS)
        except TimeoutError:
            reason = _("the DNS lookup of {host} timed out").format(host=host)
            raise httpcore.ConnectError(reason) from None
        if not addresses:
            raise httpcore.ConnectError(_("host not found: {host}").format(host=host))
        return await _connect_to_any(addresses, port)

    @override
    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


async def _connect_to_any(addresses: list[IpAddress], port: int) -> httpcore.AsyncNetworkStream:
    """Return the first connection that succeeds, alternating between IPv4 and IPv6."""
    streams: list[httpcore.AsyncNetworkStream] = []

    async def connect_to(address: IpAddress) -> None:
        streams.append(await httpcore.AnyIOBackend().connect_tcp(str(address), port))

    preferred = [address for address in addresses if address.version == addresses[0].version]
    others = [address for address in addresses if address not in preferred]
    ordered = filter(None, chain.from_iterable(zip_longest(preferred, others)))
    try:
        _result, _index, errors = await staggered_race(
            [partial(connect_to, address) for address in ordered], _CONNECTION_ATTEMPT_DELAY_SECONDS
        )
        if not streams:
            raise httpcore.ConnectError(str(errors[0]))
        return streams.pop(0)
    finally:
        for unused_stream in streams:
            await unused_stream.aclose()
