"""Tracks the connections to one origin, so that warm-up opens only the missing ones."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

# Long enough to span an agent's pause between searches, which saves two round trips.
KEEP_ALIVE_SECONDS = 120


class KeepAliveTracker:
    """Tracks the open and opening connections to one origin."""

    def __init__(self) -> None:
        self._streams: list[Any] = []
        self._used_at = 0.0
        self._opening: set[asyncio.Task[object]] = set()
        self._opening_since = 0.0
        self._handshake_seconds = 0.0

    def record_connection(self, stream: Any) -> None:
        """Track `stream`, an httpcore network stream."""
        self._streams = [
            tracked_stream
            for tracked_stream in self._streams
            if not _is_closed_locally(tracked_stream)
        ] + [stream]

    def record_handshake(self, seconds: float) -> None:
        self._handshake_seconds = seconds

    def record_use(self) -> None:
        self._used_at = time.monotonic()

    async def preconnect(
        self, target_count: int, open_connection: Callable[[], Coroutine[Any, Any, object]]
    ) -> None:
        if max(self._count_open(), len(self._opening)) >= target_count:
            return
        if not self._opening:
            self._opening_since = time.monotonic()
        # Requests take idle connections first, so only this many at once can add the missing ones.
        tasks = [
            asyncio.create_task(open_connection())
            for _index in range(target_count - len(self._opening))
        ]
        self._opening.update(tasks)
        try:
            await asyncio.gather(*tasks, return_exceptions=True)
        finally:
            self._opening.difference_update(tasks)

    async def wait_for_preconnect(self) -> None:
        """Wait for warm-up connections that are past their first round trip.

        A handshake takes two and the HEAD a third, so waiting is then faster than connecting.
        """
        opening = [task for task in self._opening if not task.done()]
        is_past_first_round_trip = (
            time.monotonic() - self._opening_since > self._handshake_seconds / 2
        )
        if opening and is_past_first_round_trip and self._count_open() <= len(opening):
            await asyncio.wait(opening, timeout=self._handshake_seconds)

    def _count_open(self) -> int:
        has_expired = not self._opening and time.monotonic() - self._used_at > KEEP_ALIVE_SECONDS
        return 0 if has_expired else sum(map(_is_open, self._streams))


def _is_closed_locally(stream: Any) -> bool:
    return bool(stream.get_extra_info("socket").fileno() == -1)


def _is_open(stream: Any) -> bool:
    # An idle connection has something to read only when the server has closed it.
    return not stream.get_extra_info("is_readable")
