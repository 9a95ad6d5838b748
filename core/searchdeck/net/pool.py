"""A connection pool for direct connections or for one proxy."""

import ssl
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.parse import urlsplit

import httpx

from searchdeck import __version__
from searchdeck.net.keep_alive import KEEP_ALIVE_SECONDS, KeepAliveTracker
from searchdeck.net.public_transport import PublicTransport

_LIMITS = httpx.Limits(max_connections=32, keepalive_expiry=KEEP_ALIVE_SECONDS)
_MIN_SUSPEND_SECONDS = 5


class ConnectionPool:
    """An httpx client with keep-alive tracking, which is retired when its connections are stale."""

    def __init__(self, proxy: str | None, tls_context: ssl.SSLContext, *, for_pages: bool) -> None:
        """With `for_pages` and no `proxy`, it connects only to public addresses."""
        # HTTP/1.1 only: there, cancelling closes the socket, which the service notices.
        self._client = httpx.AsyncClient(
            proxy=proxy,
            transport=PublicTransport(tls_context) if for_pages and not proxy else None,
            verify=tls_context,
            trust_env=False,
            limits=_LIMITS,
            timeout=None,
            # A cookie that was set for one key would be sent with the next.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            headers={
                "User-Agent": f"searchdeck/{__version__}",
                "Accept": "application/json",
                "Accept-Encoding": "gzip",
            },
        )
        self.is_retired = False
        """A retired pool takes no new request, and closes after the last one in flight."""
        self._in_flight_count = 0
        self._clock_offset = _get_clock_offset()
        self._trackers: dict[tuple[str, str], KeepAliveTracker] = defaultdict(KeepAliveTracker)

    @property
    def was_suspended(self) -> bool:
        """Whether the machine was suspended, which stops the monotonic clock by which connections
        expire.
        """
        return abs(_get_clock_offset() - self._clock_offset) > _MIN_SUSPEND_SECONDS

    def get_tracker(self, url: str) -> KeepAliveTracker:
        return self._trackers[urlsplit(url)[:2]]

    @asynccontextmanager
    async def acquire_client(self) -> AsyncIterator[httpx.AsyncClient]:
        self._in_flight_count += 1
        try:
            yield self._client
        finally:
            self._in_flight_count -= 1
            if self.is_retired:
                await self.retire()

    async def retire(self) -> None:
        self.is_retired = True
        if not self._in_flight_count:
            await self.close()

    async def close(self) -> None:
        await self._client.aclose()


def _get_clock_offset() -> float:
    return time.time() - time.monotonic()
