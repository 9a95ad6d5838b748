"""Draws the tray icon, a magnifying glass whose ring shows the remaining quota.

Each state has its own shape.
"""

import sys
from enum import Enum, auto
from typing import NamedTuple

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap

from searchdeck.api import Health, Quota, RouteStatus
from searchdeck.errors import Cause

SIZES = (16, 20, 22, 24, 32, 48, 64)

_GRID = 64
_RING = QRectF(8, 8, 40, 40)
_CENTER = _RING.center()
_QT_UNITS_PER_DEGREE = 16
# The tile makes it legible on a panel of any colour.
_TILE, _HANDLE, _TRACK = "#232a36", "#ffffff", "#66738a"
_GREEN, _FADED_GREEN, _AMBER, _RED = "#55d398", "#93b8a6", "#f5b04d", "#ff6b6b"
_GRAY = "#c3cad6"


class IconState(Enum):
    """The symbol inside the ring. Only the states of a verified, healthy route are green."""

    PLENTY = auto()
    LOW = auto()
    UNKNOWN = auto()
    STALE = auto()
    UNTESTED = auto()
    DEGRADED = auto()
    SPENT = auto()
    FAILING = auto()

    @property
    def color(self) -> str:
        if self in {IconState.SPENT, IconState.FAILING}:
            return _RED
        return {
            IconState.DEGRADED: _AMBER,
            IconState.STALE: _FADED_GREEN,
            IconState.UNTESTED: _GRAY,
        }.get(self, _GREEN)


class IconViewModel(NamedTuple):
    """The state, arc length and warning dot of the tray icon."""

    state: IconState
    degrees: int = 0
    has_dot: bool = False
    """Whether a connection has a problem, independent of the route's health."""

    @classmethod
    def from_route(
        cls,
        route: RouteStatus,
        quota: Quota | None,
        *,
        has_dot: bool = False,
        is_broken: bool = False,
    ) -> IconViewModel:
        """Build the view model for `route`. `quota` belongs to the provider that serves it.

        `is_broken` means that an agent's connection is broken, which also gives the amber state.
        """
        if route.health is Health.FAILING:
            return cls(
                IconState.SPENT if route.cause is Cause.SPENT else IconState.FAILING,
                has_dot=has_dot,
            )
        share = quota.share_remaining if quota else None
        if route.health is Health.DEGRADED or is_broken:
            state = IconState.DEGRADED
        elif route.is_untested:
            state = IconState.UNTESTED
        elif quota is None or share is None:
            state = IconState.UNKNOWN
        elif quota.stale:
            state = IconState.STALE
        else:
            state = IconState.LOW if quota.is_low else IconState.PLENTY
        # Rounded to 10 degrees, so that the icon is not replaced for an invisible change.
        degrees = max(round(share * 36) * 10, 20) if share else 0
        return cls(state, degrees, has_dot)

    def render_icon(self, *, as_template: bool = sys.platform == "darwin") -> QIcon:
        """Render every size. With `as_template`, macOS uses only the outline and tints it."""
        icon = QIcon()
        for size in SIZES:
            pixmap = QPixmap(size, size)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.scale(size / _GRID, size / _GRID)
                self._draw(painter, as_template)
            icon.addPixmap(pixmap)
        icon.setIsMask(as_template)
        return icon

    def _draw(self, painter: QPainter, as_template: bool) -> None:
        def set_pen(
            color: str, width: float, cap: Qt.PenCapStyle = Qt.PenCapStyle.RoundCap
        ) -> None:
            painter.setPen(QPen(QColor("black" if as_template else color), width, c=cap))

        def draw_arc(start: int, degrees: int, width: float) -> None:
            set_pen(self.state.color, width, Qt.PenCapStyle.FlatCap)
            painter.drawArc(
                _RING, (90 - start) * _QT_UNITS_PER_DEGREE, -degrees * _QT_UNITS_PER_DEGREE
            )

        def draw_symbol(width: float, *lines: tuple[float, float, float, float]) -> None:
            set_pen(self.state.color, width)
            painter.drawLines([QLineF(*line).translated(_CENTER) for line in lines])

        if not as_template:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(_TILE))
            painter.drawRoundedRect(QRectF(0, 0, _GRID, _GRID), 12, 12)
            painter.setBrush(Qt.BrushStyle.NoBrush)
        set_pen(_HANDLE, 8)
        painter.drawLine(QPointF(45, 45), QPointF(55, 55))
        if self.has_dot:
            set_pen(_AMBER, 15)
            painter.drawPoint(QPointF(55, 9))
        if self.state is IconState.UNKNOWN:
            for start in range(10, 360, 60):
                draw_arc(start, 38, 7)
            return
        set_pen(_TRACK if self.degrees or self.state is IconState.LOW else self.state.color, 4)
        painter.drawEllipse(_RING)
        draw_arc(0, self.degrees, 8)
        if self.state is IconState.LOW:
            draw_symbol(5, (0, -9, 0, 8), (-7, 2, 0, 9), (0, 9, 7, 2))
        elif self.state is IconState.DEGRADED:
            draw_symbol(7, (0, -8, 7, 5), (7, 5, -7, 5), (-7, 5, 0, -8), (0, -8, 0, 5))
        elif self.state is IconState.SPENT:
            draw_symbol(6, (-7, -7, 7, 7), (-7, 7, 7, -7))
        elif self.state is IconState.FAILING:
            draw_symbol(8, (0, -10, 0, -1), (0, 10, 0, 10.1))
        elif self.state is IconState.UNTESTED:
            draw_symbol(6, (-7, 0, 7, 0))
        elif self.state is IconState.STALE:
            draw_symbol(4, (0, -10, 0, 0), (0, 0, 8, 0))
