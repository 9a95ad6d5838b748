"""The About dialog: the version, the data directories and the keyboard shortcuts."""

import platform
from collections.abc import Iterable

from PySide6.QtCore import qVersion
from PySide6.QtGui import QIcon, QKeySequence
from PySide6.QtWidgets import QDialog, QFormLayout, QWidget

import searchdeck_resources
from searchdeck import __version__
from searchdeck.api import Paths
from searchdeck.i18n import _
from searchdeck_gui.tabs.providers.route_list import ACTION_KEYS
from searchdeck_gui.widgets.basic import STRETCH, Button, Card, Label, make_column, make_row
from searchdeck_gui.window.shortcuts import SHORTCUTS


class AboutDialog(QDialog):
    """Shows the version, the directories in `paths` and the shortcuts."""

    def __init__(self, paths: Paths, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("About and shortcuts"))
        icon = Label()
        icon.setPixmap(QIcon(str(searchdeck_resources.APP_ICON)).pixmap(48))
        self.version = Label(f"Searchdeck {__version__}", scale=1.45, bold=True)
        parts = _("Built with Python {python} and Qt {qt} (LGPL).")
        runtime_text = parts.format(python=platform.python_version(), qt=qVersion())
        in_list = [(keys[0], action.value) for action, keys in ACTION_KEYS.items()]
        tables = make_row(
            _build_shortcut_table(
                _("Window"), ((shortcut.keys, shortcut.label) for shortcut in SHORTCUTS)
            ),
            _build_shortcut_table(_("Provider list"), in_list),
            spacing=12,
        )
        directories = "\n".join(map(str, dict.fromkeys(paths)))
        close_button = Button(_("Close"), self.reject)
        close_button.setDefault(True)
        layout = make_column(
            make_row(
                icon,
                make_column(self.version, Label(runtime_text, "muted"), spacing=2),
                STRETCH,
                spacing=12,
            ),
            tables,
            Label(_("Data directory:") + f"\n{directories}", "muted", wrap=True),
            make_row(STRETCH, close_button),
            spacing=14,
        )
        layout.setContentsMargins(20, 18, 20, 16)
        self.setLayout(layout)


def _build_shortcut_table(title: str, shortcuts: Iterable[tuple[str, str]]) -> Card:
    form = QFormLayout()
    form.setHorizontalSpacing(18)
    for keys, label in shortcuts:
        native = QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)
        form.addRow(Label(native, "muted"), Label(_(label)))
    card = Card()
    card.set_content(Label(title, bold=True), form, STRETCH)
    return card
