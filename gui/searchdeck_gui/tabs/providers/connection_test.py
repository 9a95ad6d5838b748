"""Runs a form's connection test: one real, cancelable call with the draft values."""

import asyncio
from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from searchdeck.api import Draft, find_provider, formatting
from searchdeck.errors import CallFailure, SearchdeckError, SuggestedChange
from searchdeck.i18n import _, join_sentences
from searchdeck.results import Kind
from searchdeck_gui.store import AppStore
from searchdeck_gui.widgets.basic import StatusMessage


class ProviderTestRunner(QObject):
    """Runs one test at a time and shows its result in `status_message`."""

    changed = Signal()
    suggestion_accepted = Signal(SuggestedChange)

    def __init__(self, store: AppStore, status_message: StatusMessage, parent: QObject) -> None:
        super().__init__(parent)
        self._store = store
        self._status_message = status_message
        self._task: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return self._task is not None

    def start(
        self,
        provider_id: str,
        draft: Draft,
        on_pass: Callable[[], object],
        key_id: str | None = None,
    ) -> None:
        self.abort()
        progress = _("Running a test search…")
        if find_provider(provider_id).main_kind is Kind.FETCH:
            progress = _("Running a test fetch…")
        self._status_message.set_message(progress, "muted")
        self._task = self._store.start_task(
            self._run_test(provider_id, draft, on_pass, key_id), self._show_error
        )
        self._task.add_done_callback(self._handle_test_done)
        self.changed.emit()

    def cancel(self) -> None:
        self.abort()
        self._status_message.set_message(_("Test canceled."), "muted")
        self.changed.emit()

    def abort(self) -> None:
        if self._task:
            self._task.cancel()
            self._task = None

    async def _run_test(
        self, id: str, draft: Draft, on_pass: Callable[[], object], key_id: str | None
    ) -> None:
        store = self._store
        try:
            results = await (await store.get_calls()).test_provider(id, draft, key_id=key_id)
            difference = await asyncio.to_thread(store.api.settings.describe_proxy_difference, id)
        except Exception:
            await store.reload()
            self._status_message.set_message(None)
            raise
        # The form clears a result when the status changes, so no earlier status may follow it.
        await store.reload()
        unsaved = "" if draft.is_empty else _("Not saved yet.")
        passed = join_sentences((formatting.format_test_success(results), unsaved))
        self._status_message.show_success(passed, [difference] if difference else [])
        self._handle_test_done(self._task)
        on_pass()

    def _show_error(self, error: SearchdeckError) -> None:
        self._status_message.show_error(error)
        if isinstance(error, CallFailure) and (suggestion := error.suggestion):
            self._status_message.show_action(
                suggestion.label, lambda: self.suggestion_accepted.emit(suggestion)
            )
        self._handle_test_done(self._task)

    def _handle_test_done(self, task: object) -> None:
        if task is self._task:
            self._task = None
            self.changed.emit()
