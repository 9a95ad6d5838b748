"""Creates the window and the tray icon, and applies theme, language and tray availability
changes.
"""

from typing import TYPE_CHECKING

from PySide6.QtCore import QLibraryInfo, QLocale, QObject, QTimer, QTranslator
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from searchdeck.i18n import set_language
from searchdeck.results import Kind
from searchdeck_gui.store import AppStore
from searchdeck_gui.tray.tray_icon import TrayIcon
from searchdeck_gui.widgets import theme

if TYPE_CHECKING:
    from searchdeck_gui.window.main_window import MainWindow

_TRAY_POLL_MS = 1000
_POLLS_BEFORE_SHOWING_WINDOW = 5
_MAX_TRAY_POLLS = 120


class AppController(QObject):
    """Owns the main window and the tray icon, and connects their signals."""

    def __init__(self, app: QApplication, store: AppStore) -> None:
        super().__init__(store)
        self._app = app
        self._store = store
        self._window: MainWindow | None = None
        self._theme: theme.Colors | None = None
        self._qt_translator = QTranslator(self)
        self._language = self._apply_language()
        self._apply_theme()
        self.tray = self._create_tray()
        self._has_tray = QSystemTrayIcon.isSystemTrayAvailable()
        self._poll_count = 0
        self._tray_poll_timer = QTimer(self, interval=_TRAY_POLL_MS)
        self._tray_poll_timer.timeout.connect(self._poll_for_tray)
        if not self._has_tray:
            self._tray_poll_timer.start()
        app.styleHints().colorSchemeChanged.connect(self._apply_theme)
        store.changed.connect(self._handle_change)
        store.failed.connect(lambda error: self.window.show_failure(error))
        store.finished.connect(lambda: app.exit())

    @property
    def window(self) -> MainWindow:
        """The main window. It is created on first use, so that a tray-only session stays light."""
        if self._window is None:
            from searchdeck_gui.window.main_window import MainWindow

            self._window = MainWindow(self._store)
            self._window.quit_requested.connect(self.quit)
            self._window.closed.connect(self._handle_close)
        return self._window

    def show_window(self) -> None:
        self.window.present()

    def quit(self) -> None:
        if self._window:
            self._window.confirm_quit(self._store.finish)
        else:
            self._store.finish()

    def _create_tray(self) -> TrayIcon:
        tray = TrayIcon(self._store)
        tray.open_requested.connect(self.show_window)
        tray.quit_requested.connect(self.quit)
        tray.setup_requested.connect(lambda id, kind: self.window.use_provider(id, Kind(kind)))
        tray.remedy_requested.connect(
            lambda remedy, kind: self.window.apply_remedy(remedy, Kind(kind))
        )
        tray.tab_requested.connect(self._show_tab)
        tray.setVisible(QSystemTrayIcon.isSystemTrayAvailable())
        return tray

    def _show_tab(self, name: str) -> None:
        self.show_window()
        if name in self.window.tab_bar.buttons:
            self.window.show_tab(name)

    def _replace_tray(self) -> None:
        self.tray.dispose()
        self.tray = self._create_tray()

    def _poll_for_tray(self) -> None:
        """Check for a system tray.

        Qt selects the protocol when the icon is created, so a late tray needs a new icon.
        """
        self._poll_count += 1
        if self._detect_tray() or self._poll_count == _MAX_TRAY_POLLS:
            self._tray_poll_timer.stop()
        elif self._poll_count == _POLLS_BEFORE_SHOWING_WINDOW and self._window is None:
            self.show_window()

    def _detect_tray(self) -> bool:
        if not self._has_tray and QSystemTrayIcon.isSystemTrayAvailable():
            self._has_tray = True
            self._replace_tray()
        return self._has_tray

    def _handle_close(self) -> None:
        if QSystemTrayIcon.isSystemTrayAvailable():
            self._detect_tray()
            self.window.hide()
        else:
            self.quit()

    def _handle_change(self) -> None:
        self._detect_tray()
        self._apply_theme()
        # Widgets are made again in the new language, which would lose a draft.
        if self._get_desktop_setting("language") != self._language and self._can_rebuild():
            self._language = self._apply_language()
            self._store.start_task(self._rebuild())

    def _can_rebuild(self) -> bool:
        """Return False while a rebuild would lose a draft, or a restore's offer to connect."""
        if self._window is None:
            return True
        from searchdeck_gui.dialogs.backup import RestoreDialog

        dialogs = self._window.findChildren(RestoreDialog)
        return not (self._window.has_drafts or any(dialog.isVisible() for dialog in dialogs))

    async def _rebuild(self) -> None:
        # An empty change waits for the changes that the user has already requested.
        await self._store.apply_change(lambda: None)
        await self._store.cancel_other_tasks()
        self._replace_tray()
        if old := self._window:
            self._window, was_visible = None, old.isVisible()
            old.dispose()
            if was_visible:
                self.show_window()

    def _apply_language(self) -> str:
        language_setting = self._get_desktop_setting("language")
        language = set_language(language_setting, QLocale.system().uiLanguages()[0])
        self._app.removeTranslator(self._qt_translator)
        directory = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
        if self._qt_translator.load(f"qtbase_{language}", directory):
            self._app.installTranslator(self._qt_translator)
        return language_setting

    def _apply_theme(self) -> None:
        colors = theme.resolve_colors(self._get_desktop_setting("theme"), self._app)
        if colors != self._theme:
            self._theme = colors
            theme.apply_theme(self._app, colors)

    def _get_desktop_setting(self, name: str) -> str:
        overview = self._store.overview
        return str(overview.settings.get_value(f"desktop.{name}")) if overview else "system"
