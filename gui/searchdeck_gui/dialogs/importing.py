"""The dialog that previews and runs the import from older plugins."""

import asyncio

from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from searchdeck.i18n import _
from searchdeck_gui.store import AppStore
from searchdeck_gui.widgets.basic import STRETCH, Button, StatusMessage, make_column, make_row


class ImportDialog(QDialog):
    """Previews and runs the import from older plugins."""

    def __init__(self, store: AppStore, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("Import from older plugins"))
        self._store = store
        self.report = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.report.setAccessibleName(self.windowTitle())
        self.status_message = StatusMessage()
        self.import_button = Button(_("Import"), self._start_import, "primary")
        self.import_button.setDefault(True)
        buttons = make_row(STRETCH, Button(_("Close"), self.reject), self.import_button)
        layout = make_column(self.report, self.status_message, buttons)
        layout.setContentsMargins(16, 16, 16, 16)
        self.setLayout(layout)
        self.resize(720, 480)

    def present(self) -> None:
        self.status_message.set_message(None)
        self.report.setPlainText(_("Loading…"))
        self.import_button.setEnabled(False)
        self._store.start_task(self._load_preview(), self.status_message.show_error)
        self.open()

    def _start_import(self) -> None:
        self._store.start_task(self._import(), self.status_message.show_error)

    async def _load_preview(self) -> None:
        plan = await asyncio.to_thread(self._store.api.plan_import)
        self.report.setPlainText(plan.format_preview())
        self.import_button.setEnabled(not plan.is_empty)

    async def _import(self) -> None:
        api = self._store.api
        self.import_button.setEnabled(False)
        # Planned again, so that nothing set since the preview is overwritten.
        plan = await asyncio.to_thread(api.plan_import)
        notes = await (await self._store.get_calls()).apply_import(plan)
        await self._store.apply_change(api.settings.configure, {"desktop.offer_import": False})
        diagnosis = await asyncio.to_thread(api.run_checks)
        self.report.setPlainText(
            "\n\n".join(filter(None, (plan.format_removal_steps(), diagnosis.format_report())))
        )
        self.status_message.show_success(_("Imported."), notes)
