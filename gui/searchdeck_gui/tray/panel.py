"""The small panel that a click on the tray icon opens. It is deleted when it closes."""

from collections.abc import Callable
from functools import partial
from typing import override

from PySide6.QtCore import QPoint, QRect, Qt, Signal
from PySide6.QtGui import QCloseEvent, QGuiApplication, QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QMenu, QPushButton, QWidget

from searchdeck.api import DshState, Health, Overview, Remedy
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck_gui.status_view_models import StatusViewModel, get_displayed_routes, rank_statuses
from searchdeck_gui.store import AppStore
from searchdeck_gui.tray import view_models
from searchdeck_gui.tray.provider_menu import add_provider_actions, update_provider_actions
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Divider,
    Label,
    make_column,
    make_row,
    make_scroll_area,
    set_tab_order,
    wrap_layout,
)
from searchdeck_gui.widgets.charts import QuotaBar
from searchdeck_gui.widgets.indicators import Avatar, StatusIcon

_WIDTH = 400
_MARGIN = 16
_GAP_TO_EDGE = 6
_HALF_ICON_SIZE = 16


class TrayPanel(QFrame):
    """A popup with the route status, the quotas and this month's spending."""

    closed = Signal()
    tab_requested = Signal(str)
    """An empty name opens the window on its current tab."""
    remedy_requested = Signal(object, str)

    def __init__(self, store: AppStore, use: Callable[[str, Kind], object], anchor: QPoint) -> None:
        super().__init__(None, Qt.WindowType.Popup)
        self.setObjectName("panel")
        self.setWindowTitle(_("Searchdeck status"))
        self.setAccessibleName(self.windowTitle())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._store = store
        self._anchor = anchor
        self.switch_button = Button(_("Switch"), lambda: None, "small")
        self.switch_button.setObjectName("switch")
        self.switch_button.setMenu(menu := QMenu(self))
        self.provider_actions = add_provider_actions(menu, use)
        self.status = StatusRow(self._request_remedy, self.switch_button)
        self.second_status = StatusRow(self._request_remedy)
        self.dsh = Label("", "warning", scale=_SMALL_FONT_SCALE, wrap=True)
        self.dsh_button = Button("", self._request_dsh_remedy, "link")
        self.rows: dict[str, TrayQuotaRow] = {}
        self._quota_layout = make_column(spacing=0)
        self._list = wrap_layout(self._quota_layout)
        self._area = make_scroll_area(self._list)
        for widget in (self._list, self._area.viewport()):
            widget.setAutoFillBackground(False)
        self.spending = Label("", "muted", scale=_SMALL_FONT_SCALE, wrap=True)
        self.activity_button = Button(_("Activity"), partial(self._open_tab, "activity"), "link")
        self.open_button = Button(_("Open"), partial(self._open_tab, ""), "link")
        dsh_layout = make_row(self.dsh, self.dsh_button)
        dsh_layout.setStretchFactor(self.dsh, 1)
        self._dsh_row = wrap_layout(dsh_layout)
        top = make_column(self.status, self.second_status, self._dsh_row, spacing=10)
        top.setContentsMargins(0, 0, 0, 12)
        self._top = wrap_layout(top)
        footer = make_row(
            self.spending, STRETCH, self.activity_button, self.open_button, spacing=14
        )
        footer.setStretchFactor(self.spending, _WIDTH)
        self._footer = wrap_layout(make_column(Divider(), footer, spacing=10))
        layout = make_column(self._top, self._area, self._footer, spacing=0)
        layout.setContentsMargins(_MARGIN, _MARGIN, _MARGIN, _MARGIN)
        self.setLayout(layout)
        store.changed.connect(self._refresh)
        self._refresh()
        set_tab_order(self)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        focused = QApplication.focusWidget()
        if event.key() in {Qt.Key.Key_Return, Qt.Key.Key_Enter} and isinstance(
            focused, QPushButton
        ):
            focused.click()
        else:
            super().keyPressEvent(event)

    @override
    def closeEvent(self, _event: QCloseEvent) -> None:
        self.closed.emit()

    def _open_tab(self, tab: str) -> None:
        self.close()
        self.tab_requested.emit(tab)

    def _request_remedy(self, remedy: Remedy, kind: Kind) -> None:
        self.close()
        self.remedy_requested.emit(remedy, kind)

    def _request_dsh_remedy(self) -> None:
        if self._store.overview and (
            remedy := view_models.get_connection_remedy(self._store.overview)
        ):
            self._request_remedy(remedy, Kind.SEARCH)

    def _refresh(self) -> None:
        overview = None if self._store.load_error else self._store.overview
        self.switch_button.setVisible(overview is not None)
        if overview:
            self._show_status(overview)
            update_provider_actions(self.provider_actions, overview)
        else:
            headline = _("Cannot read Searchdeck's settings")
            self.status.show_status(StatusViewModel("bad", headline), str(self._store.load_error))
            self.second_status.hide()
            self._dsh_row.hide()
        spending = view_models.format_spending_parts(overview) if overview else []
        self.spending.set_message("\n".join(spending))
        self._show_quotas(view_models.build_quota_view_models(overview) if overview else [])
        self._update_geometry()

    def _show_status(self, overview: Overview) -> None:
        first, *others = get_displayed_routes(overview)
        problems = view_models.list_connection_problems(overview)
        is_quiet = bool(problems) or overview.dsh.state is DshState.FAILING
        detail = None if is_quiet else view_models.format_dsh_line(overview)
        status = (
            rank_statuses(overview)[0]
            if overview.needs_setup
            else StatusViewModel.from_route(first)
        )
        self.status.show_status(status, detail)
        if overview.broken_agents and first.health is Health.OK:
            self.status.status_icon.show_tone("warning")
        self.second_status.setVisible(bool(others))
        for route in others:
            self.second_status.show_status(StatusViewModel.from_route(route), detail)
        remedy = view_models.get_connection_remedy(overview)
        self.dsh.setText("\n".join(problems))
        self.dsh_button.setText(remedy.label if remedy else "")
        self.dsh_button.setVisible(remedy is not None and remedy != first.remedy)
        self._dsh_row.setVisible(bool(problems))

    def _show_quotas(self, quotas: list[view_models.QuotaViewModel]) -> None:
        if [view_model.provider_id for view_model in quotas] != list(self.rows):
            for old in self.rows.values():
                old.hide()
                old.deleteLater()
            self.rows = {
                view_model.provider_id: TrayQuotaRow(view_model.provider_id)
                for view_model in quotas
            }
            for new in self.rows.values():
                self._quota_layout.addWidget(new)
                new.show()
        for view_model in quotas:
            self.rows[view_model.provider_id].show_view_model(view_model)

    def _update_geometry(self) -> None:
        """Position the panel beside the icon, on the side with space, and limit its height to the
        screen.
        """
        screen = QGuiApplication.screenAt(self._anchor) or self.screen()
        gap = _GAP_TO_EDGE
        available_rect = screen.availableGeometry().adjusted(gap, gap, -gap, -gap)
        self.ensurePolished()
        inner = _WIDTH - 2 * (_MARGIN + self.frameWidth())
        parts = (self._top, self._list, self._footer)
        heights = (_measure_height(part, inner) for part in parts)
        height = min(sum(heights) + _WIDTH - inner, available_rect.height())
        self._area.setMinimumHeight(1)
        self._area.setFocusPolicy(
            Qt.FocusPolicy.TabFocus if height == available_rect.height() else Qt.FocusPolicy.NoFocus
        )
        is_below = self._anchor.y() < available_rect.center().y()
        top = self._anchor.y() + (_HALF_ICON_SIZE if is_below else -_HALF_ICON_SIZE - height)
        left = self._anchor.x() - _WIDTH // 2
        left = max(min(left, available_rect.right() + 1 - _WIDTH), available_rect.left())
        top = max(min(top, available_rect.bottom() + 1 - height), available_rect.top())
        self.setFixedSize(_WIDTH, height)
        self.setGeometry(QRect(left, top, _WIDTH, height))


def _measure_height(part: QWidget, width: int) -> int:
    layout = part.layout()
    assert layout is not None
    layout.invalidate()
    return (
        layout.heightForWidth(width) if layout.hasHeightForWidth() else layout.sizeHint().height()
    )


_SMALL_FONT_SCALE = 0.92


class StatusRow(QWidget):
    """One route's status, with its remedy."""

    def __init__(
        self, on_remedy: Callable[[Remedy, Kind], object], *trailing_widgets: QWidget
    ) -> None:
        super().__init__()
        self._status = StatusViewModel("muted", "")
        self._remedy_callback = on_remedy
        self.status_icon = StatusIcon()
        self.headline = Label(bold=True, scale=1.05, wrap=True)
        self.detail = Label("", "muted", scale=_SMALL_FONT_SCALE, wrap=True)
        self.remedy_button = Button("", self._request_remedy, "primary")
        top = make_row(self.status_icon, self.headline, *trailing_widgets, spacing=10)
        top.setStretchFactor(self.headline, 1)
        below = make_column(self.detail, self.remedy_button)
        below.setContentsMargins(self.status_icon.width() + 10, 0, 0, 0)
        self.setLayout(make_column(top, below, spacing=2))

    def show_status(self, status: StatusViewModel, default_detail: str | None) -> None:
        self._status = status
        self.status_icon.show_tone(status.tone)
        self.headline.setText(status.headline)
        self.detail.set_message(status.detail or default_detail)
        self.remedy_button.setText(status.remedy.label if status.remedy else "")
        self.remedy_button.setVisible(status.remedy is not None)

    def _request_remedy(self) -> None:
        if self._status.remedy:
            self._remedy_callback(self._status.remedy, self._status.kind)


class TrayQuotaRow(QWidget):
    """One provider's remaining quota and details."""

    def __init__(self, provider_id: str) -> None:
        super().__init__()
        self.name = Label(bold=True)
        self.remaining_label = Label(wrap=True)
        self.remaining_label.setAlignment(
            Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        )
        self.bar = QuotaBar(6)
        self.unavailable_label = Label("", "warning", scale=_SMALL_FONT_SCALE, wrap=True)
        self.details = Label("", "muted", scale=_SMALL_FONT_SCALE, wrap=True)
        top = make_row(Avatar(provider_id, 20), self.name, self.remaining_label)
        top.setStretchFactor(self.remaining_label, 1)
        layout = make_column(
            Divider(), 4, top, self.bar, self.unavailable_label, self.details, spacing=5
        )
        layout.setContentsMargins(0, 0, 0, 10)
        self.setLayout(layout)

    def show_view_model(self, view_model: view_models.QuotaViewModel) -> None:
        quota = view_model.quota
        self.setAccessibleName(view_model.name)
        self.name.setText(view_model.name)
        self.remaining_label.set_message(
            view_model.remaining_text or " ", "plain" if quota and not quota.stale else "muted"
        )
        self.bar.setVisible(quota is not None and quota.share_remaining is not None)
        if quota:
            self.bar.show_quota(quota)
        self.unavailable_label.set_message(view_model.unavailable_label)
        self.details.set_message("\n".join(view_model.details))
