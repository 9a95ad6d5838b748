"""Queues ledger writes, so that a locked ledger does not block a call."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable

from searchdeck.errors import SearchdeckError
from searchdeck.storage.database import Database, LedgerBusy

_log = logging.getLogger(__name__)

_LOCK_TIMEOUT_SECONDS = 0.25
_RETRY_INTERVAL_SECONDS = 0.2
_MAX_PENDING_WRITES = 10_000

Write = Callable[[], object]


class Recorder:
    """Queues ledger writes in memory, in order, while the ledger is locked."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._pending_writes: deque[Write] = deque(maxlen=_MAX_PENDING_WRITES)
        self._write_lock = asyncio.Lock()
        self._retry_task: asyncio.Task[None] | None = None

    def enqueue_write(self, write: Write) -> None:
        self._pending_writes.append(write)

    async def flush(self) -> None:
        """Run the queued writes in one transaction."""
        if self._retry_task is None:
            # Shielded: a call that is cancelled now was still sent.
            await asyncio.shield(self._write_or_retry_later())

    async def close(self, timeout_seconds: float) -> None:
        """Write the queued records, waiting up to `timeout_seconds` for a locked ledger."""
        await self.flush()
        if retrying := self._retry_task:
            await asyncio.wait([retrying], timeout=timeout_seconds)
            retrying.cancel()
        if self._pending_writes:
            _log.warning(
                "%d records were not written: the ledger is locked", len(self._pending_writes)
            )

    async def _write_or_retry_later(self) -> None:
        async with self._write_lock:
            if self._retry_task is None and not await self._write_pending():
                self._retry_task = asyncio.create_task(self._retry())

    async def _retry(self) -> None:
        try:
            while self._pending_writes:
                if not await self._write_pending():
                    await asyncio.sleep(_RETRY_INTERVAL_SECONDS)
        finally:
            self._retry_task = None

    async def _write_pending(self) -> bool:
        """Write the queued batch. Return False if the ledger is busy and a retry is needed."""
        batch = list(self._pending_writes)
        self._pending_writes.clear()
        try:
            if batch:
                await asyncio.to_thread(self._write_batch, batch)
        except LedgerBusy:
            self._pending_writes.extendleft(reversed(batch))
            return False
        except SearchdeckError as error:
            _log.warning("A call was not recorded: %s", error.problem)
        return True

    def _write_batch(self, batch: list[Write]) -> None:
        with self._database.begin_transaction(_LOCK_TIMEOUT_SECONDS):
            for write in batch:
                write()
