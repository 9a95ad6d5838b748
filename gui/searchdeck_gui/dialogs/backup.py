"""The dialogs that create a backup and restore one."""

import asyncio
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, override

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QFileDialog, QLineEdit, QPlainTextEdit, QWidget

from searchdeck.api import get_provider_name
from searchdeck.errors import InvalidInput, SearchdeckError
from searchdeck.i18n import _
from searchdeck_gui.store import AppStore
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Label,
    LayoutItem,
    StatusMessage,
    make_column,
    make_row,
    set_tab_order,
)

if TYPE_CHECKING:
    from searchdeck.api import RestorePlan

_DEFAULT_FILE_NAME = "searchdeck-backup.json"


def _create_passphrase_field(label: str) -> QLineEdit:
    field = QLineEdit(placeholderText=label, echoMode=QLineEdit.EchoMode.Password)
    field.setAccessibleName(label)
    return field


class BackupFileDialog(QDialog):
    """Base class of the dialogs that have a file path, a passphrase and one primary action."""

    def __init__(self, title: str, store: AppStore, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self._store = store
        self._is_busy = False
        self.path_field = QLineEdit(placeholderText=_DEFAULT_FILE_NAME)
        self.path_field.setAccessibleName(_("Backup file"))
        self.browse_button = Button(_("Browse…"), self._browse)
        self.passphrase_field = _create_passphrase_field(_("Passphrase"))
        self.status_message = StatusMessage()
        self.close_button = Button(_("Cancel"), self.reject)
        self.primary_button = Button("", lambda: self._start_task(self._submit), "primary")
        self.primary_button.setDefault(True)

    @override
    def done(self, result: int) -> None:
        # A running write cannot be canceled, and its outcome must be shown.
        if not self._is_busy:
            super().done(result)
            self.deleteLater()
            # A restored language is applied once this dialog has closed.
            self._store.schedule_reload()

    def _set_content(self, *layout_items: LayoutItem) -> None:
        layout = make_column(
            make_row(Label(_("Backup file")), self.path_field, self.browse_button),
            *layout_items,
            make_row(STRETCH, self.close_button, self.primary_button),
            spacing=10,
        )
        layout.setContentsMargins(16, 16, 16, 16)
        self.setLayout(layout)
        set_tab_order(self)

    def _get_path(self) -> Path:
        if not (text := self.path_field.text().strip()):
            raise InvalidInput(_("No file is selected."), _("Choose a backup file."))
        # A window that was started from a menu has no meaningful working directory.
        return Path.home() / text.removeprefix("~/")

    def _browse(self) -> None:
        dialog = QFileDialog(self, self.windowTitle(), self.path_field.text() or str(Path.home()))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.fileSelected.connect(self.path_field.setText)
        self._configure_file_dialog(dialog)
        dialog.open()

    def _start_task(self, action: Callable[[], Coroutine[Any, Any, None]]) -> None:
        async def run_action() -> None:
            try:
                await action()
            finally:
                self._is_busy = False

        if not self._is_busy:
            self._is_busy = True
            self.status_message.set_message(_("Working…"), "muted")
            self._store.start_task(run_action(), self.status_message.show_error, owner=self)

    def _configure_file_dialog(self, dialog: QFileDialog) -> None:
        raise NotImplementedError

    async def _submit(self) -> None:
        raise NotImplementedError


class BackupDialog(BackupFileDialog):
    """Writes a backup. It includes keys only on request, under a passphrase."""

    def __init__(self, store: AppStore, parent: QWidget) -> None:
        super().__init__(_("Create backup"), store, parent)
        self.path_field.setText(str(Path.home() / _DEFAULT_FILE_NAME))
        self.primary_button.setText(_("Create backup"))
        self.keys_checkbox = QCheckBox(_("Include saved keys, encrypted with a passphrase"))
        self.repeat_field = _create_passphrase_field(_("Repeat passphrase"))
        contents = _(
            "A backup contains your routes, options, caps and budgets. It omits this computer's"
            " paths, agent connections and history. A lost passphrase cannot be recovered."
        )
        self._set_content(
            self.keys_checkbox,
            make_row(self.passphrase_field, self.repeat_field),
            Label(contents, "muted", scale=0.92, wrap=True),
            self.status_message,
            STRETCH,
        )
        for field in (self.passphrase_field, self.repeat_field):
            field.setEnabled(False)
            self.keys_checkbox.toggled.connect(field.setEnabled)
        self.resize(620, 290)

    @override
    def _configure_file_dialog(self, dialog: QFileDialog) -> None:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix("json")

    @override
    async def _submit(self) -> None:
        path, api = self._get_path(), self._store.api
        passphrase = self.passphrase_field.text() if self.keys_checkbox.isChecked() else None
        if passphrase is not None and passphrase != self.repeat_field.text():
            raise InvalidInput(_("The passphrases do not match."), _("Enter them again."))
        summary = await asyncio.to_thread(lambda: api.backups.create(path, passphrase))
        self.status_message.show_success(summary)
        self.close_button.setText(_("Close"))


class RestoreDialog(BackupFileDialog):
    """Previews a backup, restores it, and then offers to connect the installed agents."""

    def __init__(self, store: AppStore, parent: QWidget) -> None:
        super().__init__(_("Restore backup"), store, parent)
        self._plan: RestorePlan | None = None
        self._is_restored = False
        self.preview = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.preview.setAccessibleName(_("Preview"))
        self.preview.setPlaceholderText(_("Choose a backup file to preview its changes."))
        self.checkboxes: dict[str, QCheckBox] = {}
        """The conflicts by provider id, or after the restore the agents by id."""
        self._choices = make_column()
        self._set_content(self.passphrase_field, self.preview, self.status_message, self._choices)
        self.path_field.textChanged.connect(self._reset)
        self._reset()
        self.resize(680, 500)

    @override
    def _configure_file_dialog(self, dialog: QFileDialog) -> None:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.fileSelected.connect(lambda: self._start_task(self._load_plan))

    @override
    async def _submit(self) -> None:
        if self._is_restored:
            await self._connect_agents()
        elif self._plan:
            await self._restore(self._plan)
        else:
            await self._load_plan()

    def _reset(self) -> None:
        self.passphrase_field.clear()
        self.passphrase_field.hide()
        self.status_message.set_message(None)
        self._discard_plan()

    def _discard_plan(self) -> None:
        self._plan = None
        self.preview.clear()
        self._show_choices({})
        self.primary_button.setText(_("Preview"))

    def _show_choices(self, labels_by_id: dict[str, str]) -> None:
        for checkbox in self.checkboxes.values():
            checkbox.hide()
            checkbox.deleteLater()
        self.checkboxes = {id: QCheckBox(label) for id, label in labels_by_id.items()}
        for checkbox in self.checkboxes.values():
            self._choices.addWidget(checkbox)
        set_tab_order(self)

    def _get_checked_ids(self) -> list[str]:
        return [id for id, checkbox in self.checkboxes.items() if checkbox.isChecked()]

    async def _load_plan(self) -> None:
        path, api, passphrase = self._get_path(), self._store.api, self.passphrase_field.text()
        if await asyncio.to_thread(lambda: api.backups.needs_passphrase(path)) and not passphrase:
            self.passphrase_field.show()
            self.passphrase_field.setFocus()
            self.status_message.set_message(_("This backup is encrypted. Enter its passphrase."))
            return
        plan = await asyncio.to_thread(api.backups.plan_restore, path, passphrase)
        if path != self._get_path():
            return
        self._plan = plan
        label = _("Use the backup's base URL for {provider}, and send it this computer's key")
        self._show_choices(
            {id: label.format(provider=get_provider_name(id)) for id in plan.conflicts}
        )
        for checkbox in self.checkboxes.values():
            checkbox.toggled.connect(self._show_preview)
        self._show_preview()
        self.status_message.set_message(_("Nothing has changed yet."), "muted")
        self.primary_button.setText(_("Restore"))

    def _show_preview(self) -> None:
        if self._plan:
            resolved_plan = self._plan.resolve_conflicts(self._get_checked_ids())
            self.preview.setPlainText(resolved_plan.format_preview())

    async def _restore(self, plan: RestorePlan) -> None:
        api = self._store.api
        try:
            warnings = await self._store.apply_change(
                api.backups.restore, plan, self._get_checked_ids()
            )
        except SearchdeckError:
            self._discard_plan()
            raise
        self._is_restored = True
        self._show_choices({})
        self.passphrase_field.hide()
        for widget in (self.path_field, self.browse_button):
            widget.setEnabled(False)
        self.close_button.setText(_("Close"))
        self.primary_button.hide()
        self.status_message.show_success(_("Backup restored."), warnings)
        await self._offer_connections()

    async def _offer_connections(self) -> None:
        api = self._store.api
        agents = await asyncio.to_thread(api.backups.list_connectable_agents)
        self._show_choices(
            {agent.id: _("Connect {agent}").format(agent=agent.name) for agent in agents}
        )
        for index, agent in enumerate(agents):
            # One click should not edit the files of several programs.
            self.checkboxes[agent.id].setChecked(index == 0)
            change = await asyncio.to_thread(api.agents.preview_change, agent.id)
            if change.notes:
                self.preview.appendPlainText(f"\n{' '.join(change.notes)}")
        self.primary_button.setText(_("Connect"))
        self.primary_button.setVisible(bool(agents))

    async def _connect_agents(self) -> None:
        agents, agent_ids = self._store.api.agents, self._get_checked_ids()
        if not agent_ids:
            raise InvalidInput(_("No agent is selected."), _("Select one, or close this dialog."))
        for id in agent_ids:
            await self._store.apply_change(agents.connect, id)
            self.checkboxes.pop(id).hide()
        self.primary_button.setVisible(bool(self.checkboxes))
        hints = [agents.get_integration(id).format_start_hint() for id in agent_ids]
        self.status_message.show_success(" ".join([_("Connected."), *hints]))
