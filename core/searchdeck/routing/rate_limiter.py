"""Spaces the requests that one key sends, across all processes."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from msgspec import Struct

from searchdeck.errors import CallFailure, Cause, SearchdeckError
from searchdeck.i18n import _
from searchdeck.ledger.rate_limits import RateLimitRepository
from searchdeck.net.active_time import get_active_time
from searchdeck.routing.provider_context import ProviderContext
from searchdeck.routing.recorder import Recorder

MIN_REQUEST_SECONDS = 0.25
"""A wait must end this long before the deadline, or its request would only time out."""

_SEND_DELAY_TOLERANCE_SECONDS = 0.02


@dataclass
class _Bucket:
    """This process's state for one provider and key. It suffices while the ledger is unusable."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    sent_at: float = float("-inf")
    reported_rate: float | None = None


class Slot(Struct, frozen=True, kw_only=True):
    """The permission to send one request."""

    provider_id: str
    key_id: str
    interval_seconds: float
    has_waited: bool


class RateLimiter:
    """Enforces a minimum interval between requests, per provider and key."""

    def __init__(self, repository: RateLimitRepository, recorder: Recorder) -> None:
        self._repository = repository
        self._recorder = recorder
        self._buckets: dict[tuple[str, str], _Bucket] = defaultdict(_Bucket)
        self._write_tasks: set[asyncio.Task[None]] = set()

    async def acquire_slot(
        self, provider_context: ProviderContext, key_id: str, deadline: float
    ) -> Slot | None:
        """Wait until `key_id` may send a request. Return None if the provider has no rate limit.

        Raise `CallFailure` if the wait would pass `deadline`, which is in active time.
        """
        if not provider_context.options.requests_per_second:
            return None
        bucket = self._buckets[provider_context.provider.id, key_id]
        has_waited = bucket.lock.locked()
        # A slot is claimed only when it is due, so a canceled or suspended waiter holds none.
        async with bucket.lock:
            while True:
                wait_seconds, rate = await self._claim_slot(provider_context, key_id, bucket)
                if wait_seconds <= 0:
                    break
                if get_active_time() + wait_seconds + MIN_REQUEST_SECONDS > deadline:
                    detail = _("too many calls are queued")
                    raise CallFailure(Cause.RATE_LIMITED, detail)
                has_waited = True
                await asyncio.sleep(wait_seconds)
            bucket.sent_at = get_active_time()
        return Slot(
            provider_id=provider_context.provider.id,
            key_id=key_id,
            interval_seconds=1 / rate,
            has_waited=has_waited,
        )

    def record_send(self, slot: Slot) -> None:
        """Restart the interval of `slot` if connecting delayed its request.

        Otherwise the next request, on an open connection, would reach the service too early.
        """
        bucket, now = self._buckets[slot.provider_id, slot.key_id], get_active_time()
        if now - bucket.sent_at > _SEND_DELAY_TOLERANCE_SECONDS:
            bucket.sent_at = now
            task = asyncio.create_task(asyncio.to_thread(self._store_send_time, slot))
            self._write_tasks.add(task)
            task.add_done_callback(self._write_tasks.discard)

    def set_reported_rate(self, slot: Slot, requests_per_second: float) -> None:
        """Share `requests_per_second`, which the service reported for the key of `slot`."""
        bucket_key = (slot.provider_id, slot.key_id)
        self._buckets[bucket_key].reported_rate = requests_per_second
        self._recorder.enqueue_write(
            partial(self._repository.store_reported_rate, *bucket_key, requests_per_second)
        )

    async def close(self) -> None:
        """Wait for the pending ledger writes."""
        await asyncio.gather(*self._write_tasks)

    async def _claim_slot(
        self, provider_context: ProviderContext, key_id: str, bucket: _Bucket
    ) -> tuple[float, float]:
        """Return the seconds until the next slot, which are 0 if it was claimed, and the rate."""
        use_reported_rate = not provider_context.has_custom_rate_limit
        rate = provider_context.options.requests_per_second
        if use_reported_rate and bucket.reported_rate:
            rate = bucket.reported_rate
        try:
            claim = await asyncio.to_thread(
                self._repository.claim_slot,
                provider_context.provider.id,
                key_id,
                rate,
                use_reported_rate=use_reported_rate,
            )
        except SearchdeckError:
            return max(bucket.sent_at + 1 / rate - get_active_time(), 0), rate
        return claim.wait_seconds, claim.requests_per_second

    def _store_send_time(self, slot: Slot) -> None:
        with suppress(SearchdeckError):
            self._repository.store_send_time(slot.provider_id, slot.key_id)
