"""The provider list view and its mouse and keyboard handling."""

import time
from typing import Any, override

from PySide6.QtCore import QModelIndex, QPoint, QRectF, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QFocusEvent,
    QInputMethodEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
)
from PySide6.QtWidgets import QApplication, QListView, QMenu

from searchdeck.i18n import _
from searchdeck_gui.tabs.providers.route_model import Index, ProviderModel, RowDelegate, RowGeometry
from searchdeck_gui.tabs.providers.view_models import ProviderRow, RowAction, Section
from searchdeck_gui.widgets.basic import install_viewport
from searchdeck_gui.widgets.charts import fill_rounded_rect
from searchdeck_gui.widgets.theme import get_colors

ACTION_KEYS = {
    RowAction.USE: ("Return", "Enter", "Space"),
    RowAction.ADD_FALLBACK: ("+", "Shift++", "Ins"),
    RowAction.MOVE_UP: ("Alt+Up",),
    RowAction.MOVE_DOWN: ("Alt+Down",),
    RowAction.REMOVE: ("Del", "Backspace"),
}


class RouteList(QListView):
    """Lists providers by section, and lets the user reorder the route."""

    action_requested = Signal(RowAction, str)
    provider_dropped = Signal(str, int)
    """Carries the provider ID and its new index in the route."""

    def __init__(self) -> None:
        super().__init__()
        self._model = ProviderModel(self)
        self._pressed: tuple[str, QPoint] | None = None
        self._drag_position: QPoint | None = None
        self._search_prefix, self._last_key_at = "", 0.0
        self.setObjectName("picker")
        self.setAccessibleName(_("Providers"))
        self.setModel(self._model)
        self.setItemDelegate(RowDelegate(self._model, self))
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        install_viewport(self).setAttribute(Qt.WidgetAttribute.WA_Hover)

    @property
    def rows(self) -> list[ProviderRow]:
        return self._model.rows

    @property
    def current_row(self) -> ProviderRow | None:
        index = self.currentIndex()
        return self.rows[index.row()] if index.isValid() else None

    def show_rows(self, rows: list[ProviderRow]) -> None:
        self._model.set_rows(rows)
        self.setMaximumHeight(sum(map(self.sizeHintForRow, range(len(rows)))) + 2)

    def find_index(self, provider_id: str) -> QModelIndex:
        return self._model.index([provider_row.id for provider_row in self.rows].index(provider_id))

    def get_row_geometry(self, index: Index) -> RowGeometry:
        return RowGeometry.from_row(self.rows[index.row()], self.visualRect(index), self.font())

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        point = event.position().toPoint()
        index = self.indexAt(point)
        if not index.isValid() or event.button() != Qt.MouseButton.LeftButton:
            return
        pressed, geometry = self.rows[index.row()], self.get_row_geometry(index)
        if pressed.id and geometry.radio.contains(point):
            self.action_requested.emit(RowAction.USE, pressed.id)
        elif pressed.offer and geometry.offer.contains(point):
            self.action_requested.emit(pressed.offer, pressed.id)
        elif pressed.id and geometry.action.contains(point):
            self.action_requested.emit(pressed.link or RowAction.REMOVE, pressed.id)
        elif pressed.id:
            self._pressed = pressed.id, point

    @override
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        # After a first click on a radio button or link, another row may have moved under the
        # pointer.
        index = self.indexAt(point := event.position().toPoint())
        if index == self.currentIndex() and self.get_row_geometry(index).text.contains(point):
            self.action_requested.emit(RowAction.USE, self.rows[index.row()].id)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        # Not QDrag, whose own event loop would stall every coroutine.
        point = event.position().toPoint()
        if self._pressed is None:
            if event.buttons() == Qt.MouseButton.NoButton:
                super().mouseMoveEvent(event)
        elif (point - self._pressed[1]).manhattanLength() >= QApplication.startDragDistance():
            self._drag_to(point)

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, was_dragged = self._pressed, self._drag_position is not None
        self._pressed = None
        self._drag_to(None)
        point = event.position().toPoint()
        if not (pressed and was_dragged):
            super().mouseReleaseEvent(event)
        elif (drop_index := self._get_drop_index(point)) is not None:
            above = [
                provider_row.id
                for provider_row in self._route_rows[:drop_index]
                if provider_row.id != pressed[0]
            ]
            self.provider_dropped.emit(pressed[0], len(above))
        elif self.viewport().rect().contains(point):
            self.action_requested.emit(RowAction.REMOVE, pressed[0])

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if (
            self._drag_position
            and (drop_index := self._get_drop_index(self._drag_position)) is not None
        ):
            above = self.visualRect(self._model.index(drop_index))
            line = QRectF(above.x() + 4, above.bottom() - 1, above.width() - 8, 3)
            with QPainter(self.viewport()) as painter:
                fill_rounded_rect(painter, line, get_colors().accent, 1.5)

    @override
    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if not (current_row := self.current_row) or not current_row.actions:
            return
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for action in current_row.actions:
            entry = menu.addAction(_(action.value))
            entry.setShortcut(QKeySequence(ACTION_KEYS.get(action, ("",))[0]))
            entry.triggered.connect(
                lambda _on=False, row_action=action: self.action_requested.emit(
                    row_action, current_row.id
                )
            )
        menu.popup(event.globalPos())

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        # macOS counts the arrows as part of the keypad.
        modifiers = event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        pressed = QKeySequence(modifiers.value | event.key()).toString()
        action = next((action for action, keys in ACTION_KEYS.items() if pressed in keys), None)
        if action and self.current_row:
            self.action_requested.emit(action, self.current_row.id)
        elif event.key() == Qt.Key.Key_Escape and self._pressed:
            self._pressed = None
            self._drag_to(None)
        else:
            super().keyPressEvent(event)

    @override
    def moveCursor(
        self, action: QListView.CursorAction, modifiers: Qt.KeyboardModifier
    ) -> QModelIndex:
        index = super().moveCursor(action, modifiers)
        is_heading = index.isValid() and not self.rows[index.row()].id
        return index.siblingAtRow(index.row() + 1) if is_heading else index

    @override
    def keyboardSearch(self, search: str) -> None:
        has_paused = (
            time.monotonic() - self._last_key_at > QApplication.keyboardInputInterval() / 1000
        )
        extended_prefix = "" if has_paused else self._search_prefix + search
        current_index = self.currentIndex().row()
        # An extended prefix may still match the current row; a new prefix starts at the next row.
        for prefix, start in ((extended_prefix, current_index), (search, current_index + 1)):
            matches = (
                provider_row
                for provider_row in self.rows[start:] + self.rows[:start]
                if _matches_prefix(provider_row, prefix)
            )
            if match := next(matches, None):
                self._search_prefix, self._last_key_at = prefix, time.monotonic()
                self.setCurrentIndex(self.find_index(match.id))
                return

    @override
    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self.keyboardSearch(event.commitString())

    @override
    def inputMethodQuery(self, query: Qt.InputMethodQuery) -> Any:
        if query == Qt.InputMethodQuery.ImEnabled:
            return True
        return super().inputMethodQuery(query)

    # Qt disables the input method in both of these handlers for a non-editable row.
    @override
    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        self.setAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled)

    @override
    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.setAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled)

    @property
    def _route_rows(self) -> list[ProviderRow]:
        return [
            provider_row
            for provider_row in self.rows
            if provider_row.id and provider_row.section is Section.IN_USE
        ]

    def _get_drop_index(self, point: QPoint) -> int | None:
        """Return the number of route rows above `point`, or None if `point` is outside
        the route.
        """
        rects = [
            self.visualRect(self.find_index(provider_row.id)) for provider_row in self._route_rows
        ]
        is_beside = not 0 <= point.x() <= self.width()
        if is_beside or point.y() > rects[-1].bottom() + rects[-1].height() / 2:
            return None
        return sum(rect.center().y() < point.y() for rect in rects)

    def _drag_to(self, point: QPoint | None) -> None:
        self._drag_position = point
        shape = Qt.CursorShape.ArrowCursor if point is None else Qt.CursorShape.ClosedHandCursor
        self.viewport().setCursor(shape)
        if point is not None:
            bar = self.verticalScrollBar()
            bar.setValue(bar.value() + min(point.y(), 0))
        self.viewport().update()


def _matches_prefix(row: ProviderRow, prefix: str) -> bool:
    names = (row.name, *row.aliases) if row.id and prefix else ()
    return any(name.casefold().startswith(prefix.casefold()) for name in names)
