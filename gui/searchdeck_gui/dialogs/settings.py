"""The Settings dialog: settings that belong to no provider, Disconnect and Remove everything."""

import asyncio
from collections.abc import Callable
from functools import partial
from itertools import chain

from msgspec.structs import replace
from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QStackedWidget, QWidget

from searchdeck.api import (
    PROXY_SETTING,
    DshState,
    Overview,
    Settings,
    Value,
    is_vision_enabled,
    launcher,
    list_budget_coverage_warnings,
    money_formatting,
)
from searchdeck.i18n import _, join_sentences
from searchdeck_gui.dialogs.backup import BackupDialog, RestoreDialog
from searchdeck_gui.dialogs.network import NetworkPage
from searchdeck_gui.store import AppStore
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Card,
    Label,
    LayoutItem,
    SegmentedControl,
    StatusMessage,
    make_column,
    make_row,
    make_scroll_area,
    set_tab_order,
)
from searchdeck_gui.widgets.confirmation import show_confirmation
from searchdeck_gui.widgets.editors import EditorGroup, format_conflict_notice

_BUDGET_PREFIX = "spending."
_GENERAL = ("desktop.language", "desktop.theme", "desktop.notifications")
_DSH = ("dsh.", "vision")
_DSH_PAGE_INDEX = 1
_SPENDING = (_BUDGET_PREFIX,)
_NETWORK = ("network.",)
_ADVANCED = ("results.snippet_length", "history.", "keys.", "budget.", "cache.")
_PAGE_PREFIXES = (_GENERAL, _DSH, _SPENDING, _NETWORK, _ADVANCED)


class SettingsDialog(QDialog):
    """Edits the general, DSH, spending, network and advanced settings."""

    doctor_requested = Signal()
    import_requested = Signal()

    def __init__(self, store: AppStore, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("Settings"))
        self._store = store
        self._is_saving = False
        self._saved_proxy = store.overview.settings.network.proxy if store.overview else None
        prefixes = tuple(chain.from_iterable(_PAGE_PREFIXES))
        fields = {
            name: f
            for name, f in store.api.settings.schema.fields.items()
            if name.startswith(prefixes) and name != PROXY_SETTING
        }
        self.editors = EditorGroup(fields, self)
        self.budget_notes = BudgetNotes(self.editors)
        self.network_page = NetworkPage(store)
        self.entries = {
            launcher.MENU: QCheckBox(_("Show in the applications menu")),
            launcher.LOGIN: QCheckBox(_("Start in the tray at login (required for notifications)")),
        }
        for entry, box in self.entries.items():
            box.setEnabled(not entry.is_packaged())
        self.status_message = StatusMessage()
        self.dsh_state = Label(bold=True, wrap=True)
        self.connection_button = Button("", self._connect_or_disconnect)
        self.doctor_button = Button(_("Doctor"), self.doctor_requested.emit)
        self.import_button = Button(_("Import…"), self.import_requested.emit)
        self.backup_button = Button(_("Create backup…"), lambda: BackupDialog(store, self).open())
        self.restore_button = Button(_("Restore backup…"), self._open_restore_dialog)
        self.remove_button = Button(_("Remove everything…"), self._confirm_removal)
        self.save_button = Button(_("Save"), self._start_save, "primary")
        self.save_button.setDefault(True)

        dsh_actions = make_row(
            self.connection_button, self.doctor_button, self.import_button, STRETCH
        )
        backup_actions = make_row(self.backup_button, self.restore_button, STRETCH)
        self._pages = QStackedWidget()
        self._areas = [make_scroll_area(QWidget()) for _page in _PAGE_PREFIXES]
        self._unbuilt_pages: dict[int, tuple[tuple[str, ...], list[LayoutItem]]] = {
            0: (_GENERAL, [*self.entries.values(), 8, backup_actions, self.remove_button]),
            1: (_DSH, [8, self.dsh_state, dsh_actions]),
            2: (_SPENDING, [self.budget_notes]),
            3: (_NETWORK, []),
            4: (_ADVANCED, []),
        }
        for area in self._areas:
            self._pages.addWidget(area)
        titles = [_("General"), "DeepSeek Harness", _("Spending"), _("Network"), _("Advanced")]
        self.tabs = SegmentedControl(titles, self._show_page)
        buttons = make_row(STRETCH, Button(_("Cancel"), self.reject), self.save_button)
        layout = make_column(self.tabs, self._pages, self.status_message, buttons, spacing=12)
        layout.setContentsMargins(16, 16, 16, 16)
        self.setLayout(layout)
        self.resize(760, 600)
        self._show_page(0)
        store.changed.connect(self._refresh)

    def present(self, setting: str | None = None) -> None:
        self.editors.revert()
        self.network_page.revert()
        self._refresh()
        for entry, box in self.entries.items():
            box.setChecked(entry.is_installed())
        self.status_message.set_message(None)
        self.open()
        if setting:
            self._focus_setting(setting)

    def _focus_setting(self, setting: str) -> None:
        pages = enumerate(_PAGE_PREFIXES)
        index = next(index for index, names in pages if setting.startswith(names))
        self.tabs.buttons[index].click()
        field = (
            self.network_page if setting == PROXY_SETTING else self.editors.by_name[setting].widget
        )
        field.setFocus()
        QTimer.singleShot(0, self, lambda: self._areas[index].ensureWidgetVisible(field))

    @property
    def is_edited(self) -> bool:
        toggled = (box.isChecked() != entry.is_installed() for entry, box in self.entries.items())
        return (
            self.isVisible()
            and not self._is_saving
            and any((self.editors.get_changes(), self.network_page.is_edited, *toggled))
        )

    def _show_page(self, index: int) -> None:
        """Show page `index`, building it on first use.

        Styling all pages at once causes a visible delay.
        """
        if index in self._unbuilt_pages:
            names, extra_items = self._unbuilt_pages.pop(index)
            page_fields = [
                e.field for name, e in self.editors.by_name.items() if name.startswith(names)
            ]
            self._areas[index].setWidget(card := Card())
            leading_items: list[LayoutItem] = [self.network_page, 8] if names is _NETWORK else []
            form = self.editors.build_form(page_fields.__contains__)
            card.set_content(*leading_items, form, *extra_items, STRETCH, spacing=12)
            set_tab_order(self)
        self._pages.setCurrentIndex(index)

    @property
    def _is_connected(self) -> bool:
        overview = self._store.overview
        return overview is not None and overview.dsh.state not in {
            DshState.NOT_FOUND,
            DshState.NOT_CONNECTED,
        }

    def _refresh(self) -> None:
        if overview := self._store.overview:
            if conflicts := self.editors.sync_saved_values(
                partial(_get_effective_value, overview.settings)
            ):
                self.status_message.show_warning(format_conflict_notice(conflicts))
            self._sync_proxy(overview.settings.network.proxy)
            self.budget_notes.show_overview(overview)
            # A wrong `dsh.home` hides DSH, so the page that corrects it stays.
            has_dsh_page = overview.has_dsh or bool(overview.settings.dsh.home)
            self.tabs.buttons[_DSH_PAGE_INDEX].setVisible(has_dsh_page)
            if not has_dsh_page and self._pages.currentIndex() == _DSH_PAGE_INDEX:
                self.tabs.buttons[0].click()
            self.dsh_state.setText(overview.dsh.headline)
            self.connection_button.setText(_("Disconnect") if self._is_connected else _("Connect"))

    def _open_restore_dialog(self) -> None:
        RestoreDialog(self._store, self).open()

    def _sync_proxy(self, proxy: str) -> None:
        """Show the saved `proxy`. If it is new, clear the window's errors from the previous one."""
        self.network_page.sync_saved_value(proxy)
        if proxy != self._saved_proxy and (window := self.parentWidget()):
            for message in window.findChildren(StatusMessage):
                if message.has_network_failure:
                    message.set_message(None)
        self._saved_proxy = proxy

    def _connect_or_disconnect(self) -> None:
        self.status_message.set_message(None)
        self._store.start_task(self._toggle_connection(), on_failure=self.status_message.show_error)

    async def _toggle_connection(self) -> None:
        agents = self._store.api.agents
        if not self._is_connected:
            await self._store.apply_change(agents.connect)
        elif warnings := await self._store.apply_change(agents.disconnect):
            self.status_message.show_warning(join_sentences(warnings))

    def _start_save(self) -> None:
        self._store.start_task(self._save(), on_failure=self.status_message.show_save_error)

    async def _save(self) -> None:
        self.editors.require_valid()
        changes = self.editors.get_changes() | self.network_page.get_changes()
        self._is_saving = True
        try:
            for entry, box in self.entries.items():
                action: Callable[[], object] = entry.install if box.isChecked() else entry.remove
                await asyncio.to_thread(action)
            await self._store.apply_change(self._store.api.settings.configure, changes)
        finally:
            self._is_saving = False
        self.accept()

    def _confirm_removal(self) -> None:
        def remove(delete_data: bool) -> None:
            self._store.start_task(
                self._remove(delete_data), on_failure=self.status_message.show_error
            )

        question = _(
            "This disconnects all agents, removes the menu entry, disables start at login and"
            " quits. Also delete your keys, settings and history?"
        )
        actions = {_("Keep data"): lambda: remove(False), _("Delete data"): lambda: remove(True)}
        show_confirmation(self, question, actions, _("Cancel"))

    async def _remove(self, delete_data: bool) -> None:
        # A reload would recreate the deleted files.
        async with self._store.suspend_updates():
            remove = partial(self._store.api.remove_everything, delete_data=delete_data)
            if warnings := await asyncio.to_thread(remove):
                self.status_message.show_warning(join_sentences(warnings))
            else:
                self._store.finish()


def _get_effective_value(settings: Settings, name: str) -> Value:
    return is_vision_enabled(settings) if name == "vision" else settings.get_value(name)


class BudgetNotes(QWidget):
    """Shows this month's spending and what the edited budgets would not cover."""

    def __init__(self, editors: EditorGroup) -> None:
        super().__init__()
        self._editors = editors
        self._overview: Overview | None = None
        self.spent = Label(wrap=True)
        self.uncovered = Label(wrap=True)
        self.setLayout(make_column(self.spent, self.uncovered))
        editors.edited.connect(self._update_labels)

    def show_overview(self, overview: Overview) -> None:
        self._overview = overview
        self._update_labels()

    def _update_labels(self) -> None:
        if (overview := self._overview) is None:
            return
        edited_budgets = {
            name.removeprefix(_BUDGET_PREFIX): value
            for name, value in self._editors.get_changes().items()
            if name.startswith(_BUDGET_PREFIX) and isinstance(value, int | float)
        }
        settings = replace(
            overview.settings, spending=replace(overview.settings.spending, **edited_budgets)
        )
        self.spent.set_message(
            money_formatting.format_month_spending(overview.spending.total)
            if overview.spending
            else None
        )
        self.uncovered.set_message("\n".join(list_budget_coverage_warnings(settings)), "warning")
