"""The event loop on which the worker and the MCP server run calls, and its shutdown."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from searchdeck.api.facade import CoreApi

# Longer than the ledger's busy timeout, on which a canceled call may be blocked.
_CANCELLATION_TIMEOUT_SECONDS = 8
_RECORD_TIMEOUT_SECONDS = 30


class ServerLoop:
    """An event loop on a background thread, which tracks the tasks that use `api.calls`."""

    def __init__(self, api: CoreApi) -> None:
        self._calls = api.calls
        self._tasks: set[asyncio.Task[Any]] = set()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def call_soon(self, callback: Callable[..., object], *arguments: object) -> None:
        """Schedule `callback(*arguments)` on the loop, from any thread."""
        self._loop.call_soon_threadsafe(callback, *arguments)

    def create_task[T](self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Start `coroutine` as a task that `close` cancels. Call it on the loop's thread."""
        task = self._loop.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def submit[T](self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        """Start `coroutine` from another thread. Cancelling the future cancels its task."""

        async def await_task() -> T:
            return await self.create_task(coroutine)

        return asyncio.run_coroutine_threadsafe(await_task(), self._loop)

    def close(self) -> None:
        """Cancel the tasks, then block until their records are written or the timeout expires."""
        asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()

    async def _shut_down(self) -> None:
        for task in self._tasks:
            # A second cancellation would interrupt a task that is recording the first.
            if not task.cancelling():
                task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_CANCELLATION_TIMEOUT_SECONDS)
        await self._calls.close(record_timeout_seconds=_RECORD_TIMEOUT_SECONDS)
