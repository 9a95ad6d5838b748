"""The Agents tab's page: the detected agents, the entry for other MCP clients, and the doctor
button.
"""

import asyncio
from functools import cached_property
from typing import override

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QWidget

from searchdeck.api import AGENT_IDS, AgentState, check_search_route
from searchdeck.i18n import _, join_names
from searchdeck_gui.store import AppStore
from searchdeck_gui.tabs.agents.agent_row import AgentRow
from searchdeck_gui.tabs.base import TabPage
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Card,
    Label,
    StatusMessage,
    make_column,
    make_row,
    make_scroll_area,
    set_tab_order,
    wrap_layout,
)

_WIDTH = 780
# An agent that exits modifies no file, so its status must be polled.
_POLL_INTERVAL_MS = 5_000


class AgentsPage(TabPage):
    """Lists the agents, and polls their status while it is visible."""

    def __init__(self, store: AppStore) -> None:
        super().__init__()
        self._store = store
        self._read_lock = asyncio.Lock()
        self._rows_layout = make_column(spacing=0)
        self.not_found = Label("", "muted", wrap=True)
        self.not_found.setContentsMargins(0, 10, 0, 0)
        self.not_found.hide()
        self.no_primary_warning = StatusMessage()
        self.copy_button = Button(_("Copy entry"), self._start_copy)
        self.copy_status = StatusMessage()
        self.doctor_button = Button(_("Run doctor"), self.doctor_requested.emit)

        shared = _(
            "Agents share your providers, keys, caps and history. No key is written to their"
            " config files."
        )
        local_card, clients_card, help_card = Card(), Card(), Card()
        local_card.set_content(
            _build_heading(_("On this computer"), shared),
            10,
            self._rows_layout,
            self.no_primary_warning,
            self.not_found,
            spacing=0,
        )
        pasting = _("Paste this entry into the client's MCP server list.")
        clients_card.set_content(
            _build_heading(_("Other MCP clients"), pasting, self.copy_button), self.copy_status
        )
        doctor = _("The doctor works even if an agent cannot start.")
        help_card.set_content(_build_heading(_("Troubleshooting"), doctor, self.doctor_button))
        cards = wrap_layout(make_column(local_card, clients_card, help_card, STRETCH, spacing=12))
        cards.setMaximumWidth(_WIDTH)
        area = make_scroll_area(cards)
        area.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.setLayout(make_column(area))

        self._timer = QTimer(
            self, interval=_POLL_INTERVAL_MS, timerType=Qt.TimerType.VeryCoarseTimer
        )
        self._timer.timeout.connect(self._schedule_refresh)
        store.changed.connect(self._schedule_refresh)

    @cached_property
    def rows(self) -> dict[str, AgentRow]:
        """The rows by agent ID.

        They are built on the first load, so that the tab opens within one frame.
        """
        rows = {id: AgentRow(self._store, id) for id in AGENT_IDS}
        for agent_row in rows.values():
            self._rows_layout.addWidget(agent_row)
        set_tab_order(self)
        return rows

    @override
    def showEvent(self, _event: QShowEvent) -> None:
        self._timer.start()
        self._schedule_refresh()

    @override
    def hideEvent(self, _event: QHideEvent) -> None:
        self._timer.stop()

    def _schedule_refresh(self) -> None:
        if self._timer.isActive():
            self._store.start_task(self._refresh())

    async def _refresh(self) -> None:
        api = self._store.api
        # In order, so that a slow reading cannot undo a newer one.
        async with self._read_lock:
            statuses = await asyncio.to_thread(api.agents.list_statuses)
        for status in statuses:
            self.rows[status.id].show_status(status, api.now())
        overview = self._store.overview
        primary_error = overview and check_search_route(statuses, overview.settings)
        self.no_primary_warning.show_warning(str(primary_error) if primary_error else None)
        absent = join_names(
            agent_status.name
            for agent_status in statuses
            if agent_status.state is AgentState.NOT_FOUND
        )
        hint = _("Not found: {agents}. An agent appears here after its first start.")
        self.not_found.set_message(absent and hint.format(agents=absent))

    def _start_copy(self) -> None:
        self._store.start_task(self._copy_entry(), on_failure=self.copy_status.show_error)

    async def _copy_entry(self) -> None:
        entry = await asyncio.to_thread(self._store.api.agents.format_generic_entry)
        QApplication.clipboard().setText(entry)
        self.copy_status.show_success(_("Copied. The entry contains no keys."))


def _build_heading(title: str, explanation: str, *buttons: Button) -> QWidget:
    text_layout = make_column(
        Label(title, scale=1.08, bold=True), Label(explanation, "muted", wrap=True), spacing=3
    )
    line = make_row(text_layout, *buttons)
    line.setStretchFactor(text_layout, 1)
    return wrap_layout(line)
