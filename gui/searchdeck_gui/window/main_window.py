"""The main window: its header, banners and tabs, and navigation between them."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, cast, override

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from searchdeck.api import CallRecord, Remedy
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck_gui.store import AppStore
from searchdeck_gui.tabs.base import TabPage
from searchdeck_gui.tabs.providers.page import ProvidersPage
from searchdeck_gui.widgets.basic import Button, make_column, set_tab_order, wrap_layout
from searchdeck_gui.widgets.confirmation import show_confirmation
from searchdeck_gui.window import shortcuts
from searchdeck_gui.window.banners import (
    Banner,
    DirectBanner,
    ImportBanner,
    LauncherBanner,
    SettingsResetBanner,
)
from searchdeck_gui.window.error_banner import ErrorBanner
from searchdeck_gui.window.header import Header
from searchdeck_gui.window.remedies import RemedyHandler
from searchdeck_gui.window.tab_bar import PageStack, TabBar

if TYPE_CHECKING:
    from searchdeck_gui.dialogs.about import AboutDialog
    from searchdeck_gui.dialogs.doctor import DoctorDialog
    from searchdeck_gui.dialogs.importing import ImportDialog
    from searchdeck_gui.dialogs.settings import SettingsDialog
    from searchdeck_gui.first_run.page import FirstRunPage
    from searchdeck_gui.tabs.compare.page import ComparePage

_DEFAULT_SIZE = QSize(1100, 740)
# Widgets that the next click may need are built after this delay, so that neither launch nor the
# click waits.
_PRELOAD_DELAY_MS = 700
_DIRECT_CHILDREN = Qt.FindChildOption.FindDirectChildrenOnly


class MainWindow(QWidget):
    """The top-level window. It owns the pages and the dialogs."""

    closed = Signal()
    quit_requested = Signal()

    def __init__(self, store: AppStore) -> None:
        super().__init__()
        self.setWindowTitle("Searchdeck")
        self._store = store
        self._remedy_handler = RemedyHandler(store, self._show_provider, self)
        self.tab_bar = TabBar()
        self.overlay_page: QWidget | None = None
        self.header = Header(store)
        self.error_banner = ErrorBanner(store)
        self.problems_banner = Banner("bad", Button(_("Doctor"), self._show_doctor, "link"))
        self.notice_banner = Banner(
            "plain", Button(_("Dismiss"), lambda: self.notice_banner.set_message(None), "link")
        )
        self.settings_reset_banner = SettingsResetBanner(store)
        self.launcher_banner = LauncherBanner(store)
        self.direct_banner = DirectBanner(store)
        self.import_banner = ImportBanner(store, lambda: self.import_dialog.present())
        self._pages = PageStack(self._create_page)
        self._setup_banners = wrap_layout(
            make_column(self.import_banner, self.launcher_banner, self.direct_banner, spacing=12)
        )
        self._content = make_column(
            self.error_banner,
            self.problems_banner,
            self.notice_banner,
            self.settings_reset_banner,
            self._setup_banners,
            self._pages,
            spacing=12,
        )
        self._content.setStretchFactor(self._pages, 1)
        # Without a page, banners would share its height.
        self._content.addStretch(0)
        self._content.setContentsMargins(20, 14, 20, 16)
        self.setLayout(make_column(self.header, self.tab_bar, self._content, spacing=0))
        self.setMinimumSize(960, 480)
        self.resize(_DEFAULT_SIZE.boundedTo(self.screen().availableSize() * 0.92))

        self._window_state = QSettings(
            str(store.api.paths.window_state), QSettings.Format.IniFormat, self
        )
        if isinstance(geometry := self._window_state.value("geometry"), QByteArray):
            self.restoreGeometry(geometry)

        self.header.settings_requested.connect(lambda: self.settings_dialog.present())
        self.header.remedy_requested.connect(
            lambda remedy, kind: self.apply_remedy(remedy, Kind(kind))
        )
        self.tab_bar.about_requested.connect(lambda: self.about_dialog.open())
        self._remedy_handler.doctor_requested.connect(self._show_doctor)
        self._remedy_handler.setting_requested.connect(self.show_setting)
        self._remedy_handler.retry_started.connect(self._show_progress)
        self._remedy_handler.retry_finished.connect(lambda: self.notice_banner.set_message(None))
        self._add_shortcuts()
        QTimer.singleShot(_PRELOAD_DELAY_MS, self, lambda: self.settings_dialog)
        self.tab_bar.tab_selected.connect(self.show_tab)
        store.changed.connect(self._refresh)
        store.finished.connect(self._save_geometry)
        self._refresh()
        set_tab_order(self)
        if store.overview and store.api.first_run.is_due(store.overview):
            self.show_first_run().setFocus()
            QTimer.singleShot(2 * _PRELOAD_DELAY_MS, self, lambda: self.providers_page)
        else:
            self.show_tab("providers")
            self.providers_page.sidebar.route_list.setFocus()

    @property
    def providers_page(self) -> ProvidersPage:
        page = self._pages.get_page("providers")
        assert isinstance(page, ProvidersPage)
        return page

    @cached_property
    def settings_dialog(self) -> SettingsDialog:
        from searchdeck_gui.dialogs.settings import SettingsDialog

        dialog = SettingsDialog(self._store, self)
        dialog.doctor_requested.connect(lambda: self.doctor_dialog.present())
        dialog.import_requested.connect(lambda: self.import_dialog.present())
        return dialog

    @cached_property
    def doctor_dialog(self) -> DoctorDialog:
        from searchdeck_gui.dialogs.doctor import DoctorDialog

        dialog = DoctorDialog(self._store, self)
        dialog.remedy_requested.connect(lambda remedy, kind: self.apply_remedy(remedy, Kind(kind)))
        dialog.remedy_requested.connect(lambda: self._close_unedited_settings())
        dialog.setting_requested.connect(self.show_setting)
        return dialog

    @cached_property
    def import_dialog(self) -> ImportDialog:
        from searchdeck_gui.dialogs.importing import ImportDialog

        return ImportDialog(self._store, self)

    @cached_property
    def about_dialog(self) -> AboutDialog:
        from searchdeck_gui.dialogs.about import AboutDialog

        return AboutDialog(self._store.api.paths, self)

    def present(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def use_provider(self, provider_id: str, kind: str) -> None:
        """Make the provider primary for `kind` if it is ready; otherwise show its form."""
        store = self._store
        if store.use_if_ready(provider_id, Kind(kind)) or store.overview is None:
            self.error_banner.clear()
            return
        self.present()
        self.show_tab("providers")
        self.providers_page.prompt_for_setup(provider_id, Kind(kind))

    def show_tab(self, name: str) -> QWidget:
        """Show the tab `name` and return its page. Any overlay page is removed."""
        self.set_overlay_page(None)
        self.tab_bar.buttons[name].setChecked(True)
        return self._pages.show_page(name)

    def show_first_run(self) -> FirstRunPage:
        """Show a new first-run page instead of the tabs, and return it."""
        from searchdeck_gui.first_run.page import FirstRunPage

        page = FirstRunPage(self._store)
        page.import_requested.connect(lambda: self.import_dialog.present())
        page.notice_raised.connect(self.notice_banner.set_message)
        page.finished.connect(self._close_first_run)
        self.set_overlay_page(page)
        return page

    def focus_tab(self, name: str) -> None:
        """Show the tab `name` and focus its first control."""
        self.show_tab(name)
        (self._pages.first_controls[name] or self.tab_bar.buttons[name]).setFocus()

    def is_showing(self, tab: str) -> bool:
        return self.overlay_page is None and self.tab_bar.buttons[tab].isChecked()

    def set_overlay_page(self, page: QWidget | None) -> None:
        """Show `page` instead of the header and the tabs. None restores them."""
        if page is self.overlay_page:
            return
        if self.overlay_page:
            self.overlay_page.hide()
            self.overlay_page.deleteLater()
        self.overlay_page = page
        if page:
            self._content.insertWidget(self._content.indexOf(self._pages), page, 1)
        self._refresh()
        set_tab_order(self)

    def show_setting(self, name: str) -> None:
        """Open Settings at the field of this dotted name."""
        self.present()
        self.settings_dialog.present(name)

    def apply_remedy(self, remedy: Remedy, kind: Kind) -> None:
        self._remedy_handler.apply_remedy(remedy, kind)

    @override
    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self._store.schedule_reload()
            self._store.refresh_quotas_in_background()

    @property
    def has_drafts(self) -> bool:
        return bool(self._get_draft_names())

    def confirm_quit(self, on_confirm: Callable[[], object]) -> None:
        if not (names := ", ".join(self._get_draft_names())):
            on_confirm()
            return
        self.present()
        question = _("Your changes to {names} are not saved.").format(names=names)
        show_confirmation(self, question, {_("Quit without saving"): on_confirm}, _("Go back"))

    def dispose(self) -> None:
        self.hide()
        self._store.changed.disconnect(self._refresh)
        self.deleteLater()

    def show_failure(self, error: SearchdeckError) -> None:
        self.error_banner.show_error(error)
        self.present()

    @override
    def closeEvent(self, event: QCloseEvent) -> None:
        # The receiver of `closed` hides the window or quits. Only unsaved drafts block a logout.
        event.setAccepted(not self.has_drafts)
        self.closed.emit()

    @override
    def showEvent(self, _event: QShowEvent) -> None:
        self._store.is_window_visible = True
        self._store.expect_paint()

    @override
    def hideEvent(self, _event: QHideEvent) -> None:
        self._store.is_window_visible = False
        self._save_geometry()

    def _create_page(self, page_class: Callable[[AppStore], TabPage]) -> TabPage:
        page = page_class(self._store)
        page.tab_requested.connect(self.show_tab)
        page.primary_requested.connect(self.use_provider)
        page.comparison_requested.connect(self._compare_call)
        page.doctor_requested.connect(lambda: self.doctor_dialog.present())
        return page

    def _add_shortcuts(self) -> None:
        callbacks: dict[shortcuts.Shortcut, Callable[[], object]] = {
            shortcuts.ADD_PROVIDER: self._add_provider,
            shortcuts.SAVE: self._save_form,
            shortcuts.REFRESH: self._refresh_usage,
            shortcuts.SETTINGS: self.header.settings_button.click,
            shortcuts.ABOUT: lambda: self.about_dialog.open(),
            shortcuts.CLOSE: self.close,
            shortcuts.QUIT: self.quit_requested.emit,
        }
        for name, shortcut in shortcuts.TAB_SHORTCUTS.items():
            callbacks[shortcut] = partial(self.focus_tab, name)
        shortcuts.add_shortcuts(self, callbacks)

    def _add_provider(self) -> None:
        self.show_tab("providers")
        self.providers_page.sidebar.add_button.click()

    def _save_form(self) -> None:
        if self.is_showing("providers") and self.providers_page.form:
            self.providers_page.form.save()

    def _refresh_usage(self) -> None:
        if self.is_showing("providers"):
            self.providers_page.usage_panel.refresh()

    def _compare_call(self, call: CallRecord) -> None:
        cast("ComparePage", self.show_tab("compare")).load_call(call)

    def _show_provider(self, provider_id: str, kind: Kind) -> ProvidersPage:
        self.present()
        self.show_tab("providers")
        self.providers_page.show_provider(provider_id, kind)
        return self.providers_page

    def _close_unedited_settings(self) -> None:
        """Close Settings, which would cover the window, unless it has unsaved changes."""
        if not self.settings_dialog.is_edited:
            self.settings_dialog.reject()

    def _show_doctor(self) -> None:
        self.present()
        self.doctor_dialog.present()

    def _show_progress(self, message: str) -> None:
        self.error_banner.clear()
        self.notice_banner.set_message(message)

    def _close_first_run(self) -> None:
        # The user may have left the page with a shortcut or from the tray.
        if self.overlay_page is None:
            return
        self.show_tab("providers")
        if overview := self._store.overview:
            primary = overview.settings.get_primary(Kind.SEARCH)
            self.providers_page.show_provider(primary, Kind.SEARCH)
        self.providers_page.sidebar.route_list.setFocus()

    def _get_draft_names(self) -> list[str]:
        from searchdeck_gui.dialogs.settings import SettingsDialog
        from searchdeck_gui.first_run.page import FirstRunPage

        names = (
            self.providers_page.get_draft_names() if "providers" in self._pages.built_pages else []
        )
        if isinstance(self.overlay_page, FirstRunPage) and self.overlay_page.has_draft:
            names.append(_("API key"))
        dialogs = self.findChildren(SettingsDialog, options=_DIRECT_CHILDREN)
        return names + [dialog.windowTitle() for dialog in dialogs if dialog.is_edited]

    def _save_geometry(self) -> None:
        # After Remove everything, the data directory must not be recreated.
        if self._store.api.paths.ledger.exists():
            self._window_state.setValue("geometry", self.saveGeometry())
            self._window_state.sync()

    def _refresh(self) -> None:
        self.header.refresh()
        self.settings_reset_banner.refresh()
        self.launcher_banner.refresh()
        self.direct_banner.refresh()
        self.import_banner.refresh()
        overview = self._store.overview
        has_tabs = self.overlay_page is None
        for part in (self.header, self.tab_bar):
            part.setHidden(not has_tabs)
        offers = (self.import_banner, self.launcher_banner, self.direct_banner)
        self._setup_banners.setVisible(has_tabs and not all(offer.isHidden() for offer in offers))
        self._pages.setVisible(has_tabs and overview is not None)
        if overview:
            self.problems_banner.set_message("\n".join(overview.problems))
