"""The provider list's model and item delegate."""

from typing import Any, NamedTuple, override

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QPersistentModelIndex,
    QPointF,
    QRect,
    QRectF,
    QSize,
    Qt,
)
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QPen
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from searchdeck.i18n import _
from searchdeck_gui.tabs.providers.view_models import ProviderRow, RowAction, Section
from searchdeck_gui.widgets.basic import scale_font
from searchdeck_gui.widgets.charts import draw_quota_bar, fill_rounded_rect
from searchdeck_gui.widgets.indicators import draw_avatar, draw_badge
from searchdeck_gui.widgets.theme import get_colors

Index = QModelIndex | QPersistentModelIndex

_SMALL_FONT_SCALE = 0.92
_AVATAR_SIZE = 30
_BAR_WIDTH = 48
_NO_PARENT = QModelIndex()


class RowGeometry(NamedTuple):
    """The rectangles within a row, for painting and hit testing."""

    handle: QRectF
    radio: QRectF
    avatar: QRectF
    text: QRectF
    action: QRectF
    """The link, or the cross that takes it off the route."""
    offer: QRectF
    """The link on the third line. It is empty if the row has none."""

    @classmethod
    def from_row(cls, provider_row: ProviderRow, rect: QRect, font: QFont) -> RowGeometry:
        box, width, offer = QRectF(rect), 0, QRectF()
        metrics = QFontMetrics(scale_font(font, _SMALL_FONT_SCALE))
        if provider_row.offer:
            line_height = QFontMetrics(font).height()
            box.adjust(0, 0, 0, -line_height)
            offer_width = metrics.horizontalAdvance(_(provider_row.offer.value)) + 4
            offer = QRectF(box.x() + 90, box.bottom() - 7, offer_width, line_height)
        if provider_row.link:
            width = metrics.horizontalAdvance(_(provider_row.link.value)) + 8
        elif RowAction.REMOVE in provider_row.actions:
            width = 18
        top, height = box.y(), box.height()
        action = QRectF(box.right() - 8 - width, top, width, height)
        return cls(
            handle=QRectF(box.x() + 4, top, 18, height),
            radio=QRectF(box.x() + 22, top, 26, height),
            avatar=QRectF(
                box.x() + 51, top + (height - _AVATAR_SIZE) / 2, _AVATAR_SIZE, _AVATAR_SIZE
            ),
            text=QRectF(box.x() + 90, top, action.left() - box.x() - 94, height),
            action=action,
            offer=offer,
        )


class ProviderModel(QAbstractListModel):
    """The list model over provider rows and section headings."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.rows: list[ProviderRow] = []

    def set_rows(self, rows: list[ProviderRow]) -> None:
        if _get_row_keys(rows) != _get_row_keys(self.rows):
            self.beginResetModel()
            self.rows = rows
            self.endResetModel()
            return
        old_rows, self.rows = self.rows, rows
        for row_index, (old, new) in enumerate(zip(old_rows, rows, strict=True)):
            if old.appearance != new.appearance:
                self.dataChanged.emit(self.index(row_index), self.index(row_index))

    @override
    def rowCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    @override
    def flags(self, index: Index) -> Qt.ItemFlag:
        is_heading = index.isValid() and not self.rows[index.row()].id
        return Qt.ItemFlag.NoItemFlags if is_heading else super().flags(index)

    @override
    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        provider_row = self.rows[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return provider_row.name
        if role == Qt.ItemDataRole.AccessibleTextRole:
            route_label = ""
            if provider_row.id and provider_row.section is Section.IN_USE:
                fallback = _("Fallback {number}").format(number=index.row() - 1)
                route_label = _("Primary") if provider_row.is_primary else fallback
            return ", ".join(
                filter(
                    None,
                    (provider_row.name, route_label, provider_row.second_line, provider_row.badge),
                )
            )
        return None


def _get_row_keys(rows: list[ProviderRow]) -> list[tuple[Section, str, RowAction | None]]:
    """Return what determines the order and height of `rows`."""
    return [(provider_row.section, provider_row.id, provider_row.offer) for provider_row in rows]


class RowDelegate(QStyledItemDelegate):
    """Paints a provider row or a section heading."""

    def __init__(self, model: ProviderModel, parent: QWidget) -> None:
        super().__init__(parent)
        self._model = model

    @override
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        line, provider_row = option.fontMetrics.height(), self._model.rows[index.row()]
        line_count = 3 if provider_row.offer else 2
        return QSize(0, line_count * line + 20 if provider_row.id else line + 14)

    @override
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        provider_row = self._model.rows[index.row()]
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if provider_row.id:
            draw_background(painter, option)
            _draw_provider(painter, option, provider_row)
        else:
            line = QRectF(option.rect).adjusted(4, 6, 0, 0)
            font = scale_font(option.font, _SMALL_FONT_SCALE, bold=True)
            draw_text(painter, line, provider_row.name, font, get_colors().muted)
        painter.restore()


def draw_background(painter: QPainter, option: QStyleOptionViewItem) -> None:
    theme, box = get_colors(), QRectF(option.rect).adjusted(1, 1.5, -1, -1.5)
    if option.state & QStyle.StateFlag.State_Selected:
        focused = option.state & QStyle.StateFlag.State_HasFocus
        painter.setPen(QPen(QColor(theme.accent), 2 if focused else 1))
        painter.setBrush(QColor(theme.accent_background))
        painter.drawRoundedRect(box, 8, 8)
    elif option.state & QStyle.StateFlag.State_MouseOver:
        fill_rounded_rect(painter, box, theme.track, 8)


def draw_text(painter: QPainter, line: QRectF, text: str, font: QFont, color: str) -> None:
    painter.setFont(font)
    painter.setPen(QColor(color))
    elided_text = QFontMetrics(font).elidedText(
        text, Qt.TextElideMode.ElideRight, int(line.width())
    )
    painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, elided_text)


def _draw_provider(
    painter: QPainter, option: QStyleOptionViewItem, provider_row: ProviderRow
) -> None:
    theme, geometry = get_colors(), RowGeometry.from_row(provider_row, option.rect, option.font)
    small = scale_font(option.font, _SMALL_FONT_SCALE)
    if {RowAction.MOVE_UP, RowAction.MOVE_DOWN} & set(provider_row.actions):
        _draw_handle(painter, geometry.handle.center())
    _draw_radio(painter, geometry.radio.center(), provider_row.is_primary)
    draw_avatar(painter, geometry.avatar, provider_row.id, option.font)
    if provider_row.link:
        draw_text(
            painter,
            geometry.action.translated(4, 0),
            _(provider_row.link.value),
            small,
            theme.accent,
        )
    elif RowAction.REMOVE in provider_row.actions:
        _draw_cross(painter, geometry.action.center())
    if provider_row.offer:
        draw_text(painter, geometry.offer, _(provider_row.offer.value), small, theme.accent)

    height = option.fontMetrics.height() + 2
    lower = QRectF(geometry.text.x(), geometry.text.center().y(), geometry.text.width(), height)
    upper = lower.translated(0, -height)
    if provider_row.badge:
        badge_rect = draw_badge(
            painter, upper, provider_row.badge, provider_row.badge_tone, option.font, at_right=True
        )
        upper.setRight(badge_rect.left() - 6)
    # The caption has priority, because the bar only repeats it.
    available_width = (
        lower.width() - QFontMetrics(small).horizontalAdvance(provider_row.second_line) - 8
    )
    if (
        provider_row.quota
        and provider_row.quota.has_meter
        and not provider_row.link
        and available_width >= _BAR_WIDTH / 2
    ):
        width = min(available_width, _BAR_WIDTH)
        bar = QRectF(lower.right() - width, lower.center().y() - 2, width, 5)
        draw_quota_bar(painter, bar, provider_row.quota)
    draw_text(
        painter, upper, provider_row.name, scale_font(option.font, 1.04, bold=True), theme.text
    )
    draw_text(
        painter, lower, provider_row.second_line, small, theme.get_foreground(provider_row.tone)
    )


def _draw_handle(painter: QPainter, center: QPointF) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(get_colors().muted))
    for x in (-2, 2):
        for y in (-4, 0, 4):
            painter.drawEllipse(center + QPointF(x, y), 1.1, 1.1)


def _draw_cross(painter: QPainter, center: QPointF) -> None:
    painter.setPen(QPen(QColor(get_colors().muted), 1.3))
    for corner in (QPointF(3.5, 3.5), QPointF(3.5, -3.5)):
        painter.drawLine(center - corner, center + corner)


def _draw_radio(painter: QPainter, center: QPointF, is_primary: bool) -> None:
    theme = get_colors()
    painter.setPen(QPen(QColor(theme.accent if is_primary else theme.muted), 1.2))
    painter.setBrush(QColor(theme.accent if is_primary else theme.card))
    painter.drawEllipse(center, 7.5, 7.5)
    if is_primary:
        painter.setBrush(QColor(theme.card))
        painter.drawEllipse(center, 3.5, 3.5)
