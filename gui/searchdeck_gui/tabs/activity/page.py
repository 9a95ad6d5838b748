"""The Activity tab's page: every agent's calls and their attempts."""

import asyncio
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, override

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QFileDialog

from searchdeck.api import (
    RETENTION_DAYS_SETTING,
    CallCounts,
    CallFilter,
    CallRecord,
    Overview,
    call_formatting,
)
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _, ngettext
from searchdeck_gui.store import AppStore
from searchdeck_gui.tabs.activity.filters import FilterBar, RetentionSelector
from searchdeck_gui.tabs.activity.metrics import MonthlyMetrics
from searchdeck_gui.tabs.base import TabPage
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Card,
    StatusMessage,
    make_column,
    make_row,
    set_tab_order,
)
from searchdeck_gui.widgets.empty_state import EmptyState

if TYPE_CHECKING:
    from searchdeck_gui.tabs.activity.detail import CallDetail
    from searchdeck_gui.tabs.activity.loader import CallLoader
    from searchdeck_gui.tabs.activity.table import CallTable

# A faster load replaces the rows without showing the loading state.
_LOADING_DELAY_MS = 250
_FRAME_SECONDS = 0.005


class ActivityPage(TabPage):
    """Shows the monthly metrics, the filters, the call table and the detail pane."""

    def __init__(self, store: AppStore) -> None:
        super().__init__()
        self._store = store
        self._read_lock = asyncio.Lock()
        self._count_lock = asyncio.Lock()
        self._is_read_scheduled = False
        self._counts: CallCounts | None = None
        self.metrics = MonthlyMetrics()
        self.filters = FilterBar()
        self.retention_selector = RetentionSelector(
            lambda days: self._store.start_task(
                self._set_retention(days), self.status_message.show_error, owner=self
            )
        )
        self.export_button = Button(_("Export…"), self._open_export_dialog)
        self.status_message = StatusMessage()
        self.empty_state = EmptyState()

        calls = Card()
        self._card_layout = make_column(self.empty_state)
        self._card_layout.setContentsMargins(10, 4, 8, 8)
        calls.setLayout(self._card_layout)
        controls = make_row(
            self.filters, STRETCH, self.retention_selector, self.export_button, spacing=10
        )
        self._body = make_row(calls, spacing=12)
        layout = make_column(self.metrics, controls, self.status_message, self._body, spacing=12)
        layout.setStretchFactor(self._body, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.filters)

        self._loading_timer = QTimer(self, singleShot=True, interval=_LOADING_DELAY_MS)
        self._loading_timer.timeout.connect(self._show_loading)
        self.filters.changed.connect(self._handle_filter)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.filters.text.setFocus)
        store.changed.connect(self._refresh)
        self.metrics.show_counts(None)
        self.export_button.setEnabled(False)
        self.empty_state.set_message(_("Loading…"))

    # The table, detail pane and loader are created on the first load, so that the tab opens within
    # one frame.
    @cached_property
    def table(self) -> CallTable:
        from searchdeck_gui.tabs.activity.table import CallTable

        table = CallTable()
        table.hide()
        table.selectionModel().currentRowChanged.connect(self._show_selected)
        table.verticalScrollBar().valueChanged.connect(self._handle_scroll)
        self._card_layout.addWidget(table)
        return table

    @cached_property
    def detail(self) -> CallDetail:
        from searchdeck_gui.tabs.activity.detail import CallDetail

        detail = CallDetail(self._store.api, self._compare)
        detail.hide()
        self._body.addWidget(detail)
        return detail

    @cached_property
    def _loader(self) -> CallLoader:
        from searchdeck_gui.tabs.activity.loader import CallLoader

        table, _detail = self.table, self.detail
        set_tab_order(self)
        return CallLoader(self._store.api, table)

    @override
    def showEvent(self, _event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if self.isVisible() and (overview := self._store.overview):
            self.retention_selector.show_days(overview.settings.history.keep_queries_days)
            self.metrics.show_spending(overview)
            self._schedule_read()

    def _handle_filter(self) -> None:
        self.status_message.set_message(None)
        self._loading_timer.start()
        self._schedule_read()

    def _handle_scroll(self) -> None:
        if self._loader.should_load_older:
            self._schedule_read()

    def _schedule_read(self) -> None:
        if not self._is_read_scheduled:
            self._is_read_scheduled = True
            self._store.start_task(self._load_calls(), self._show_failure, owner=self)

    async def _load_calls(self) -> None:
        async with self._read_lock:
            # A tab that has just been opened is drawn first.
            await asyncio.sleep(_FRAME_SECONDS)
            self._is_read_scheduled = False
            overview, call_filter = self._store.overview, self.filters.call_filter
            assert overview is not None
            await self._loader.load_newer(call_filter, overview)
            if call_filter == self.filters.call_filter:
                self._loading_timer.stop()
                self._show_list(call_filter)
            await self._loader.load_older(overview)
        # Count after loading the rows, under a separate lock: the first count reads every call.
        async with self._count_lock:
            self._counts = await asyncio.to_thread(
                self._store.api.activity.count_calls, self._counts
            )
        self._show_counts(self._counts, overview)

    def _show_counts(self, counts: CallCounts, overview: Overview) -> None:
        self.metrics.show_counts(counts)
        self.filters.add_options(
            {id: state.name for id, state in overview.providers.items()},
            {caller: call_formatting.format_caller(caller) for caller in sorted(counts.callers)},
        )

    def _show_list(self, call_filter: CallFilter) -> None:
        if self.table.call_model.rows:
            self.empty_state.hide()
        elif call_filter == CallFilter():
            hint = _("Searches and fetches from your agents appear here when they finish.")
            self.empty_state.set_message(_("No calls yet"), hint)
        else:
            self.empty_state.set_message(_("No matching calls"))
            self.empty_state.show_action(_("Clear filters"), self.filters.clear)
        self._show_table()

    def _show_loading(self) -> None:
        self._loader.clear()
        self.empty_state.set_message(_("Loading…"))
        self._show_table()

    def _show_failure(self, error: SearchdeckError) -> None:
        self._loading_timer.stop()
        self._loader.clear()
        self.metrics.show_counts(None)
        self.empty_state.set_message(_("Cannot read the call history"), str(error))
        self._show_table()

    def _show_table(self) -> None:
        has_rows = bool(self.table.call_model.rows)
        self.table.setVisible(has_rows)
        self.detail.setVisible(has_rows)
        self.export_button.setEnabled(has_rows)

    def _show_selected(self) -> None:
        if (selected := self.table.selected_row) and self._store.overview:
            self.detail.show_call(selected.call, self._store.overview)

    async def _set_retention(self, days: int) -> None:
        self.status_message.set_message(None)
        store = self._store
        try:
            await store.apply_change(store.api.settings.configure, {RETENTION_DAYS_SETTING: days})
        except SearchdeckError:
            # A pending erase is reported in the window's banner until it completes.
            overview = store.overview
            if not (
                overview
                and overview.problems
                and overview.settings.get_value(RETENTION_DAYS_SETTING) == days
            ):
                raise

    def _compare(self, call: CallRecord) -> None:
        self.comparison_requested.emit(call)

    def _open_export_dialog(self) -> None:
        dialog = QFileDialog(self, _("Export…"), str(Path.home() / "searchdeck-activity.csv"))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix("csv")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.fileSelected.connect(self._start_export)
        dialog.open()

    def _start_export(self, name: str) -> None:
        self.status_message.set_message(_("Exporting…"), "muted")
        self._store.start_task(self._export(Path(name)), self.status_message.show_error, owner=self)

    async def _export(self, path: Path) -> None:
        export = self._store.api.activity.export_csv
        count = await asyncio.to_thread(export, path, self.filters.call_filter)
        message = ngettext(
            "Exported {count:,} call to {path}.", "Exported {count:,} calls to {path}.", count
        )
        self.status_message.show_success(message.format(count=count, path=path))
