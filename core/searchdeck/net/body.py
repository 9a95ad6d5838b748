"""Reads a response body, buffered or as server-sent events, up to the size limit."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

import httpx

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.net.response import EventListener, Response
from searchdeck.net.sse import SseParser, is_event_stream

MAX_RESPONSE_BYTES = 16 * 1024 * 1024

# If a stream ends within this time, its connection can be reused.
_DRAIN_TIMEOUT_SECONDS = 0.02
_MIN_SNIFF_BYTES = 8


async def read_response(response: httpx.Response, listener: EventListener | None) -> Response:
    chunks, body = _iter_limited_chunks(response), bytearray()
    async for chunk in chunks:
        body += chunk
        if listener and len(body) >= _MIN_SNIFF_BYTES and is_event_stream(bytes(body[:64])):
            await _dispatch_events(bytes(body), chunks, listener)
            return Response(response.status_code, response.headers, b"", streamed=True)
    return Response(response.status_code, response.headers, bytes(body))


async def _dispatch_events(
    first_chunk: bytes, remaining_chunks: AsyncIterator[bytes], listener: EventListener
) -> None:
    events, chunk = SseParser(), first_chunk
    while chunk:
        if any(listener(event) for event in events.feed(chunk)):
            await _drain_stream(remaining_chunks)
            return
        chunk = await anext(remaining_chunks, b"")
    for event in events.flush():
        if listener(event):
            return


async def _drain_stream(remaining_chunks: AsyncIterator[bytes]) -> None:
    with suppress(TimeoutError, httpx.HTTPError):
        async with asyncio.timeout(_DRAIN_TIMEOUT_SECONDS):
            async for _chunk in remaining_chunks:
                pass


async def _iter_limited_chunks(response: httpx.Response) -> AsyncIterator[bytes]:
    size = 0
    # One gzip layer expands a chunk at most 1,000 times. Other encodings have no such bound.
    if response.headers.get("content-encoding", "gzip").lower() not in {"gzip", "identity", ""}:
        raise CallFailure(Cause.BAD_RESPONSE, _("the response has no readable data"))
    async for chunk in response.aiter_bytes():
        size += len(chunk)
        if size > MAX_RESPONSE_BYTES:
            limit = _("larger than {size} MB").format(size=MAX_RESPONSE_BYTES >> 20)
            raise CallFailure(Cause.BAD_RESPONSE, limit)
        yield chunk
