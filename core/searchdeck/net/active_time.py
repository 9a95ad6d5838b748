"""A monotonic clock and a timeout that exclude the time during which the process is suspended.

`time.monotonic` advances while a process is stopped, so a response that arrived on time would be
read after its timeout. A timer on the event loop reveals such a period as a gap between its ticks.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import TracebackType
from typing import Self

MIN_SUSPENSION_SECONDS = 2
_TICK_SECONDS = 0.25


class _ActiveClock:
    def __init__(self) -> None:
        self.watcher_count = 0
        self._read_at = 0.0
        self._suspended_seconds = 0.0

    def get_time(self) -> float:
        now = time.monotonic()
        if self.watcher_count and now - self._read_at > MIN_SUSPENSION_SECONDS:
            self._suspended_seconds += now - self._read_at - _TICK_SECONDS
        self._read_at = now
        return now - self._suspended_seconds


_CLOCK = _ActiveClock()


def get_active_time() -> float:
    """Return the monotonic time in seconds, less the suspensions that `watch_suspension` saw."""
    return _CLOCK.get_time()


@contextmanager
def watch_suspension() -> Iterator[None]:
    """Exclude from `get_active_time` any suspension that happens inside the block."""
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def handle_tick() -> None:
        nonlocal timer
        get_active_time()
        timer = loop.call_later(_TICK_SECONDS, handle_tick)

    get_active_time()
    timer = loop.call_later(_TICK_SECONDS, handle_tick)
    _CLOCK.watcher_count += 1
    try:
        yield
    finally:
        get_active_time()
        _CLOCK.watcher_count -= 1
        timer.cancel()


class ActiveTimeout:
    """An `asyncio.timeout` of `seconds` of active time. With None, it does not expire."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._timeout = asyncio.timeout(None)
        self._timer: asyncio.TimerHandle | None = None
        self._exit_stack = ExitStack()

    async def __aenter__(self) -> Self:
        await self._timeout.__aenter__()
        self._exit_stack.enter_context(watch_suspension())
        self.restart_timer(self._seconds)
        return self

    async def __aexit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.restart_timer(None)
        self._exit_stack.close()
        await self._timeout.__aexit__(error_type, error, traceback)

    @property
    def is_expired(self) -> bool:
        return self._timeout.expired()

    def restart_timer(self, seconds: float | None) -> None:
        """Expire `seconds` from now, or never if `seconds` is None."""
        if self._timer:
            self._timer.cancel()
        if seconds is not None:
            self._expire_at(get_active_time() + seconds)

    def _expire_at(self, deadline: float) -> None:
        if (remaining_seconds := deadline - get_active_time()) > 0:
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(remaining_seconds, self._expire_at, deadline)
        elif not self.is_expired:
            self._timeout.reschedule(0)
