"""The message that a view shows when it has no content."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from searchdeck_gui.widgets.basic import STRETCH, Button, Label, make_column, make_row


class EmptyState(QWidget):
    """A centered title and hint, with an optional action button."""

    def __init__(self) -> None:
        super().__init__()
        self.title = Label(scale=1.15, bold=True, wrap=True)
        self.hint = Label("", "muted", wrap=True)
        self._action_callback: Callable[[], object] = lambda: None
        self.button = Button("", lambda: self._action_callback())
        for label in (self.title, self.hint):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        button_row = make_row(STRETCH, self.button, STRETCH)
        self.setLayout(
            layout := make_column(STRETCH, self.title, self.hint, 4, button_row, STRETCH)
        )
        layout.setContentsMargins(60, 0, 60, 0)

    def set_message(self, title: str, hint: str = "") -> None:
        self.title.setText(title)
        self.hint.set_message(hint)
        self.button.hide()
        self.show()

    def show_action(self, label: str, callback: Callable[[], object]) -> None:
        self._action_callback = callback
        self.button.setText(label)
        self.button.show()
