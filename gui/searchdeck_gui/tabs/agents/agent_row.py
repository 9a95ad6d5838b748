"""One agent: its state, its switches, and the buttons that connect, test and disconnect it."""

import asyncio
from collections.abc import Callable, Coroutine
from datetime import datetime
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from searchdeck.api import AgentChange, AgentState, AgentStatus, Switch
from searchdeck.i18n import _, join_sentences
from searchdeck_gui.store import AppStore
from searchdeck_gui.tabs.agents.switch_row import SwitchRow
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Divider,
    Label,
    StatusMessage,
    Tone,
    make_column,
    make_row,
)
from searchdeck_gui.widgets.indicators import Badge

_BUTTON_WIDTH = 104
_TONES: dict[AgentState, Tone] = {
    AgentState.WAITING: "warning",
    AgentState.CONNECTED: "good",
    AgentState.RUNNING: "good",
    AgentState.BROKEN: "warning",
}


class AgentRow(QWidget):
    """One agent's status and buttons. It is hidden until the agent is detected."""

    def __init__(self, store: AppStore, agent_id: str) -> None:
        super().__init__()
        self._store = store
        self._agents = store.api.agents
        self._id = agent_id
        self._displayed_status: tuple[AgentStatus, str] | None = None
        self.name = Label(bold=True)
        self.summary = Label("", "muted", scale=0.95, wrap=True)
        self.state = Badge()
        self.change_button = Button(
            _("Preview changes"), lambda: self._start_task(self._show_change_preview({})), "link"
        )
        self.connect_button = Button(_("Connect"), self._start_connect, "primary")
        self.disconnect_button = Button(
            _("Disconnect"), lambda: self._start_task(self._disconnect())
        )
        self.test_button = Button(_("Test"), lambda: self._start_task(self._test_entry()))
        self.switches = SwitchRow(lambda changes: self._start_task(self._change_switches(changes)))
        self.status_message = StatusMessage()
        buttons = (self.connect_button, self.disconnect_button)
        for button in buttons:
            button.setMinimumWidth(_BUTTON_WIDTH)
        text_layout = make_column(self.name, self.summary, spacing=2)
        line = make_row(
            text_layout, self.change_button, self.state, self.test_button, *buttons, spacing=10
        )
        line.setStretchFactor(text_layout, 1)
        body = make_column(line, self.switches, self.status_message, spacing=6)
        body.setContentsMargins(0, 13, 0, 13)
        self.setLayout(make_column(Divider(), body, spacing=0))
        self.hide()

    def show_status(self, status: AgentStatus, now: datetime) -> None:
        summary = status.format_summary(now)
        if (status, summary) == self._displayed_status:
            return
        self._displayed_status = status, summary
        is_found = status.state is AgentState.FOUND
        self.name.setText(status.name)
        self.summary.set_message(summary)
        self.state.set_message(None if is_found else status.label, _TONES.get(status.state))
        self.change_button.setVisible(is_found)
        self.connect_button.setText(_("Connect") if is_found else _("Reconnect"))
        self.connect_button.setVisible(is_found or status.needs_reconnect)
        self.disconnect_button.setVisible(status.has_entry)
        self.test_button.setVisible(status.has_entry)
        self.switches.show_status(status)
        for button in self.findChildren(Button, options=Qt.FindChildOption.FindDirectChildrenOnly):
            button.setAccessibleDescription(status.name)
        self.setVisible(status.state is not AgentState.NOT_FOUND)

    def _start_task(self, coroutine: Coroutine[Any, Any, None]) -> None:
        self.status_message.set_message(None)
        self._store.start_task(coroutine, on_failure=self.status_message.show_error)

    def _start_connect(self) -> None:
        is_broken = self._displayed_status and self._displayed_status[0].needs_reconnect
        self._start_task(self._reconnect() if is_broken else self._connect({}))

    async def _change_switches(self, changes: dict[Switch, bool]) -> None:
        """Preview `changes` if they override a setting. Turning a switch off only restores one."""
        if any(changes.values()):
            await self._show_change_preview(changes)
        else:
            await self._connect(changes)

    async def _show_change_preview(self, changes: dict[Switch, bool]) -> None:
        change = await asyncio.to_thread(self._agents.preview_change, self._id, changes)
        dialog = ConfigPreviewDialog(
            self.name.text(), change, lambda: self._start_task(self._connect(changes)), self
        )
        if self._displayed_status and self._displayed_status[0].has_entry:
            dialog.connect_button.setText(_("Apply"))
        dialog.open()

    async def _connect(self, changes: dict[Switch, bool]) -> None:
        await self._store.apply_change(self._agents.connect, self._id, changes)
        change = await asyncio.to_thread(self._agents.preview_change, self._id)
        restart_hint = _("Restart the agent to apply the change.")
        self.status_message.show_warning(restart_hint if changes else join_sentences(change.notes))

    async def _reconnect(self) -> None:
        await self._store.apply_change(self._agents.reconnect, self._id)

    async def _test_entry(self) -> None:
        self.status_message.set_message(_("Starting the entry's command…"), "muted")
        # The button stays enabled: disabling it would move the focus to Disconnect.
        result = await asyncio.to_thread(self._agents.test_entry, self._id)
        if result.problems:
            self.status_message.show_warning(result.format_text())
        else:
            self.status_message.show_success(result.format_text())

    async def _disconnect(self) -> None:
        was_running = (
            self._displayed_status and self._displayed_status[0].state is AgentState.RUNNING
        )
        warnings = await self._store.apply_change(self._agents.disconnect, self._id)
        if was_running and self._agents.get_integration(self._id).keeps_tools_until_restart:
            warnings.append(_("The tools remain available until you restart the agent."))
        self.status_message.show_warning(join_sentences(warnings))


class ConfigPreviewDialog(QDialog):
    """Shows the entry and the overrides that Connect would write into an agent's files."""

    def __init__(
        self, name: str, change: AgentChange, on_connect: Callable[[], object], parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(_("Connect {agent}").format(agent=name))
        description = _("This entry will be added to {path}. Your other settings are not changed.")
        if change.edits:
            description = _(
                "Disconnect restores these settings. The entry will be added to {path}."
            )
        self.entry = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.entry.setPlainText("\n\n".join(filter(None, (change.format_edits(), change.entry))))
        self.entry.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.entry.setAccessibleName(_("Config entry"))
        self.connect_button = Button(_("Connect"), self.accept, "primary")
        self.connect_button.setDefault(True)
        self.accepted.connect(on_connect)
        layout = make_column(
            Label(description.format(path=change.file), wrap=True),
            self.entry,
            *(Label(note, "warning", wrap=True) for note in change.notes),
            make_row(STRETCH, Button(_("Cancel"), self.reject), self.connect_button),
            spacing=12,
        )
        layout.setContentsMargins(16, 16, 16, 16)
        self.setLayout(layout)
        self.resize(760, 440)
