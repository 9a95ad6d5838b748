"""Basic widgets and layout helpers. Their text is always plain text."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Literal, override

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QFont, QKeyEvent
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QBoxLayout,
    QButtonGroup,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from searchdeck.errors import is_network_failure
from searchdeck.i18n import _, join_sentences
from searchdeck.text import parse_web_url
from searchdeck_gui.widgets.navigation import open_network_settings

Tone = Literal["plain", "muted", "good", "warning", "bad"]
ButtonVariant = Literal["plain", "primary", "small", "link", "tab", "page"]

STRETCH = None
_SUCCESS_MARK = "✓"
_TAB_FOCUS_POLICIES = (
    Qt.FocusPolicy.TabFocus,
    Qt.FocusPolicy.StrongFocus,
    Qt.FocusPolicy.WheelFocus,
)


def scale_font(base: QFont, scale: float = 1, *, bold: bool = False) -> QFont:
    font = QFont(base)
    font.setPointSizeF(base.pointSizeF() * scale)
    font.setBold(bold)
    return font


def set_style_property(widget: QWidget, name: str, value: str) -> None:
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)


class Label(QLabel):
    """A plain-text label whose color is set by `tone`."""

    def __init__(
        self,
        text: str = "",
        tone: Tone = "plain",
        *,
        scale: float = 1,
        bold: bool = False,
        wrap: bool = False,
    ) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setProperty("tone", tone)
        if bold or scale != 1:
            self.setFont(scale_font(self.font(), scale, bold=bold))
        if wrap:
            self.setWordWrap(True)
            # A long path or address must not widen the window.
            self.setMinimumWidth(1)
            self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

    def set_message(self, text: str | None, tone: Tone | None = None) -> None:
        """Show `text`, or hide the label if it is empty."""
        self.setText(text or "")
        self.setVisible(bool(text))
        if tone:
            set_style_property(self, "tone", tone)


class Button(QPushButton):
    """A push button that calls `on_click` and is styled by `variant`."""

    def __init__(
        self, text: str, on_click: Callable[[], object], variant: ButtonVariant = "plain"
    ) -> None:
        super().__init__(text)
        self.setProperty("look", variant)
        self.setAutoDefault(False)
        self.clicked.connect(lambda: on_click())
        if variant != "tab":
            self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        if variant == "link":
            self.setCursor(Qt.CursorShape.PointingHandCursor)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in {Qt.Key.Key_Return, Qt.Key.Key_Enter}:
            self.click()
        else:
            super().keyPressEvent(event)


LayoutItem = QWidget | QLayout | int | None
"""An int is a gap in pixels, and STRETCH takes the remaining space."""


def make_row(*layout_items: LayoutItem, spacing: int = 8) -> QBoxLayout:
    return _fill_layout(QHBoxLayout(), layout_items, spacing)


def make_column(*layout_items: LayoutItem, spacing: int = 8) -> QBoxLayout:
    return _fill_layout(QVBoxLayout(), layout_items, spacing)


def _fill_layout(
    layout: QBoxLayout, layout_items: tuple[LayoutItem, ...], spacing: int
) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for layout_item in layout_items:
        if layout_item is STRETCH:
            layout.addStretch(1)
        elif isinstance(layout_item, int):
            layout.addSpacing(layout_item)
        elif isinstance(layout_item, QLayout):
            layout.addLayout(layout_item)
        else:
            layout.addWidget(layout_item)
    return layout


def wrap_layout(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def install_viewport(area: QAbstractScrollArea) -> QWidget:
    """Give `area` a viewport created in Python.

    To wrap one that Qt created, PySide loads every widget class.
    """
    area.setViewport(viewport := QWidget())
    return viewport


def make_scroll_area(content: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    install_viewport(area)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


class SegmentedControl(QFrame):
    """A row of exclusive buttons that calls `on_select` with the clicked index."""

    def __init__(self, labels: Sequence[str], on_select: Callable[[int], object]) -> None:
        super().__init__()
        self.setObjectName("tabs")
        self.buttons = [
            Button(label, partial(on_select, index), "tab") for index, label in enumerate(labels)
        ]
        group = QButtonGroup(self)
        for button in self.buttons:
            button.setCheckable(True)
            group.addButton(button)
        self.buttons[0].setChecked(True)
        layout = make_row(*self.buttons, spacing=0)
        layout.setContentsMargins(2, 2, 2, 2)
        self.setLayout(layout)


def set_tab_order(*layout_items: QWidget) -> None:
    """Make the tab order follow the layout instead of the order in which widgets were added.

    The first control keeps its position, so `layout_items` need only list the widgets that changed.
    """
    tab_stops: list[QWidget] = []

    def visit(layout_item: QWidget | QLayout | None) -> None:
        if isinstance(layout_item, QWidget):
            if layout_item.focusPolicy() in _TAB_FOCUS_POLICIES:
                tab_stops.append(layout_item)
            visit(
                layout_item.widget()
                if isinstance(layout_item, QScrollArea)
                else layout_item.layout()
            )
        elif layout_item is not None:
            for item in filter(None, map(layout_item.itemAt, range(layout_item.count()))):
                visit(item.widget() or item.layout())

    for layout_item in layout_items:
        visit(layout_item)
    for earlier, later in pairwise(tab_stops):
        QWidget.setTabOrder(earlier, later)


class Card(QFrame):
    """A rounded frame that groups related widgets."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")

    def set_content(self, *layout_items: LayoutItem, spacing: int = 8, bottom: int = 16) -> None:
        layout = make_column(*layout_items, spacing=spacing)
        layout.setContentsMargins(20, 16, 20, bottom)
        self.setLayout(layout)


class Divider(QFrame):
    """A horizontal line, one pixel high."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("divider")
        self.setFixedHeight(1)


class Metric(QWidget):
    """A large number above its caption."""

    def __init__(self) -> None:
        super().__init__()
        self.number = Label(scale=1.5, bold=True)
        self.caption = Label("", "muted", scale=0.92)
        self.setLayout(make_column(STRETCH, self.number, self.caption, spacing=1))

    def set_value(self, number: str | None, caption: str = "") -> None:
        """Show `number` and `caption`, or hide the widget if `number` is empty."""
        self.number.setText(number or "")
        self.caption.setText(caption)
        self.setVisible(bool(number))


class StatusMessage(QWidget):
    """Shows the result of the last action, with at most one follow-up button."""

    def __init__(self) -> None:
        super().__init__()
        self.label = Label(wrap=True)
        self._action_callback: Callable[[], object] = lambda: None
        self.action_button = Button("", lambda: self._action_callback(), "link")
        self.setLayout(make_column(self.label, self.action_button, spacing=2))
        self.set_message(None)

    def text(self) -> str:
        return self.label.text()

    @property
    def has_failure(self) -> bool:
        return bool(self.text() and self.label.property("tone") == "bad")

    @property
    def has_success(self) -> bool:
        return self.text().startswith(_SUCCESS_MARK)

    def set_message(self, text: str | None, tone: Tone = "plain") -> None:
        self.has_network_failure = False
        self.label.set_message(text, tone)
        self.action_button.hide()
        self.setVisible(bool(text))

    def show_warning(self, text: str | None) -> None:
        self.set_message(text, "warning")

    def show_error(self, error: object, note: str = "") -> None:
        """Show `error` above `note`. A network failure gets a button to the Network page."""
        self.set_message(f"✕ {error}\n{note}".rstrip(), "bad")
        if is_network_failure(error):
            self.show_action(_("Network settings"), lambda: open_network_settings(self))
            self.has_network_failure = True

    def show_save_error(self, error: object) -> None:
        self.show_error(_("Not saved. {error}").format(error=error))

    def show_success(self, text: str, warnings: Sequence[str] = ()) -> None:
        self.set_message(
            join_sentences([_SUCCESS_MARK, text, *warnings]), "warning" if warnings else "good"
        )

    def show_action(self, label: str, callback: Callable[[], object]) -> None:
        self._action_callback = callback
        self.action_button.setText(label)
        self.action_button.show()


def open_link(raw_url: str) -> None:
    if url := parse_web_url(raw_url):
        QDesktopServices.openUrl(QUrl(url))
