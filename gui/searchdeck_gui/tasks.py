"""Owns every asyncio task that the GUI starts."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from typing import Any

from PySide6.QtCore import QObject

from searchdeck.errors import SearchdeckError


class TaskManager:
    """Starts tasks on `loop`, reports their exceptions and cancels them."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._owner_ids_by_task: dict[asyncio.Task[None], int | None] = {}
        self._connected_owner_ids: set[int] = set()
        self._is_closed = False

    def start_task(
        self,
        coroutine: Coroutine[Any, Any, object],
        on_failure: Callable[[SearchdeckError], None],
        owner: QObject | None,
    ) -> asyncio.Task[None]:
        """Run `coroutine` until it ends or `owner` is destroyed.

        A `SearchdeckError` goes to `on_failure`, and any other exception to `sys.excepthook`.
        """

        async def run_and_report() -> None:
            try:
                await coroutine
            except SearchdeckError as error:
                on_failure(error)
            except Exception as exception:  # noqa: BLE001 - Qt does the same for a slot
                sys.excepthook(type(exception), exception, exception.__traceback__)

        task = self._loop.create_task(run_and_report())
        self._owner_ids_by_task[task] = None if owner is None else self._register_owner(owner)
        task.add_done_callback(self._owner_ids_by_task.pop)
        # A task that is canceled before its first step never awaits `coroutine`.
        task.add_done_callback(lambda _task: coroutine.close())
        if self._is_closed:
            task.cancel()
        return task

    async def cancel_other_tasks(self) -> None:
        """Cancel and await every task except the current one."""
        current_task = asyncio.current_task()
        while tasks := [
            task for task in self._owner_ids_by_task if not (task.done() or task is current_task)
        ]:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def close(self) -> None:
        """Cancel the running tasks, and any task that is started later."""
        self._is_closed = True
        await self.cancel_other_tasks()

    def _register_owner(self, owner: QObject) -> int:
        # Only the id is stored, because a reference would keep `owner` alive.
        owner_id = id(owner)
        if owner_id not in self._connected_owner_ids:
            self._connected_owner_ids.add(owner_id)
            owner.destroyed.connect(lambda: self._cancel_owned_tasks(owner_id))
        return owner_id

    def _cancel_owned_tasks(self, owner_id: int) -> None:
        self._connected_owner_ids.discard(owner_id)
        for task, task_owner_id in list(self._owner_ids_by_task.items()):
            if task_owner_id == owner_id:
                task.cancel()
