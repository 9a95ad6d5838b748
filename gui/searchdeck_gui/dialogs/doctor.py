"""The doctor dialog, which lists each finding with the button that fixes it."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from searchdeck.api import DSH_ID, Remedy
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck_gui.store import AppStore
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
from searchdeck_gui.widgets.confirmation import show_confirmation
from searchdeck_gui.widgets.paragraph import Paragraph

if TYPE_CHECKING:
    from searchdeck.api import Diagnosis, Finding


class DoctorDialog(QDialog):
    """Lists the findings. A repair is previewed first, and a remedy is passed to the window."""

    remedy_requested = Signal(Remedy, Kind)
    setting_requested = Signal(str)
    """Carries the dotted name of the setting to focus."""

    def __init__(self, store: AppStore, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("Doctor"))
        self._store = store
        self._report_text = ""
        self.summary = Label(scale=1.08, bold=True)
        self._scroll_area = make_scroll_area(QWidget())
        self._scroll_area.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._scroll_area.setAccessibleName(_("Findings"))
        self.status_message = StatusMessage()
        self.copy_button = Button(_("Copy report"), self._copy_report)
        self.check_button = Button(_("Check again"), self._start_checks)
        self.check_button.setDefault(True)
        close_button = Button(_("Close"), self.reject)
        buttons = make_row(self.copy_button, STRETCH, close_button, self.check_button)
        layout = make_column(self.summary, self._scroll_area, self.status_message, buttons)
        layout.setContentsMargins(16, 16, 16, 16)
        self.setLayout(layout)
        self.resize(720, 480)

    def present(self) -> None:
        self._start_checks()
        self.open()

    def _start_checks(self) -> None:
        self.status_message.set_message(None)
        self.summary.setText(_("Loading…"))
        self._scroll_area.setFocus()
        self._scroll_area.setWidget(QWidget())
        self.copy_button.setEnabled(False)
        self._store.start_task(self._run_checks(), self.status_message.show_error)

    async def _run_checks(self) -> None:
        diagnosis = await asyncio.to_thread(self._store.api.run_checks)
        self._report_text = diagnosis.format_report()
        findings = sorted(diagnosis.findings, key=lambda finding: not finding.is_fault)
        fault_count = sum(finding.is_fault for finding in findings)
        counts = _("Errors: {errors} · Warnings: {warnings}").format(
            errors=fault_count, warnings=len(findings) - fault_count
        )
        self.summary.setText(counts if findings else _("No problems found."))
        cards = [self._build_card(diagnosis, finding) for finding in findings]
        profiles = [Paragraph(line, "muted", scale=0.92) for line in diagnosis.format_profiles()]
        self._scroll_area.setFocus()
        self._scroll_area.setWidget(wrap_layout(make_column(*cards, *profiles, STRETCH)))
        self._scroll_area.setAccessibleDescription(self._report_text)
        self.copy_button.setEnabled(True)
        set_tab_order(self)

    def _build_card(self, diagnosis: Diagnosis, finding: Finding) -> Card:
        mark = (
            Label("✕", "bad", bold=True) if finding.is_fault else Label("!", "warning", bold=True)
        )
        mark.setAlignment(Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignHCenter)
        mark.setFixedWidth(self.fontMetrics().height())
        texts = make_column(Paragraph(finding.problem), spacing=3)
        if finding.next_step and not finding.can_fix:
            texts.addWidget(Paragraph(finding.next_step, "muted"))
        row = make_row(mark, texts, spacing=10)
        row.setStretchFactor(texts, 1)
        if button := self._build_button(diagnosis, finding):
            button.setAccessibleDescription(finding.problem)
            row.addWidget(button)
        card = Card()
        card.set_content(row)
        return card

    def _build_button(self, diagnosis: Diagnosis, finding: Finding) -> Button | None:
        if finding.can_fix:
            confirm = partial(self._confirm_repair, replace(diagnosis, findings=[finding]))
            return Button(_("Fix…"), confirm, "primary")
        if agent_id := finding.connect_agent_id:
            return Button(_("Connect"), partial(self._start_connect, agent_id))
        if remedy := finding.remedy:
            return Button(remedy.label, partial(self._request_remedy, remedy, finding.kind))
        if setting := finding.setting:
            return Button(_("Open settings"), partial(self._request_setting, setting))
        return None

    def _request_remedy(self, remedy: Remedy, kind: Kind) -> None:
        self.accept()
        self.remedy_requested.emit(remedy, kind)

    def _request_setting(self, name: str) -> None:
        self.accept()
        self.setting_requested.emit(name)

    def _copy_report(self) -> None:
        QApplication.clipboard().setText(self._report_text)
        self.status_message.show_success(
            _("Copied. The report contains no keys and is safe to share.")
        )

    def _start_connect(self, agent_id: str) -> None:
        self._store.start_task(self._connect_agent(agent_id), self.status_message.show_error)

    async def _connect_agent(self, agent_id: str) -> None:
        agents = self._store.api.agents
        await self._store.apply_change(agents.connect, agent_id)
        await self._run_checks()
        self.status_message.show_success(agents.get_integration(agent_id).format_start_hint())

    def _confirm_repair(self, diagnosis: Diagnosis) -> None:
        def start_repair() -> None:
            self._store.start_task(self._apply_repair(diagnosis), self.status_message.show_error)

        question = _("Apply these changes? Each file is backed up first.")
        question += f"\n\n{diagnosis.format_changes()}"
        show_confirmation(
            self, question, {_("Fix"): start_repair}, _("Cancel"), is_destructive=False
        )

    async def _apply_repair(self, diagnosis: Diagnosis) -> None:
        api = self._store.api
        await self._store.apply_change(api.apply_repairs, diagnosis)
        await self._run_checks()
        agent_id = next(iter(diagnosis.agents_to_reconnect), DSH_ID)
        status = await asyncio.to_thread(api.agents.get_status, agent_id)
        self.status_message.show_success(_("Fixed. Restart {agent}.").format(agent=status.name))
