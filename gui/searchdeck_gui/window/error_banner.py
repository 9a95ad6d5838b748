"""The banner for an action that failed, which is hidden once the error's cause may be gone."""

from collections.abc import Callable

from searchdeck.api import Overview
from searchdeck.errors import (
    AllAttemptsFailedError,
    CallFailure,
    SearchdeckError,
    is_network_failure,
)
from searchdeck.i18n import _
from searchdeck_gui.store import AppStore
from searchdeck_gui.widgets.basic import Button
from searchdeck_gui.widgets.navigation import open_network_settings
from searchdeck_gui.window.banners import Banner


class ErrorBanner(Banner):
    """Shows an error until the state that it depends on changes, or the user dismisses it.

    A failed call depends on the routes. Any other error depends on the settings, the connections
    and the stores, and is also superseded by the next change that succeeds.
    """

    def __init__(self, store: AppStore) -> None:
        self.network_button = Button(
            _("Network settings"), lambda: open_network_settings(self), "link"
        )
        super().__init__("bad", self.network_button, Button(_("Dismiss"), self.clear, "link"))
        self._store = store
        self._get_state: Callable[[Overview], object] = _get_configuration_state
        self._state_at_failure: object = None
        store.changed.connect(self._clear_if_outdated)
        store.change_applied.connect(self._clear_if_superseded)

    def show_error(self, error: SearchdeckError) -> None:
        is_call_error = isinstance(error, CallFailure | AllAttemptsFailedError)
        self._get_state = _get_route_state if is_call_error else _get_configuration_state
        self._state_at_failure = self._read_state()
        self.network_button.setVisible(is_network_failure(error))
        self.set_message(str(error))

    def clear(self) -> None:
        self.set_message(None)

    def _read_state(self) -> object:
        overview = None if self._store.load_error else self._store.overview
        return self._get_state(overview) if overview else None

    def _clear_if_outdated(self) -> None:
        if not self.isHidden() and self._read_state() != self._state_at_failure:
            self.clear()

    def _clear_if_superseded(self) -> None:
        if self._get_state is _get_configuration_state:
            self.clear()


def _get_route_state(overview: Overview) -> object:
    return [
        (
            route.health,
            route.cause,
            route.is_verified,
            route.primary_id,
            route.active_id,
            overview.settings.network.proxy,
            overview.settings.providers[route.primary_id],
            keys.ids if (keys := overview.providers[route.primary_id].keys) else (),
        )
        for route in overview.routes.values()
    ]


def _get_configuration_state(overview: Overview) -> object:
    broken_ids = [agent.id for agent in overview.broken_agents]
    connections = (overview.dsh.state, overview.other_agents, broken_ids)
    return overview.settings, connections, overview.problems
