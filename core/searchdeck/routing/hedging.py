"""Hedges a slow request by starting the next provider in parallel after a delay."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from typing import Any

from searchdeck.errors import Cause, SearchdeckError
from searchdeck.ledger.requests import OK, RequestRepository
from searchdeck.net.active_time import get_active_time
from searchdeck.routing.call import Call
from searchdeck.routing.provider_context import ProviderContext

MIN_HEDGE_DELAY_SECONDS = 3
"""With a shorter delay, a paid hedged request would save too little time to justify its cost."""

MIN_FREE_HEDGE_DELAY_SECONDS = 1.2
_MIN_PROBE_DELAY_SECONDS = 10
_MIN_UNANSWERED_BEFORE_PROBE = 2
_FACTORS_BY_QUANTILE = {0.5: 4, 0.98: 1.5}
_EARLY_FACTORS_BY_QUANTILE = {0.5: 2, 0.99: 1.35}
_MIN_SAMPLE_COUNT = 20
_RECENT_SAMPLE_COUNT = 3
_POLL_INTERVAL_SECONDS = 1


def compute_hedge_delay(
    declared_seconds: float,
    latencies: Sequence[float],
    unanswered: Sequence[float] = (),
    is_fallback_free: bool = False,
) -> float:
    """Return the hedge delay in seconds.

    `latencies` lists recent successful requests, and `unanswered` how long each request since then
    ran without a response, with infinity for a timeout. Both are newest first.
    """
    has_history = len(latencies) >= _MIN_SAMPLE_COUNT
    is_early = has_history and is_fallback_free
    candidates = [MIN_FREE_HEDGE_DELAY_SECONDS if is_early else MIN_HEDGE_DELAY_SECONDS]
    if not has_history:
        candidates.append(2 * declared_seconds)
    if latencies:
        ordered = sorted(latencies)
        factors = _EARLY_FACTORS_BY_QUANTILE if is_early else _FACTORS_BY_QUANTILE
        candidates += [
            factor * ordered[int(len(ordered) * quantile)] for quantile, factor in factors.items()
        ]
        # The most recent samples make the delay adapt at once to a slower provider.
        candidates.append(1.5 * max(latencies[:_RECENT_SAMPLE_COUNT]))
    return max(*candidates, _compute_probe_delay(unanswered))


def _compute_probe_delay(unanswered: Sequence[float]) -> float:
    """Return a long delay if a probe is due after the `unanswered` requests, and otherwise 0.

    A request that is always canceled never records its latency, so a provider that has become
    slower would be hedged forever. Probes get rarer, because a hung provider delays each of them.
    """
    shortest = min(unanswered, default=0)
    since_probe = list(takewhile(lambda seconds: seconds < 2 * shortest, unanswered))
    if len(since_probe) < max(_MIN_UNANSWERED_BEFORE_PROBE, len(unanswered) - len(since_probe)):
        return 0
    return max(_MIN_PROBE_DELAY_SECONDS, 3 * max(filter(math.isfinite, unanswered)))


def load_hedge_delay(
    provider_context: ProviderContext,
    kind: str,
    requests: RequestRepository,
    now: datetime,
    *,
    is_fallback_free: bool,
) -> float:
    """Compute the provider's hedge delay for a call of `kind` from `requests`. This can block."""
    samples: list[tuple[str, float]] = []
    with suppress(SearchdeckError):
        samples = requests.get_recent_latencies(provider_context.provider.id, kind, now)
    latencies = [seconds for outcome, seconds in samples if outcome == OK]
    unanswered = [
        math.inf if outcome == Cause.TIMEOUT else seconds
        for outcome, seconds in takewhile(lambda sample: sample[0] != OK, samples)
    ]
    profile = provider_context.service.get_profile(provider_context.options)
    return compute_hedge_delay(
        profile.default_latency_seconds, latencies, unanswered, is_fallback_free
    )


class HedgedAttempts[T]:
    """The concurrent attempts of one call. An attempt returns None when it has no result."""

    def __init__(self, call: Call, load_delay: Callable[[str], Awaitable[float]]) -> None:
        self._call = call
        self._load_delay = load_delay
        self._running: dict[str, asyncio.Task[T | None]] = {}

    def is_running(self, provider_id: str) -> bool:
        return provider_id in self._running

    async def start_attempt(
        self, provider_id: str, coroutine: Coroutine[Any, Any, T | None]
    ) -> T | None:
        """Start `coroutine` and return any attempt's result, or None once it fails or exceeds its
        hedge delay.
        """
        task = self._running[provider_id] = asyncio.create_task(coroutine)
        # The ledger is queried only for the few requests that exceed the minimum hedge delay.
        hedge_delay = min(MIN_HEDGE_DELAY_SECONDS, MIN_FREE_HEDGE_DELAY_SECONDS)
        is_delay_loaded = False
        while provider_id in self._running:
            started_at = self._call.request_start_times.get(provider_id)
            remaining_seconds = (
                _POLL_INTERVAL_SECONDS
                if started_at is None
                else started_at + hedge_delay - get_active_time()
            )
            if remaining_seconds > 0 or task.done():
                if result := await self._wait_for_result(max(remaining_seconds, 0)):
                    return result
            elif is_delay_loaded:
                return await self._wait_for_result(0)
            else:
                hedge_delay, is_delay_loaded = await self._load_delay(provider_id), True
        return None

    async def wait_for_remaining(self) -> T | None:
        """Return the first result of the running attempts, or None if all fail."""
        while self._running:
            if result := await self._wait_for_result(None):
                return result
        return None

    async def cancel_all(self) -> None:
        for task in self._running.values():
            task.cancel()
        if self._running:
            await asyncio.gather(*self._running.values(), return_exceptions=True)
        self._running.clear()

    async def _wait_for_result(self, timeout_seconds: float | None) -> T | None:
        await asyncio.wait(
            self._running.values(), timeout=timeout_seconds, return_when=asyncio.FIRST_COMPLETED
        )
        for provider_id, task in list(self._running.items()):
            if task.done():
                del self._running[provider_id]
                if result := task.result():
                    return result
        return None
