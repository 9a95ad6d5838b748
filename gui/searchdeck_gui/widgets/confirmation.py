"""A non-blocking confirmation dialog."""

from collections.abc import Callable, Mapping
from typing import override

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtWidgets import QMessageBox, QWidget


class _ConfirmationBox(QMessageBox):
    @override
    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange:
            # A theme change lays out the buttons again, and Enter would then trigger the first
            # action.
            QTimer.singleShot(0, self, self.focus_default_button)

    def focus_default_button(self) -> None:
        self.defaultButton().setFocus()


def show_confirmation(
    parent: QWidget,
    question: str,
    actions: Mapping[str, Callable[[], object]],
    cancel_label: str,
    *,
    is_destructive: bool = True,
) -> QMessageBox:
    """Open a message box with a button for each of `actions`.

    The default button cancels if `is_destructive`, and otherwise runs the first action.
    It avoids `exec`, which would block every coroutine.
    """
    box = _ConfirmationBox(QMessageBox.Icon.NoIcon, "Searchdeck", "", parent=parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    buttons = [box.addButton(label, QMessageBox.ButtonRole.DestructiveRole) for label in actions]
    for button, callback in zip(buttons, actions.values(), strict=True):
        button.clicked.connect(callback)
    cancel_button = box.addButton(cancel_label, QMessageBox.ButtonRole.RejectRole)
    box.setDefaultButton(cancel_button if is_destructive else buttons[0])
    box.open()
    box.focus_default_button()
    return box
