"""The checkable provider list in the tray menu and in the panel's Switch menu."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu

from searchdeck.api import SEPARATOR, Overview, get_provider_ids
from searchdeck.i18n import _
from searchdeck.results import Kind

ProviderActions = dict[Kind, dict[str, QAction]]


def add_provider_actions(menu: QMenu, use: Callable[[str, Kind], object]) -> ProviderActions:
    search = _add_group(menu, Kind.SEARCH, use)
    fetch = _add_group(menu.addMenu(_("Fetch with")), Kind.FETCH, use)
    return {Kind.SEARCH: search, Kind.FETCH: fetch}


def update_provider_actions(choices: ProviderActions, overview: Overview) -> None:
    for kind, actions in choices.items():
        ready_ids = {
            state.provider.id for state in overview.list_capable_providers(kind) if state.is_ready
        }
        for provider_id, action in actions.items():
            state = overview.providers[provider_id]
            action.setText(escape_menu_text(SEPARATOR.join((state.name, state.captions[kind]))))
            action.setVisible(provider_id in ready_ids or state is overview.get_primary(kind))
        actions[overview.settings.get_primary(kind)].setChecked(True)


def escape_menu_text(text: str) -> str:
    return text.replace("&", "&&")


def _add_group(menu: QMenu, kind: Kind, use: Callable[[str, Kind], object]) -> dict[str, QAction]:
    group, actions = QActionGroup(menu), {}
    for provider_id in get_provider_ids(kind):
        action = group.addAction(menu.addAction(provider_id, partial(use, provider_id, kind)))
        action.setCheckable(True)
        action.setVisible(False)
        actions[provider_id] = action
    return actions
