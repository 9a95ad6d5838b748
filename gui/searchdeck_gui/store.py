"""The GUI's shared state.

It runs `CoreApi` off the UI thread and signals when the overview changes.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QFileSystemWatcher, QObject, Qt, QTimer, Signal

from searchdeck.api import CoreApi, Overview
from searchdeck.api.quota_scheduler import QuotaRefreshScheduler
from searchdeck.errors import SearchdeckError
from searchdeck.results import Kind
from searchdeck_gui.tasks import TaskManager

if TYPE_CHECKING:
    from searchdeck.api.calls import CallsApi


# One save, or one batch of DSH queries, causes several file change events.
_RELOAD_DEBOUNCE_MS = 60
# Short enough to detect a resume from sleep, when the clock has advanced further than the timer.
_POLL_INTERVAL = timedelta(seconds=30)
# Reload periodically: ages and countdowns change, and a killed worker modifies no file.
_MAX_OVERVIEW_AGE = timedelta(seconds=55)
# Threads that import libraries would compete with the first paint.
_FIRST_PAINT_SECONDS = 0.2


class AppStore(QObject):
    """Holds the current `Overview`, watches the data files and owns the GUI's asyncio tasks."""

    changed = Signal()
    change_applied = Signal()
    """Emitted when the action of `apply_change` succeeds."""
    alert_raised = Signal(str)
    finished = Signal()
    """Emitted when the application should quit."""
    failed = Signal(SearchdeckError)
    """Emitted when a task without an `on_failure` callback fails."""

    def __init__(self, api: CoreApi, loop: asyncio.AbstractEventLoop, parent: QObject) -> None:
        super().__init__(parent)
        self.api = api
        self.overview: Overview | None = None
        """The last overview that was loaded successfully."""
        self.load_error: SearchdeckError | None = None
        """The error from the latest load, or None if it succeeded."""
        self.can_alert = False
        self.is_window_visible = False
        """Whether the main window is visible."""
        self._first_paint_deadline = loop.time() + _FIRST_PAINT_SECONDS
        self._is_finished = False
        self._loop = loop
        self._tasks = TaskManager(loop)
        self._change_lock = asyncio.Lock()
        self._reload_lock = asyncio.Lock()
        self._calls_lock = asyncio.Lock()
        self._calls: CallsApi | None = None

        self._debounce_timer = QTimer(self, singleShot=True, interval=_RELOAD_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(lambda: self.start_task(self.reload()))
        self._watcher = QFileSystemWatcher(self)
        self._watcher.directoryChanged.connect(self.schedule_reload)
        self._watcher.fileChanged.connect(self.schedule_reload)
        self._poll_timer = QTimer(self, timerType=Qt.TimerType.VeryCoarseTimer)
        self._poll_timer.timeout.connect(self._handle_poll)
        self._last_poll_at = api.now()
        self._quota_scheduler = QuotaRefreshScheduler(self._start_refresh_task, api.now)
        # Nothing is on screen yet, and the first paint should have its data.
        self._apply_state(*self._read_state())

    def start_task(
        self,
        coroutine: Coroutine[Any, Any, object],
        on_failure: Callable[[SearchdeckError], None] | None = None,
        *,
        owner: QObject | None = None,
    ) -> asyncio.Task[None]:
        """Run `coroutine`, and pass its `SearchdeckError` to `on_failure` or else to `failed`.

        The task is canceled when `owner` is destroyed, which a language change can do at any time.
        """
        return self._tasks.start_task(coroutine, on_failure or self.failed.emit, owner)

    async def apply_change[**P, T](
        self, action: Callable[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run the blocking `action` in a thread, then reload the overview, even if
        `action` raises.
        """
        try:
            # Changes are serialized, so that the later of two quick clicks wins.
            async with self._change_lock:
                result = await asyncio.to_thread(action, *args, **kwargs)
            self.change_applied.emit()
            return result
        finally:
            await self.reload()

    def configure(self, name: str, value: object) -> None:
        self.start_task(self.apply_change(self.api.settings.configure, {name: value}))

    def expect_paint(self) -> None:
        self._first_paint_deadline = self._loop.time() + _FIRST_PAINT_SECONDS

    async def wait_for_first_paint(self) -> None:
        """Delay background work until a window that is opening has been painted."""
        await asyncio.sleep(max(self._first_paint_deadline - self._loop.time(), 0))

    async def get_calls(self) -> CallsApi:
        async with self._calls_lock:
            self._calls = self._calls or await asyncio.to_thread(lambda: self.api.calls)
        return self._calls

    def use_if_ready(self, provider_id: str, kind: Kind) -> bool:
        if is_ready := self.overview is None or self.overview.providers[provider_id].is_ready:
            self.start_task(self.apply_change(self.api.settings.set_primary, provider_id, kind))
        return is_ready

    def refresh_quotas_in_background(self) -> None:
        self._quota_scheduler.schedule_all()

    def finish(self) -> None:
        self._is_finished = True
        self.finished.emit()

    @asynccontextmanager
    async def suspend_updates(self) -> AsyncIterator[None]:
        async with self._change_lock, self._reload_lock:
            yield

    def schedule_reload(self) -> None:
        if not self._debounce_timer.isActive():
            self._debounce_timer.start()

    async def reload(self) -> None:
        async with self._reload_lock:
            if not self._is_finished:
                self._apply_state(*await asyncio.to_thread(self._read_state))

    async def cancel_other_tasks(self) -> None:
        """Cancel and await every other task.

        Call this before deleting the widgets that started them.
        """
        await self._tasks.cancel_other_tasks()

    async def close(self) -> None:
        self._is_finished = True
        self._watcher.blockSignals(True)
        await self._tasks.close()
        self._poll_timer.stop()
        self._debounce_timer.stop()
        if self._calls:
            await self._calls.close()

    def _handle_poll(self) -> None:
        now = self.api.now()
        has_slept, self._last_poll_at = now - self._last_poll_at > 3 * _POLL_INTERVAL, now
        if has_slept:
            self.refresh_quotas_in_background()
        if self.overview is None or now - self.overview.now > _MAX_OVERVIEW_AGE * (
            1 if self.is_window_visible else 2
        ):
            self.start_task(self.reload())
        else:
            self._refresh_due_quotas()

    def _start_refresh_task(self, provider_id: str | None, max_age: timedelta) -> None:
        async def refresh_quotas() -> None:
            await self.wait_for_first_paint()
            with suppress(SearchdeckError):
                await (await self.get_calls()).refresh_stale_quotas(provider_id, max_age)

        if self.overview and any(state.can_refresh for state in self.overview.providers.values()):
            self.start_task(refresh_quotas())

    def _refresh_due_quotas(self) -> None:
        providers = self.overview.providers if self.overview else {}
        delay = min(self._quota_scheduler.schedule_due(providers) or _POLL_INTERVAL, _POLL_INTERVAL)
        interval_ms = int(delay.total_seconds() * 1000) + 1000 * (delay < _POLL_INTERVAL)
        if not self._poll_timer.isActive() or interval_ms != self._poll_timer.interval():
            self._poll_timer.start(interval_ms)

    def _read_state(self) -> tuple[Overview | SearchdeckError, list[str], list[Path]]:
        result: Overview | SearchdeckError
        alerts = []
        try:
            result = self.api.get_overview()
        except SearchdeckError as error:
            result = error
        if self.can_alert and isinstance(result, Overview):
            with suppress(SearchdeckError):
                alerts = self.api.usage.claim_alerts(result)
        return result, alerts, self.api.get_watched_paths()

    def _apply_state(
        self, result: Overview | SearchdeckError, alerts: list[str], paths: list[Path]
    ) -> None:
        required_paths = set(map(str, paths))
        watched_paths = {*self._watcher.files(), *self._watcher.directories()}
        if watched_paths - required_paths:
            self._watcher.removePaths(list(watched_paths - required_paths))
        if required_paths - watched_paths:
            unwatchable = self._watcher.addPaths(list(required_paths - watched_paths))
            if len(unwatchable) < len(required_paths - watched_paths):
                # They may have changed between the read and the start of the watch.
                self.schedule_reload()
        if isinstance(result, Overview):
            self.overview, self.load_error = result, None
        else:
            self.load_error = result
        self.changed.emit()
        for alert in alerts:
            self.alert_raised.emit(alert)
        self._refresh_due_quotas()
