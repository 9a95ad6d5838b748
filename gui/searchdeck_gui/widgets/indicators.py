"""Small indicators: a badge, a provider's avatar and a status icon."""

from typing import override

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from searchdeck.api import DEFAULT_PROVIDER, Health, RouteStatus, find_provider, get_provider_ids
from searchdeck_gui.widgets.basic import Label, Tone, scale_font
from searchdeck_gui.widgets.charts import fill_rounded_rect
from searchdeck_gui.widgets.theme import get_colors

_HEALTH_TONES: dict[Health, Tone] = {
    Health.OK: "good",
    Health.DEGRADED: "warning",
    Health.FAILING: "bad",
}
# White text is readable on each.
_AVATAR_COLORS = (
    "#80691a",
    "#b0447c",
    "#3468e8",
    "#0f7f8b",
    "#4a3fd1",
    "#b4530f",
    "#2c7d4f",
    "#8144c2",
    "#c23b4a",
    "#1673b1",
    "#44557a",
    "#a1458f",
    "#5c7a1e",
)
_DEFAULT_COLOR = "#6b7688"
_BADGE_SCALE = 0.85
# Strokes within a circle of radius 1, so that no font decides their look.
_ICON_STROKES: dict[Tone, tuple[tuple[tuple[float, float], ...], ...]] = {
    "good": (((-0.36, 0.02), (-0.1, 0.28), (0.36, -0.24)),),
    "warning": (((0, -0.4), (0, 0.08)), ((0, 0.39), (0, 0.41))),
    "bad": (((-0.28, -0.28), (0.28, 0.28)), ((-0.28, 0.28), (0.28, -0.28))),
}
_DASH_STROKES = (((-0.32, 0.0), (0.32, 0.0)),)


def get_route_tone(route: RouteStatus) -> Tone:
    """Return the tone of `route`, which is green only if it is verified."""
    return "muted" if route.is_untested else _HEALTH_TONES[route.health]


class Badge(Label):
    """A short label on a rounded, tinted background."""

    def __init__(self, text: str = "", tone: Tone = "muted") -> None:
        super().__init__(text, tone, scale=_BADGE_SCALE, bold=True)
        self.setObjectName("pill")
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)


def draw_badge(
    painter: QPainter, line: QRectF, text: str, tone: Tone, base: QFont, *, at_right: bool = False
) -> QRectF:
    """Draw a badge at one end of `line`, and return its rectangle."""
    theme, font = get_colors(), scale_font(base, _BADGE_SCALE, bold=True)
    metrics = QFontMetrics(font)
    badge_rect = QRectF(0, 0, metrics.horizontalAdvance(text) + 16, metrics.height() + 4)
    badge_rect.moveCenter(line.center())
    badge_rect.moveLeft(line.right() - badge_rect.width() if at_right else line.left())
    fill_rounded_rect(painter, badge_rect, theme.get_background(tone), badge_rect.height() / 2)
    painter.setFont(font)
    painter.setPen(QColor(theme.get_foreground(tone)))
    painter.drawText(badge_rect, Qt.AlignmentFlag.AlignCenter, text)
    return badge_rect


def draw_avatar(painter: QPainter, box: QRectF, provider_id: str, base: QFont) -> None:
    index = get_provider_ids().index(provider_id)
    color = _AVATAR_COLORS[index % len(_AVATAR_COLORS)]
    fill_rounded_rect(
        painter,
        box,
        _DEFAULT_COLOR if provider_id == DEFAULT_PROVIDER else color,
        box.width() / 4,
    )
    painter.setFont(scale_font(base, bold=True))
    painter.setPen(QColor("white"))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, find_provider(provider_id).name[0].upper())


class Avatar(QWidget):
    """A colored square with a provider's initial."""

    def __init__(self, provider_id: str, size: int = 30) -> None:
        super().__init__()
        self._provider_id = provider_id
        self.setFixedSize(size, size)

    @override
    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_avatar(painter, QRectF(self.rect()), self._provider_id, self.font())


class StatusIcon(QWidget):
    """A check mark, exclamation mark or cross, so that status is not conveyed by color alone."""

    def __init__(self, size: int = 26) -> None:
        super().__init__()
        self.tone: Tone = "muted"
        self.setFixedSize(size, size)

    def show_tone(self, tone: Tone) -> None:
        if tone != self.tone:
            self.tone = tone
            self.update()

    @override
    def paintEvent(self, _event: QPaintEvent) -> None:
        theme, box = get_colors(), QRectF(self.rect())
        radius = box.width() / 2
        with QPainter(self) as painter:
            fill_rounded_rect(painter, box, theme.get_foreground(self.tone), radius)
            pen = QPen(QColor(theme.card), max(radius / 5.5, 1.5))
            pen.setCapStyle(Qt.PenCapStyle.RoundCap)
            pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
            painter.setPen(pen)
            for stroke in _ICON_STROKES.get(self.tone, _DASH_STROKES):
                painter.drawPolyline([box.center() + QPointF(x, y) * radius for x, y in stroke])
