"""The shared HTTP client.

It sends its real User-Agent, follows no redirects and stores no cookies.
"""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import cache, cached_property
from typing import override
from urllib.parse import urlsplit

import anyio
import httpx
from socksio import SOCKSError

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.net.body import read_response
from searchdeck.net.failures import (
    build_connection_failure,
    classify_page_error,
    classify_transport_error,
    detect_proxy_failure,
)
from searchdeck.net.keep_alive import KeepAliveTracker
from searchdeck.net.pool import ConnectionPool
from searchdeck.net.proxy import get_pac_advice, get_proxy_address, resolve_proxy
from searchdeck.net.request_trace import RequestTrace
from searchdeck.net.response import EventListener, Response
from searchdeck.net.tls import create_tls_context

# socksio overflows on a password that is too long for its protocol.
_TRANSPORT_ERRORS = (
    httpx.HTTPError,
    httpx.InvalidURL,
    SOCKSError,
    OSError,
    UnicodeError,
    OverflowError,
)
_WARM_UP_TIMEOUT_SECONDS = 10
# The first request would otherwise import anyio's backend on the GUI thread.
_import_async_backends = cache(anyio.get_available_backends)


class Http:
    """The client for one attempt, with one provider's proxy setting."""

    def __init__(self, client: HttpClient, proxy: str, env_file: Mapping[str, str | None]) -> None:
        self.has_sent = False
        """Whether any request may have reached the service."""
        self.hit_stale_connection = False
        """Whether the last request used a keep-alive connection that closed before a response."""
        self.proxy_used: str | None = None
        """The last request's proxy, without the password. Empty means direct."""
        self.on_send: Callable[[], None] | None = None
        """Called when a request starts to be sent on its connection."""
        self._client = client
        self._proxy_setting = proxy
        self._env_file = env_file

    def create_untracked(self) -> Http:
        """Return a client for free requests that only prepare a call, such as a plan check."""
        return UntrackedHttp(self._client, self._proxy_setting, self._env_file)

    def is_proxied(self, url: str) -> bool:
        """Return whether `url` goes through a proxy.

        A proxy of any type resolves the host name itself.
        """
        return self._resolve_proxy(url) is not None

    async def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        json: object = None,
        listener: EventListener | None = None,
    ) -> Response:
        proxy = self._resolve_proxy(url)
        async with self._open_stream(method, url, headers, json, proxy) as response:
            result = await read_response(response, listener if response.is_success else None)
        if proxy_failure := detect_proxy_failure(url, proxy, result):
            raise proxy_failure
        return result

    def open_page(
        self, url: str, headers: Mapping[str, str]
    ) -> AbstractAsyncContextManager[httpx.Response]:
        """GET `url` from an untrusted site. Without a proxy, it connects only to a public address.

        A transport failure is raised as `PAGE_UNREADABLE`, unless the proxy itself is at fault.
        """
        return self._open_stream("GET", url, headers, None, self._resolve_proxy(url), is_page=True)

    @asynccontextmanager
    async def _open_stream(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        json: object,
        proxy: str | None,
        *,
        is_page: bool = False,
    ) -> AsyncIterator[httpx.Response]:
        self.proxy_used, self.hit_stale_connection = get_proxy_address(proxy), False
        pool = await self._client.get_pool(proxy, for_pages=is_page)
        async with pool.acquire_client() as client:
            # Sites are not warmed up, and a tracker for each would accumulate.
            keep_alive = KeepAliveTracker() if is_page else pool.get_tracker(url)
            if method != "HEAD":
                await keep_alive.wait_for_preconnect()
            trace = RequestTrace(self._mark_sent, keep_alive)
            response_stream = client.stream(
                method, url, headers=headers, json=json, extensions={"trace": trace.handle_event}
            )
            try:
                async with trace.handshake_timeout, response_stream as response:
                    yield response
            except _TRANSPORT_ERRORS as error:
                self.hit_stale_connection = trace.is_stale_connection_error(error)
                classify_error = classify_page_error if is_page else classify_transport_error
                failure = classify_error(error, url, proxy, trace)
                # On macOS this runs `scutil`, which would block the event loop and the window.
                if not proxy and (
                    advice := await asyncio.to_thread(get_pac_advice, url, self._proxy_setting)
                ):
                    failure = failure.copy_with(next_step=advice)
                raise failure from None
            finally:
                # If one keep-alive connection is stale, the others are too. Also, httpcore never
                # frees the pool slot of a failed handshake through a proxy.
                if trace.is_waiting_on_reused_connection or (proxy and trace.is_in_handshake):
                    pool.is_retired = True
                await trace.close_unfinished_connection()

    async def warm_up(self, url: str, connection_count: int) -> None:
        """Open up to `connection_count` connections to the origin of `url`, with HEAD requests for
        its root. An empty `url` opens none.
        """
        if not url:
            return
        origin = urlsplit(url)._replace(path="/", query="", fragment="").geturl()
        pool = await self._client.get_pool(self._resolve_proxy(origin))

        async def open_connection() -> None:
            async with asyncio.timeout(_WARM_UP_TIMEOUT_SECONDS):
                await self.create_untracked().request("HEAD", origin, {})

        await pool.get_tracker(origin).preconnect(connection_count, open_connection)

    def _resolve_proxy(self, url: str) -> str | None:
        return resolve_proxy(url, self._proxy_setting, self._env_file)

    def _mark_sent(self) -> None:
        self.has_sent = True
        if self.on_send:
            self.on_send()


class UntrackedHttp(Http):
    """Sends requests that the ledger does not record.

    Retries a GET once on a stale keep-alive connection.
    """

    @override
    async def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        json: object = None,
        listener: EventListener | None = None,
    ) -> Response:
        try:
            return await super().request(method, url, headers, json, listener)
        except CallFailure:
            if method != "GET" or not self.hit_stale_connection:
                raise
        return await super().request(method, url, headers, json, listener)


class HttpClient:
    """Keeps a pool of connections for each proxy, and replaces one that has gone stale."""

    def __init__(self) -> None:
        self._pools: dict[tuple[str | None, bool], ConnectionPool] = {}
        self._pool_lock = asyncio.Lock()

    async def close(self) -> None:
        while self._pools:
            await self._pools.popitem()[1].close()

    async def get_pool(self, proxy: str | None, *, for_pages: bool = False) -> ConnectionPool:
        """Return the pool for `proxy`. Sites and services do not share one."""
        async with self._pool_lock:
            pool = self._pools.get((proxy, for_pages))
            if pool and pool.was_suspended:
                await pool.retire()
            if pool is None or pool.is_retired:
                # Loading certificates would block the GUI thread for several frames.
                pool = self._pools[proxy, for_pages] = await asyncio.to_thread(
                    self._create_pool, proxy, for_pages
                )
            return pool

    def _create_pool(self, proxy: str | None, for_pages: bool) -> ConnectionPool:
        _import_async_backends()
        try:
            return ConnectionPool(proxy, self._tls_context, for_pages=for_pages)
        except OSError as error:
            raise CallFailure(Cause.TLS, f"SSL_CERT_FILE: {error}") from None
        except ValueError, httpx.InvalidURL:
            reason = _("only HTTP and SOCKS5 proxies are supported")
            raise build_connection_failure(Cause.PROXY, proxy, reason) from None

    @cached_property
    def _tls_context(self) -> ssl.SSLContext:
        return create_tls_context()
