"""The tray icon with its tooltip, menu and notifications."""

import sys
import time
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Signal
from PySide6.QtGui import QAction, QCursor, QGuiApplication
from PySide6.QtWidgets import QMenu, QSystemTrayIcon

from searchdeck.api import SEPARATOR, Overview, Remedy, status_text
from searchdeck.i18n import _, join_sentences
from searchdeck.results import Kind
from searchdeck_gui.status_view_models import (
    StatusViewModel,
    format_problem_count,
    get_displayed_routes,
    rank_statuses,
)
from searchdeck_gui.store import AppStore
from searchdeck_gui.tray import view_models
from searchdeck_gui.tray.icon import IconState, IconViewModel
from searchdeck_gui.tray.provider_menu import (
    add_provider_actions,
    escape_menu_text,
    update_provider_actions,
)

if TYPE_CHECKING:
    from searchdeck_gui.tray.panel import TrayPanel

_WINDOWS_TOOLTIP_LIMIT = 127
# A press on the icon closes the panel, and its release must not open it again.
_REOPEN_DELAY_SECONDS = 0.3
_INDENT = "\u2003"


class TrayIcon(QSystemTrayIcon):
    """Shows the route status in the system tray, and opens the panel on a click."""

    open_requested = Signal()
    tab_requested = Signal(str)
    quit_requested = Signal()
    remedy_requested = Signal(object, str)
    setup_requested = Signal(str, str)
    """Emitted when the user selects a provider that is not ready."""

    def __init__(self, store: AppStore) -> None:
        # Without a parent, Qt can crash at exit.
        super().__init__(store)
        self._store = store
        self._remedy: Remedy | None = None
        self._remedy_kind = Kind.SEARCH
        self._panel_closed_at = float("-inf")
        self.icon_view_model: IconViewModel | None = None
        self.panel: TrayPanel | None = None
        self.menu = QMenu()
        self.menu.addAction(_("Open Searchdeck"), self.open_requested.emit)
        self.menu.addSeparator()
        self.remedy_action = self.menu.addAction("", self._request_remedy)
        self.count_action = self.menu.addAction("", self.open_requested.emit)
        self.status_lines = MenuLines(self.menu, self.remedy_action)
        self.menu.addSeparator()
        self.provider_actions = add_provider_actions(self.menu, self._use_provider)
        self.menu.addSeparator()
        self._details_menu = self.menu.addMenu(_("Details"))
        self.detail_lines = MenuLines(self._details_menu, self._details_menu.addSeparator())
        self.menu.addAction(_("Refresh"), lambda: store.start_task(self._refresh_quotas()))
        self.menu.addAction(_("Quit"), self.quit_requested.emit)
        self.menu.aboutToShow.connect(store.refresh_quotas_in_background)
        self.setContextMenu(self.menu)
        self.activated.connect(self._handle_activated)
        self.messageClicked.connect(self.open_requested)
        store.changed.connect(self._refresh)
        store.alert_raised.connect(self._notify)
        # Each alert is delivered once, so alerts are claimed only if the tray can show them.
        store.can_alert = self.isSystemTrayAvailable()
        self._refresh()

    def dispose(self) -> None:
        self.hide()
        if self.panel:
            self.panel.close()
        self._store.changed.disconnect(self._refresh)
        self._store.alert_raised.disconnect(self._notify)
        self.menu.deleteLater()
        self.deleteLater()

    def show_panel(self, anchor: QPoint) -> None:
        from searchdeck_gui.tray.panel import TrayPanel

        self.panel = TrayPanel(self._store, self._use_provider, anchor)
        self.panel.closed.connect(self._handle_panel_closed)
        self.panel.tab_requested.connect(self.tab_requested)
        self.panel.remedy_requested.connect(self.remedy_requested)
        self.panel.show()
        self.panel.activateWindow()
        self.panel.switch_button.setFocus()
        self._store.schedule_reload()
        self._store.refresh_quotas_in_background()

    def _handle_panel_closed(self) -> None:
        self.panel, self._panel_closed_at = None, time.monotonic()

    def _use_provider(self, provider_id: str, kind: Kind) -> None:
        if not self._store.use_if_ready(provider_id, kind):
            if self.panel:
                self.panel.close()
            self.setup_requested.emit(provider_id, kind)
        # Qt has already moved the check mark, which must reflect the saved settings instead.
        self._refresh()

    def _request_remedy(self) -> None:
        if self._remedy:
            self.remedy_requested.emit(self._remedy, self._remedy_kind)
        else:
            self.open_requested.emit()

    def _refresh(self) -> None:
        overview = None if self._store.load_error else self._store.overview
        if overview:
            update_provider_actions(self.provider_actions, overview)
            status, problems = rank_statuses(overview)
        else:
            status, problems = StatusViewModel("bad", _("Cannot read Searchdeck's settings")), []
        self._show_status(status, overview)
        self.count_action.setText(format_problem_count(status, len(problems)))
        self.count_action.setVisible(bool(problems))
        # A signed-in account has a quota to show even if no route uses it.
        has_details = overview is not None and (
            not overview.needs_setup
            or any(state.signs_in and state.keys for state in overview.providers.values())
        )
        tooltip_lines: list[tuple[str, ...]] = [(status.headline,)]
        if overview and has_details:
            tooltip_lines = status_text.build_tooltip_lines(overview)
            self.detail_lines.show_lines(_build_detail_lines(overview))
        self._details_menu.menuAction().setVisible(has_details)
        if (tooltip := format_tooltip(tooltip_lines, sys.platform)) != self.toolTip():
            self.setToolTip(tooltip)
        if (icon_view_model := _build_icon_view_model(overview)) != self.icon_view_model:
            self.icon_view_model = icon_view_model
            self.setIcon(icon_view_model.render_icon())

    def _show_status(self, status: StatusViewModel, overview: Overview | None) -> None:
        """Show the headline of `status`, its cause or the remaining quota, and its action."""
        lines, remedy, label = [status.headline], status.remedy, ""
        if overview and status.is_fault:
            lines += "\n".join(status.sentences).splitlines()[:1]
        elif overview and overview.needs_setup:
            # Without a remedy, the action opens the window, which shows the first run if it is due.
            remedy, label = None, _("Set up…")
        elif overview:
            lines.append(status_text.format_route_summary(overview, Kind.SEARCH))
            remedy = view_models.get_connection_remedy(overview) or remedy
        self.status_lines.show_lines(lines)
        self._remedy, self._remedy_kind = remedy, status.kind
        self.remedy_action.setText(remedy.label if remedy else label)
        self.remedy_action.setVisible(bool(remedy or label))

    async def _refresh_quotas(self) -> None:
        for failure in await (await self._store.get_calls()).refresh_quotas(in_background=False):
            self._notify(join_sentences((failure.summary, failure.next_step)))

    def _notify(self, text: str) -> None:
        # On some trays, a message with an icon replaces ours while it shows.
        self.showMessage("Searchdeck", _neutralize_markup(text), QSystemTrayIcon.MessageIcon.NoIcon)

    def _handle_activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        platform, is_click = QGuiApplication.platformName(), reason == reason.Trigger
        has_just_closed = time.monotonic() - self._panel_closed_at < _REOPEN_DELAY_SECONDS
        # macOS opens the menu at any click.
        if platform == "cocoa":
            return
        # Wayland reports no icon position and does not let a window position itself.
        if reason == reason.DoubleClick or (is_click and platform.startswith("wayland")):
            self.open_requested.emit()
        elif self.panel:
            self.panel.close()
        elif is_click and not has_just_closed:
            icon = self.geometry()
            self.show_panel(icon.center() if icon.isValid() else QCursor.pos())


class MenuLines:
    """Shows lines of text in `menu` as disabled actions, above the action `before`."""

    def __init__(self, menu: QMenu, before: QAction) -> None:
        self._menu = menu
        self._before = before
        self._actions: list[QAction] = []

    def list_texts(self) -> list[str]:
        return [action.text().strip() for action in self._actions if action.isVisible()]

    def show_lines(self, lines: list[str]) -> None:
        while len(self._actions) < len(lines):
            self._actions.append(action := QAction(self._menu, enabled=False))
            self._menu.insertAction(self._before, action)
        for index, action in enumerate(self._actions):
            action.setText(escape_menu_text(lines[index]) if index < len(lines) else "")
            action.setVisible(index < len(lines))


def _build_icon_view_model(overview: Overview | None) -> IconViewModel:
    if overview is None:
        return IconViewModel(IconState.FAILING)
    if overview.needs_setup:
        return IconViewModel(IconState.UNTESTED)
    return IconViewModel.from_route(
        get_displayed_routes(overview)[0],
        overview.get_active_provider(Kind.SEARCH).usage.overall,
        has_dot=bool(view_models.list_connection_problems(overview)),
        is_broken=bool(overview.broken_agents),
    )


def _build_detail_lines(overview: Overview) -> list[str]:
    """Return the panel's figures as menu lines, for desktops that cannot open the panel."""
    lines = view_models.list_dsh_sentences(overview)
    for quota in view_models.build_quota_view_models(overview):
        state = SEPARATOR.join(filter(None, (quota.remaining_text, quota.unavailable_label)))
        named = _("{provider}: {detail}").format(provider=quota.name, detail=state)
        lines += [
            named if state else quota.name,
            *(_INDENT + detail_line for detail_line in quota.details),
        ]
    lines.append(SEPARATOR.join(view_models.format_spending_parts(overview)))
    return list(filter(None, lines))


def format_tooltip(lines: list[tuple[str, ...]], system: str) -> str:
    """Join `lines`. If `system` is Windows, keep only the parts that fit its length limit."""
    if system != "win32":
        return _neutralize_markup("\n".join(map(SEPARATOR.join, lines)))
    tooltip = ""
    for line in lines:
        for index, part in enumerate(line):
            longer = f"{tooltip}{SEPARATOR if index else chr(10)}{part}".lstrip()
            if tooltip and len(longer) > _WINDOWS_TOOLTIP_LIMIT:
                return _neutralize_markup(tooltip)
            tooltip = longer[:_WINDOWS_TOOLTIP_LIMIT]
    return _neutralize_markup(tooltip)


def _neutralize_markup(text: str) -> str:
    # Some desktops read tooltips and notifications as markup, and others would show an escape.
    return text.replace("<", "‹").replace("&", "＆")
