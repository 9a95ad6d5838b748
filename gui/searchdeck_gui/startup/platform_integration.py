"""Windows and macOS integration that Qt does not provide."""

import ctypes
import sys

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication

from searchdeck.api import WINDOWS_APP_ID

_ANY_PROCESS = -1


def set_app_user_model_id() -> None:
    """Set the Windows app ID.

    Without it, the taskbar and notifications show Python's name and icon.
    """
    if sys.platform == "win32":
        ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID(WINDOWS_APP_ID)


def allow_foreground_activation() -> None:
    """Let another process activate its window. Windows otherwise only flashes that window."""
    if sys.platform == "win32":
        ctypes.windll.user32.AllowSetForegroundWindow(_ANY_PROCESS)


class DockClickDetector(QObject):
    """Emits `clicked` when macOS reopens the running application from the Dock or Finder."""

    clicked = Signal()

    def __init__(self, app: QGuiApplication) -> None:
        super().__init__(app)
        self._was_active = False
        if sys.platform == "darwin":
            app.applicationStateChanged.connect(self._handle_state)

    def _handle_state(self, state: Qt.ApplicationState) -> None:
        # Qt reports a reopen as a second "active" state for an application that is already active.
        is_active = state == Qt.ApplicationState.ApplicationActive
        if is_active and self._was_active:
            self.clicked.emit()
        self._was_active = is_active
