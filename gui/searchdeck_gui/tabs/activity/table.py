"""The call table: its rows, model, delegate and view. Rows are formatted off the UI thread."""

from datetime import datetime
from typing import Any, NamedTuple, override

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QRectF,
    Qt,
)
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QResizeEvent
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from searchdeck.api import Attempt, CallRecord, call_formatting, formatting
from searchdeck.errors import Cause
from searchdeck.i18n import _
from searchdeck_gui.widgets.basic import Tone, install_viewport, scale_font
from searchdeck_gui.widgets.indicators import draw_badge
from searchdeck_gui.widgets.theme import get_colors

_MAX_SUBJECT_LENGTH = 200
_NEUTRAL_OUTCOMES = {Cause.CANCELLED, Cause.NO_PROVIDER, "cached", "pending"}


class CallCells(NamedTuple):
    """The text of each column in a row."""

    time: str
    agent: str
    subject: str
    provider: str
    outcome: str
    latency: str
    cost: str


class CallRow(NamedTuple):
    """The view model of one call."""

    call: CallRecord
    cells: CallCells
    badge_tone: Tone | None
    """None for an ordinary success, so that other outcomes stand out."""


def build_call_row(call: CallRecord, now: datetime) -> CallRow:
    local = call.at.astimezone()
    day = "" if local.date() == now.astimezone().date() else f"{formatting.format_day(local)} "
    subject = (call.subject or "").removeprefix("https://")[:_MAX_SUBJECT_LENGTH]
    cells = CallCells(
        time=f"{day}{local:%H:%M}",
        agent=call_formatting.format_caller(call.caller),
        subject=subject or formatting.format_kind(call.kind),
        provider=call_formatting.format_provider(call),
        outcome=call_formatting.format_call_outcome(call),
        latency=formatting.format_seconds(call.latency_seconds),
        cost=call_formatting.format_cost(call.attempts),
    )
    return CallRow(call=call, cells=cells, badge_tone=_get_badge_tone(call))


def get_attempt_tone(attempt: Attempt, call: CallRecord) -> Tone:
    if attempt.outcome == "ok":
        return "good"
    if attempt.outcome in _NEUTRAL_OUTCOMES or (call.provider and attempt.latency_seconds is None):
        return "muted"
    return "warning" if call.provider else "bad"


def _get_badge_tone(call: CallRecord) -> Tone | None:
    if call.outcome == "ok":
        return "warning" if call.recovery_kind else None
    if call.outcome in {"cached", Cause.CANCELLED}:
        return "muted"
    return "warning" if call.provider else "bad"


Index = QModelIndex | QPersistentModelIndex

_TIME, _AGENT, _SUBJECT, _PROVIDER, _OUTCOME, _LATENCY, _COST = range(len(CallCells._fields))
_ROOT = QModelIndex()
_PADDING = 7
_MIN_SUBJECT_WIDTH = 130
_MAX_COLUMN_CHARACTERS = {_AGENT: 15, _PROVIDER: 16, _OUTCOME: 20}
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_TEXT_ROLES = {Qt.ItemDataRole.DisplayRole.value, Qt.ItemDataRole.AccessibleTextRole.value}


class CallModel(QAbstractTableModel):
    """The table model over a list of `CallRow`."""

    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.rows: list[CallRow] = []
        self.has_subjects = False
        self.titles = CallCells(
            time=_("Time"),
            agent=_("Agent"),
            subject=_("Type"),
            provider=_("Provider"),
            outcome=_("Outcome"),
            latency=_("Duration"),
            cost=_("Cost"),
        )

    @override
    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    @override
    def columnCount(self, _parent: Index = _ROOT) -> int:
        return len(self.titles)

    @override
    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        return self.rows[index.row()].cells[index.column()] if role in _TEXT_ROLES else None

    @override
    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation is not Qt.Orientation.Horizontal:
            return None
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return _get_alignment(section)
        return self.titles[section] if role in _TEXT_ROLES else None

    def set_has_subjects(self, has_subjects: bool) -> None:
        """Set whether any row has a query or URL. Otherwise, that column shows the call's type."""
        self.has_subjects = has_subjects
        self.titles = self.titles._replace(subject=_("Query or URL") if has_subjects else _("Type"))
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, _SUBJECT, _SUBJECT)

    def clear(self) -> None:
        self.beginResetModel()
        self.rows = []
        self.endResetModel()

    def insert(self, position: int, rows: list[CallRow]) -> None:
        self.beginInsertRows(_ROOT, position, position + len(rows) - 1)
        self.rows[position:position] = rows
        self.endInsertRows()


class _CellDelegate(QStyledItemDelegate):
    def __init__(self, model: CallModel, view: QTableView) -> None:
        super().__init__(view)
        self._model = model
        self._view = view

    @override
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, column, theme = self._model.rows[index.row()], index.column(), get_colors()
        box, text = option.rect, row.cells[column]
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            _fill_rect(painter, box, theme.accent_background)
            if column == _TIME and self._view.hasFocus():
                _fill_rect(painter, QRect(box.x(), box.y(), 3, box.height()), theme.accent)
        _fill_rect(painter, QRect(box.x(), box.bottom(), box.width(), 1), theme.line)
        content_rect = box.adjusted(_PADDING, 0, -_PADDING, 0)
        text = option.fontMetrics.elidedText(
            text, Qt.TextElideMode.ElideRight, content_rect.width()
        )
        if column == _OUTCOME and row.badge_tone:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            draw_badge(painter, QRectF(content_rect), text, row.badge_tone, option.font)
        else:
            is_muted = column == _TIME or (column == _SUBJECT and not row.call.subject)
            painter.setPen(QColor(theme.muted if is_muted else theme.text))
            painter.drawText(content_rect, _get_alignment(column), text)
        painter.restore()


class CallTable(QTableView):
    """The table of calls, newest first."""

    def __init__(self) -> None:
        super().__init__()
        install_viewport(self)
        self.setObjectName("calls")
        self.setAccessibleName(_("Calls"))
        self._widths: dict[int, int] = {}
        self.call_model = CallModel(self)
        self.setModel(self.call_model)
        self.setItemDelegate(_CellDelegate(self.call_model, self))
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTabKeyNavigation(False)
        self.setShowGrid(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 16)
        header = self.horizontalHeader()
        header.setFont(scale_font(self.font(), 0.92))
        header.setSectionsClickable(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    @property
    def selected_row(self) -> CallRow | None:
        index = self.currentIndex()
        return self.call_model.rows[index.row()] if index.isValid() else None

    @property
    def is_near_bottom(self) -> bool:
        bar = self.verticalScrollBar()
        return bar.maximum() - bar.value() <= bar.pageStep()

    def show_rows(self, rows: list[CallRow]) -> None:
        """Replace all rows, and keep the selection if that call is in `rows`."""
        selected_id = self.selected_row.call.id if self.selected_row else None
        self.call_model.clear()
        if rows:
            self._fit_columns(rows, may_shrink=True)
            self.call_model.insert(0, rows)
            self.selectRow(next((n for n, row in enumerate(rows) if row.call.id == selected_id), 0))

    def add_newer(self, rows: list[CallRow]) -> None:
        if not self.call_model.rows:
            self.show_rows(rows)
        elif rows:
            top = self.verticalScrollBar().value()
            self._fit_columns(rows)
            self.call_model.insert(0, rows)
            if top:
                # Keep the same rows in view when the user has scrolled down.
                self.updateGeometries()
                self.verticalScrollBar().setValue(top + len(rows))

    def add_older(self, rows: list[CallRow]) -> None:
        if rows:
            self._fit_columns(rows)
            self.call_model.insert(len(self.call_model.rows), rows)

    @override
    def moveCursor(
        self, action: QTableView.CursorAction, modifiers: Qt.KeyboardModifier
    ) -> QModelIndex:
        # Without Ctrl, Home and End would move within the row.
        if action in {QTableView.CursorAction.MoveHome, QTableView.CursorAction.MoveEnd}:
            modifiers |= Qt.KeyboardModifier.ControlModifier
        return super().moveCursor(action, modifiers)

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._apply_column_widths()

    def _apply_column_widths(self) -> None:
        """Set the column widths.

        The spare width goes to the queries, or is shared equally if no row has one. A narrow table
        hides the latency, which the detail pane also shows.
        """
        widths, available_width = dict(self._widths), self.viewport().width()
        if not widths:
            return
        is_narrow = sum(widths.values()) > available_width
        self.setColumnHidden(_LATENCY, is_narrow)
        if is_narrow:
            del widths[_LATENCY]
        if not self.call_model.has_subjects:
            extra_width = max(available_width - sum(widths.values()), 0) // len(widths)
            widths = {column: width + extra_width for column, width in widths.items()}
        widths[_SUBJECT] += available_width - sum(widths.values())
        for column, width in widths.items():
            self.setColumnWidth(column, width)

    def _fit_columns(self, rows: list[CallRow], *, may_shrink: bool = False) -> None:
        had_subjects = self.call_model.has_subjects and not may_shrink
        self.call_model.set_has_subjects(had_subjects or any(row.call.subject for row in rows))
        # Qt's own fitting would ask the model about every cell.
        metrics = QFontMetrics(self.font())
        for column, title in enumerate(self.call_model.titles):
            if column == _SUBJECT and self.call_model.has_subjects:
                self._widths[column] = _MIN_SUBJECT_WIDTH
                continue
            texts = {title, *(row.cells[column] for row in rows)}
            width = max(map(metrics.horizontalAdvance, texts)) + 2
            if column in _MAX_COLUMN_CHARACTERS:
                width = min(width, _MAX_COLUMN_CHARACTERS[column] * metrics.averageCharWidth())
            width += 2 * _PADDING + (12 if column == _OUTCOME else 0)
            self._widths[column] = max(width, 0 if may_shrink else self._widths[column])
        self._apply_column_widths()


def _fill_rect(painter: QPainter, box: QRect, color: str) -> None:
    # For the first `fillRect`, PySide would build an enum of some 170 gradients.
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(color))
    painter.drawRect(box)


def _get_alignment(column: int) -> Qt.AlignmentFlag:
    return _RIGHT if column in {_LATENCY, _COST} else _LEFT
