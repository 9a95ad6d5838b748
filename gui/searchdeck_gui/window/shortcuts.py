"""The window's keyboard shortcuts and their labels in the About dialog."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from searchdeck.i18n import N_
from searchdeck_gui.window.tab_bar import TABS


class Shortcut(NamedTuple):
    """A key sequence and its label."""

    keys: str
    """Qt maps Ctrl to Command on macOS."""
    label: str


TAB_SHORTCUTS = {
    name: Shortcut(f"Ctrl+{number}", tab.title)
    for number, (name, tab) in enumerate(TABS.items(), start=1)
}
ADD_PROVIDER = Shortcut("Ctrl+N", N_("Add provider"))
SAVE = Shortcut("Ctrl+S", N_("Save"))
REFRESH = Shortcut("Ctrl+R", N_("Refresh"))
SETTINGS = Shortcut("Ctrl+,", N_("Settings"))
ABOUT = Shortcut("F1", N_("About and shortcuts"))
CLOSE = Shortcut("Ctrl+W", N_("Close"))
QUIT = Shortcut("Ctrl+Q", N_("Quit"))
SHORTCUTS = (*TAB_SHORTCUTS.values(), ADD_PROVIDER, SAVE, REFRESH, SETTINGS, ABOUT, CLOSE, QUIT)


def add_shortcuts(parent: QWidget, callbacks: Mapping[Shortcut, Callable[[], object]]) -> None:
    """Bind each of `SHORTCUTS` in `parent` to its entry in `callbacks`."""
    for shortcut in SHORTCUTS:
        QShortcut(QKeySequence(shortcut.keys), parent).activated.connect(callbacks[shortcut])
