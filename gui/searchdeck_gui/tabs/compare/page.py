"""One query, or one page, at several providers at once."""

import asyncio
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent, QShortcut, QShowEvent
from PySide6.QtWidgets import QLineEdit
from shiboken6 import isValid

from searchdeck.api import CallRecord, ComparisonColumn, CostEstimate, format_comparison_cost
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck_gui.store import AppStore
from searchdeck_gui.tabs.base import TabPage
from searchdeck_gui.tabs.compare.checklist import ProviderChecklist
from searchdeck_gui.tabs.compare.comparison_view import ComparisonView
from searchdeck_gui.widgets.basic import (
    Button,
    Card,
    Label,
    SegmentedControl,
    StatusMessage,
    make_column,
    make_row,
    set_tab_order,
)
from searchdeck_gui.widgets.empty_state import EmptyState

_KINDS = (Kind.SEARCH, Kind.FETCH)


class _RunButton(Button):
    @override
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        # The second click would trigger Stop after the calls were sent and billed.
        event.accept()


class ComparePage(TabPage):
    """Sends one query or URL to the checked providers and shows their results."""

    def __init__(self, store: AppStore) -> None:
        super().__init__()
        self._store = store
        self._run_task: asyncio.Task[None] | None = None
        self._estimate_lock = asyncio.Lock()
        self._estimates: dict[tuple[str, Kind], CostEstimate] = {}
        self.kinds = SegmentedControl([_("Search"), _("Fetch")], lambda _index: self._refresh())
        self.query = QLineEdit()
        self.run_button = _RunButton("", self._run_or_stop, "primary")
        self.checklist = ProviderChecklist()
        self.cost = Label("", "muted", wrap=True)
        self.cost.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.status_message = StatusMessage()
        self.comparison_view = ComparisonView(self.primary_requested.emit)
        self.empty_state = EmptyState()
        self._empty_card = Card()
        self._empty_card.set_content(self.empty_state)

        choices = make_row(self.checklist, self.cost, spacing=18)
        choices.setStretchFactor(self.cost, 1)
        query_row = make_row(self.kinds, self.query, self.run_button, spacing=10)
        layout = make_column(
            query_row,
            choices,
            self.status_message,
            self._empty_card,
            self.comparison_view,
            spacing=12,
        )
        layout.setStretchFactor(self._empty_card, 1)
        layout.setStretchFactor(self.comparison_view, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.query)
        self.comparison_view.hide()

        self.query.returnPressed.connect(self._start_run)
        self.checklist.changed.connect(self._update_run_controls)
        QShortcut(Qt.Key.Key_Escape, self).activated.connect(self._stop)
        store.changed.connect(self._refresh)

    @property
    def kind(self) -> Kind:
        return _KINDS[self.kinds.buttons[1].isChecked()]

    @override
    def showEvent(self, _event: QShowEvent) -> None:
        self._refresh()

    def load_call(self, call: CallRecord) -> None:
        """Fill in the form from `call`.

        It runs at once only if it is free; otherwise the cost is shown first.
        """
        self._stop()
        self.kinds.buttons[_KINDS.index(Kind(call.kind))].setChecked(True)
        self.query.setText(call.subject or "")
        self._refresh()
        self.checklist.check_providers(attempt.provider for attempt in call.attempts)
        self._set_results_visible(False)
        self._store.start_task(self._run_if_free(self._run_task), owner=self)

    async def _run_if_free(self, previous_task: asyncio.Task[None] | None) -> None:
        if previous_task:
            await asyncio.wait([previous_task])
        await self._load_estimates()
        self.run_button.setFocus()
        estimates = self._get_checked_estimates()
        if estimates and len(estimates) > 1 and all(e.amount == 0 for e in estimates.values()):
            self._start_run()

    def _refresh(self) -> None:
        if not self.isVisible() or (overview := self._store.overview) is None:
            return
        is_search = self.kind is Kind.SEARCH
        self.query.setPlaceholderText(_("Search the web") if is_search else "https://…")
        self.query.setAccessibleName(_("Query") if is_search else _("Page URL"))
        previous_checkboxes = self.checklist.checkboxes
        self.checklist.update_providers(overview, self.kind)
        if previous_checkboxes is not self.checklist.checkboxes:
            set_tab_order(self)
        self.comparison_view.show_primary(overview.settings)
        if self.checklist.checkboxes:
            hint = _(
                "Select providers and enter a query. These are real calls, subject to your caps"
                " and budgets."
            )
            self.empty_state.set_message(_("Compare providers on your own queries"), hint)
        else:
            hint = _("Default works only inside DeepSeek Harness. Set up another provider first.")
            self.empty_state.set_message(_("No providers to compare"), hint)
            self.empty_state.show_action(
                _("Set up a provider"), lambda: self.tab_requested.emit("providers")
            )
        self._update_run_controls()
        self._store.start_task(self._load_estimates(), owner=self)

    async def _load_estimates(self) -> None:
        async with self._estimate_lock:
            overview, usage = self._store.overview, self._store.api.usage
            assert overview is not None
            estimate_keys = [(id, self.kind) for id in self.checklist.checkboxes]
            self._estimates = await asyncio.to_thread(
                lambda: {
                    estimate_key: usage.estimate_call_cost(overview, *estimate_key)
                    for estimate_key in estimate_keys
                }
            )
        self._update_run_controls()

    def _get_checked_estimates(self) -> dict[str, CostEstimate] | None:
        """Return the checked providers' cost estimates, or None until all are loaded."""
        estimate_keys = [(id, self.kind) for id in self.checklist.checked_ids]
        if not all(estimate_key in self._estimates for estimate_key in estimate_keys):
            return None
        return {estimate_key[0]: self._estimates[estimate_key] for estimate_key in estimate_keys}

    def _update_run_controls(self) -> None:
        count, estimates = len(self.checklist.checked_ids), self._get_checked_estimates()
        label = _("Compare {count}").format(count=count) if count > 1 else _("Compare")
        self.run_button.setText(_("Stop") if self._run_task else label)
        self.run_button.setEnabled(bool(self._run_task or count))
        if not count:
            self.cost.setText(_("Select a provider.") if self.checklist.checkboxes else "")
        else:
            self.cost.setText(format_comparison_cost(estimates) if estimates else "")

    def _run_or_stop(self) -> None:
        if self._run_task:
            self._stop()
        else:
            self._start_run()

    def _stop(self) -> None:
        if self._run_task:
            self._run_task.cancel()

    def _start_run(self) -> None:
        # Send nothing until the cost is shown, and ignore a second Enter during a run.
        if self._run_task or not self._get_checked_estimates():
            return
        self.status_message.set_message(None)
        run = self._run(self.kind, self.query.text(), self.checklist.checked_ids)
        self._run_task = self._store.start_task(run, self._show_error, owner=self)
        self._run_task.add_done_callback(self._handle_run_done)
        self._update_run_controls()

    async def _run(self, kind: Kind, subject: str, provider_ids: list[str]) -> None:
        calls, overview = await self._store.get_calls(), self._store.overview
        assert overview is not None
        completed: asyncio.Queue[ComparisonColumn] = asyncio.Queue()
        comparison = calls.compare_providers(kind, subject, provider_ids, completed.put_nowait)
        self.checklist.check_providers(provider_ids)
        self.comparison_view.start_comparison(kind, provider_ids, overview.settings)
        self._set_results_visible(True)
        async with asyncio.TaskGroup() as group:
            group.create_task(comparison)
            for _provider_id in provider_ids:
                await self.comparison_view.show_column(await completed.get())

    def _handle_run_done(self, _task: object) -> None:
        self._run_task = None
        if isValid(self):
            self.comparison_view.finish_comparison()
            self._update_run_controls()
            set_tab_order(self)

    def _show_error(self, error: SearchdeckError) -> None:
        self.status_message.show_error(error)
        self.query.setFocus()

    def _set_results_visible(self, is_shown: bool) -> None:
        self._empty_card.setHidden(is_shown)
        self.comparison_view.setVisible(is_shown)
