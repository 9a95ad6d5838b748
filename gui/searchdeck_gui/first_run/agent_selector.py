"""Selects the agents that the first run connects: DSH, or else the other agents that the user
checks.
"""

import asyncio

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from searchdeck.api import DSH_ID, AgentStatus
from searchdeck.i18n import _, join_sentences
from searchdeck_gui.store import AppStore
from searchdeck_gui.widgets.basic import STRETCH, Label, make_column, make_row, set_tab_order


class AgentSelector(QWidget):
    """A checkbox for each detected agent. It is hidden when DSH is installed."""

    changed = Signal()

    def __init__(self, store: AppStore) -> None:
        super().__init__()
        self.checkboxes: dict[str, QCheckBox] = {}
        self.is_loaded = False
        self._store = store
        self._has_dsh: bool | None = None
        self._notes: dict[str, tuple[str, ...]] = {}
        self.notes = Label("", "muted", scale=0.9, wrap=True)
        self.notes.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._row = make_row(STRETCH, STRETCH, spacing=18)
        self.setLayout(make_column(self._row, self.notes, spacing=6))
        self.hide()

    @property
    def selected_ids(self) -> list[str]:
        if self._has_dsh:
            return [DSH_ID]
        return [id for id, box in self.checkboxes.items() if box.isChecked()]

    def format_summary(self) -> str:
        if self._has_dsh:
            return _(
                "DeepSeek Harness was found. Each option tests, saves and connects in one step."
            )
        if not self.is_loaded:
            return _("Detecting agents…")
        if self.checkboxes:
            return _("Each option tests, saves and connects the selected agents in one step.")
        return _("No agent was found. Each option tests and saves; you can connect an agent later.")

    def refresh(self, *, has_dsh: bool) -> None:
        if has_dsh != self._has_dsh:
            self._has_dsh = self.is_loaded = has_dsh
            if not has_dsh:
                self._store.start_task(self._load_agents(), owner=self)
        self.setVisible(bool(self.checkboxes) and not has_dsh)

    async def _load_agents(self) -> None:
        try:
            detected_agents = await asyncio.to_thread(self._read_agents)
            for agent in (status for status in detected_agents if status.id not in self.checkboxes):
                self._add_checkbox(agent)
        finally:
            self.is_loaded = True
        self._show_notes()
        self.changed.emit()
        set_tab_order(self.window())

    def _read_agents(self) -> list[AgentStatus]:
        api = self._store.api
        detected_agents = api.first_run.list_other_agents()
        self._notes = {
            status.id: api.agents.preview_change(status.id).notes for status in detected_agents
        }
        return detected_agents

    def _add_checkbox(self, agent: AgentStatus) -> None:
        box = QCheckBox(agent.name)
        # One click should not edit the files of several programs.
        box.setChecked(not self.checkboxes)
        box.setAccessibleDescription(agent.detail)
        box.setToolTip(agent.detail)
        box.toggled.connect(self._show_notes)
        self.checkboxes[agent.id] = box
        self._row.insertWidget(len(self.checkboxes), box)

    def _show_notes(self) -> None:
        self.notes.set_message(
            join_sentences(note for id in self.selected_ids for note in self._notes.get(id, ()))
        )
