"""Measures whether providers can be reached, with requests that carry no key and no query."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec import Struct

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.net.client import Http, HttpClient
from searchdeck.net.proxy import describe_connection
from searchdeck.providers.base import Provider
from searchdeck.routing.executor import RequestExecutor
from searchdeck.routing.provider_context import CallContext, redact_failures

_TIMEOUT_SECONDS = 12


class Reachability(Struct, frozen=True, kw_only=True):
    """The result of one provider's connection test. `latency_seconds` is None if it failed."""

    provider_id: str
    latency_seconds: float | None
    detail: str
    """The connection that was used, and the reason for a failure."""
    has_own_proxy: bool


async def measure_reachability(
    executor: RequestExecutor, providers: Sequence[Provider], context: CallContext
) -> list[Reachability]:
    """Send a HEAD request to the origin of each of `providers` that has a base URL."""
    # A new client has no keep-alive connections, so each latency includes the handshakes.
    client = HttpClient()
    try:
        results = await asyncio.gather(
            *(_measure_provider(executor, client, provider, context) for provider in providers)
        )
    finally:
        await client.close()
    return list(filter(None, results))


async def _measure_provider(
    executor: RequestExecutor, client: HttpClient, provider: Provider, context: CallContext
) -> Reachability | None:
    latency_seconds = None
    try:
        loaded = await executor.load_context(provider, context, keys=(None,))
        if not (base_url := loaded.options.effective_base_url):
            return None
        http = Http(client, loaded.proxy, loaded.env_file)
        with redact_failures(provider):
            latency_seconds = await _measure_latency(http, base_url)
        detail = describe_connection(http.proxy_used or "")
    except CallFailure as failure:
        detail = failure.detail or failure.summary
    return Reachability(
        provider_id=provider.id,
        latency_seconds=latency_seconds,
        detail=detail,
        has_own_proxy=bool(provider.get_options(context.settings).proxy),
    )


async def _measure_latency(http: Http, base_url: str) -> float:
    origin = urlsplit(base_url)._replace(path="/", query="", fragment="").geturl()
    # This loads the certificates, which is not part of the latency.
    await http.warm_up(origin, 0)
    started_at = time.monotonic()
    with suppress(TimeoutError):
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            await http.request("HEAD", origin, {})
        return time.monotonic() - started_at
    reason = _("no response in {seconds} s").format(seconds=_TIMEOUT_SECONDS)
    raise CallFailure(Cause.TIMEOUT, f"{describe_connection(http.proxy_used or '')}: {reason}")
