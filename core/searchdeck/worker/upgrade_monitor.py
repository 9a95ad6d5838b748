"""Asks the bridge to replace this worker after an upgrade."""

import asyncio
from collections.abc import Callable

from searchdeck.api import DshSession

_CHECK_INTERVAL_SECONDS = 120
# A turn waits for the check, so that its calls reach the new worker. The bridge waits 5 s.
_TURN_TIMEOUT_SECONDS = 3


class UpgradeMonitor:
    """Announces an upgrade. The bridge chooses when to switch, as only it knows when it is idle."""

    def __init__(
        self, is_busy: Callable[[], bool], send: Callable[[dict[str, object]], None]
    ) -> None:
        """`is_busy` reports work that the bridge does not know about."""
        self._is_busy = is_busy
        self._send = send
        self._dsh: DshSession | None = None
        self._poll_task: asyncio.Task[None] | None = None
        self._check_task: asyncio.Task[None] | None = None
        self._is_announced = False

    def watch(self, dsh: DshSession) -> None:
        self._dsh = dsh
        self._poll_task = self._poll_task or asyncio.create_task(self._poll_for_upgrade())

    async def check(self) -> None:
        if self._dsh is None or self._is_announced:
            return
        if self._check_task is None or self._check_task.done():
            self._check_task = asyncio.create_task(self._announce_if_upgraded(self._dsh))
        await asyncio.wait([self._check_task], timeout=_TURN_TIMEOUT_SECONDS)

    def stop(self) -> None:
        for task in (self._poll_task, self._check_task):
            if task:
                task.cancel()

    async def _poll_for_upgrade(self) -> None:
        while not self._is_announced:
            await asyncio.sleep(_CHECK_INTERVAL_SECONDS)
            await self.check()

    async def _announce_if_upgraded(self, dsh: DshSession) -> None:
        if not await asyncio.to_thread(dsh.is_upgrade_ready) or self._is_busy():
            return
        self._is_announced = True
        self._send({"type": "replaced"})
