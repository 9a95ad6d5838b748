"""The remaining-quota bar and the chart of calls per day."""

from typing import override

from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from searchdeck.api import DayCount, Quota, formatting
from searchdeck.i18n import _
from searchdeck_gui.widgets.basic import Tone
from searchdeck_gui.widgets.theme import get_colors

_NO_DAY = -1


def get_quota_tone(quota: Quota | None) -> Tone:
    if quota is None or quota.stale or not quota.is_low:
        return "muted"
    return "bad" if quota.remaining == 0 else "warning"


def fill_rounded_rect(painter: QPainter, rect: QRectF, color: str, radius: float) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(color))
    painter.drawRoundedRect(rect, radius, radius)


def draw_quota_bar(painter: QPainter, rect: QRectF, quota: Quota) -> None:
    theme, radius = get_colors(), rect.height() / 2
    fill_rounded_rect(painter, rect, theme.track, radius)
    if share := quota.share_remaining:
        color = theme.disabled if quota.stale else theme.warning if quota.is_low else theme.good
        width = max(rect.width() * share, rect.height())
        fill_rounded_rect(painter, QRectF(rect.x(), rect.y(), width, rect.height()), color, radius)


class QuotaBar(QWidget):
    """A bar that shows the remaining fraction of a quota."""

    def __init__(self, height: int = 9) -> None:
        super().__init__()
        self.quota: Quota | None = None
        self.setFixedHeight(height)

    def show_quota(self, quota: Quota) -> None:
        old, self.quota = self.quota, quota
        self.setAccessibleName(_(quota.label))
        self.setAccessibleDescription(formatting.format_remaining(quota))
        if old is None or (old.share_remaining, old.stale) != (quota.share_remaining, quota.stale):
            self.update()

    @override
    def paintEvent(self, _event: QPaintEvent) -> None:
        if self.quota:
            with QPainter(self) as painter:
                draw_quota_bar(painter, QRectF(self.rect()), self.quota)


class DailyChart(QWidget):
    """A bar chart of calls per day. The mouse or the arrow keys highlight a day."""

    day_highlighted = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.days: tuple[DayCount, ...] = ()
        self.highlighted_index = _NO_DAY
        self._ends_today = True
        self.setMinimumHeight(56)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAccessibleName(_("Free calls per day"))
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def show_days(self, days: tuple[DayCount, ...], *, ends_today: bool) -> None:
        if days != self.days:
            self.days, self._ends_today = days, ends_today
            day_labels = (
                f"{formatting.format_day(day_count.day)}: {day_count.calls}"
                for day_count in days
                if day_count.calls
            )
            self.setAccessibleDescription(", ".join(day_labels) or _("No recent calls"))
            self.update()

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._highlight_day(int(event.position().x() / self._slot_width))

    @override
    def leaveEvent(self, _event: QEvent) -> None:
        self._highlight_day(_NO_DAY)

    @override
    def focusInEvent(self, _event: QFocusEvent) -> None:
        self._highlight_day(len(self.days) - 1)

    @override
    def focusOutEvent(self, _event: QFocusEvent) -> None:
        self._highlight_day(_NO_DAY)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key())):
            self._highlight_day((self.highlighted_index + step) % len(self.days))
        else:
            super().keyPressEvent(event)

    @override
    def paintEvent(self, _event: QPaintEvent) -> None:
        theme, max_calls = (
            get_colors(),
            max((day_count.calls for day_count in self.days), default=0),
        )
        with QPainter(self) as painter:
            if not max_calls:
                painter.setPen(QColor(theme.muted))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, _("No recent calls"))
            for index, day_count in enumerate(self.days):
                slot = QRectF(index * self._slot_width, 0, self._slot_width * 0.7, self.height())
                if index == self.highlighted_index:
                    fill_rounded_rect(painter, slot, theme.accent_background, 2)
                is_today = self._ends_today and day_count is self.days[-1]
                color = (
                    theme.accent_fill
                    if is_today or index == self.highlighted_index
                    else theme.chart
                )
                slot.setTop(
                    self.height()
                    - max(
                        self.height() * day_count.calls / (max_calls or 1),
                        4 if day_count.calls else 2,
                    )
                )
                fill_rounded_rect(painter, slot, color if day_count.calls else theme.track, 2)

    @property
    def _slot_width(self) -> float:
        return self.width() / max(len(self.days) - 0.3, 1)

    def _highlight_day(self, index: int) -> None:
        if index != self.highlighted_index:
            self.highlighted_index = index
            self.day_highlighted.emit(index)
            self.update()
