"""Builds the provider list's rows: their sections, text and available actions."""

from collections.abc import Collection
from enum import Enum
from typing import NamedTuple

from searchdeck.api import (
    DEFAULT_PROVIDER,
    Overview,
    ProviderState,
    Quota,
    SetupState,
    formatting,
    money_formatting,
)
from searchdeck.errors import Cause
from searchdeck.i18n import N_, _
from searchdeck.results import Kind
from searchdeck_gui.widgets.basic import Tone
from searchdeck_gui.widgets.charts import get_quota_tone


class Section(Enum):
    """A section of the provider list. The value is its heading."""

    IN_USE = N_("In use, by priority")
    CHINESE_QUERIES = N_("In use for Chinese queries")
    READY = N_("Ready")
    NOT_SET_UP = N_("Not set up")


class RowAction(Enum):
    """An action on a provider row. The value is its label."""

    USE = N_("Set as primary")
    ADD_FALLBACK = N_("Add as fallback")
    MOVE_UP = N_("Move up")
    MOVE_DOWN = N_("Move down")
    REMOVE = N_("Remove from route")
    REPLACE_KEY = N_("Replace key")
    ALLOW_OVERAGE = N_("Keep using it and pay")


class ProviderRow(NamedTuple):
    """The view model of a provider, or of a section heading if `id` is empty."""

    section: Section
    name: str
    id: str = ""
    aliases: tuple[str, ...] = ()
    """Names that type-ahead also matches, in any language and keyboard layout."""
    caption: str = ""
    cost: str = ""
    """What the next call costs, for a row on the route."""
    tone: Tone = "muted"
    is_primary: bool = False
    badge: str = ""
    badge_tone: Tone = "muted"
    quota: Quota | None = None
    actions: tuple[RowAction, ...] = ()

    @property
    def link(self) -> RowAction | None:
        """The action that the row shows as an inline link."""
        link_actions = (RowAction.REPLACE_KEY, RowAction.ADD_FALLBACK)
        offered = (action for action in link_actions if action in self.actions)
        return None if self.section is Section.IN_USE else next(offered, None)

    @property
    def second_line(self) -> str:
        return formatting.SEPARATOR.join(filter(None, (self.cost, self.caption)))

    @property
    def offer(self) -> RowAction | None:
        """The action that the row shows as a link on a third line."""
        return RowAction.ALLOW_OVERAGE if RowAction.ALLOW_OVERAGE in self.actions else None

    @property
    def appearance(self) -> object:
        quota_state = self.quota and (self.quota.share_remaining, self.quota.stale)
        return self._replace(quota=None), quota_state


def build_rows(overview: Overview, kind: Kind, opened_ids: Collection[str]) -> list[ProviderRow]:
    """Return the rows for `kind`.

    Providers in `opened_ids` are listed even if they are not set up.
    """
    route = overview.settings.get_route(kind)
    chinese_route = overview.settings.use.search_chinese if kind is Kind.SEARCH else ()
    off_route_states = [
        state
        for state in overview.list_capable_providers(kind)
        if state.provider.id not in (*route, *chinese_route)
    ]
    off_route_states.sort(key=lambda state: state.provider.id == DEFAULT_PROVIDER)
    sections = {
        Section.IN_USE: [overview.providers[id] for id in route],
        Section.CHINESE_QUERIES: [
            overview.providers[id] for id in chinese_route if id not in route
        ],
        Section.READY: [state for state in off_route_states if is_set_up(state)],
        Section.NOT_SET_UP: [
            state
            for state in off_route_states
            if not is_set_up(state) and state.provider.id in opened_ids
        ],
    }
    rows = []
    for section, states in sections.items():
        rows += [ProviderRow(section=section, name=_(section.value))] if states else []
        rows += [_build_row(section, state, overview, kind) for state in states]
    return rows


def is_set_up(state: ProviderState) -> bool:
    """Return whether the provider is ready, or has a failing key and stays listed so that it can be
    fixed.
    """
    return state.is_ready or (state.keys is not None and state.config_error is None)


def can_add_fallback(overview: Overview, kind: Kind) -> bool:
    """Return whether the route accepts a fallback. Nothing can follow Default in a search route."""
    return kind is Kind.FETCH or overview.settings.get_primary(kind) != DEFAULT_PROVIDER


def _build_row(
    section: Section, state: ProviderState, overview: Overview, kind: Kind
) -> ProviderRow:
    provider, route = state.provider, overview.settings.get_route(kind)
    badge, badge_tone = (
        _get_badge(state, overview, kind) if section is Section.IN_USE else ("", "muted")
    )
    is_callable = section is Section.IN_USE and kind not in state.unavailable_reasons
    cost = state.cost_labels.get(kind, "") if is_callable else ""
    is_deferred = is_callable and provider.id in overview.routes[kind].deferred_ids
    caption_is_price = _is_caption_a_price(state, kind)
    return ProviderRow(
        section=section,
        name=state.name,
        id=provider.id,
        aliases=(provider.name, provider.id),
        caption="" if cost and caption_is_price else _format_caption(state, overview, kind),
        cost=cost,
        tone="muted" if section is Section.NOT_SET_UP or is_deferred else _get_tone(state, kind),
        is_primary=provider.id == route[0],
        badge=badge,
        badge_tone=badge_tone,
        quota=state.usage.overall,
        actions=_get_actions(state, overview, kind),
    )


def _is_caption_a_price(state: ProviderState, kind: Kind) -> bool:
    """Return whether the provider never has a quota to show, so that its price replaces it."""
    return state.captions[kind] == _("Quota unknown") and not state.can_refresh


def _format_caption(state: ProviderState, overview: Overview, kind: Kind) -> str:
    caption, unavailable_reason = state.captions[kind], state.unavailable_reasons.get(kind)
    is_key_optional = state.provider.offers_keyless and state.setup_state is SetupState.NEEDS_KEY
    if is_key_optional and not overview.settings.is_routed(state.provider.id):
        return _("No key required")
    if unavailable_reason and unavailable_reason.limit and unavailable_reason.until:
        return formatting.append_reset_time(caption, unavailable_reason.until, overview.now)
    if unavailable_reason is None and state.usage.totals and state.usage.overall:
        return formatting.format_brief_quota(state.usage.overall)
    if _is_caption_a_price(state, kind):
        price = state.provider.get_price(overview.settings.providers[state.provider.id])
        return money_formatting.format_price_per_thousand(price, kind)
    return caption


def _get_tone(state: ProviderState, kind: Kind) -> Tone:
    unavailable_reason = state.unavailable_reasons.get(kind)
    if unavailable_reason is None or unavailable_reason.cause is Cause.NO_PROVIDER:
        return get_quota_tone(state.usage.overall)
    return "warning" if state.is_ready else "bad"


def _get_badge(state: ProviderState, overview: Overview, kind: Kind) -> tuple[str, Tone]:
    if overview.routes[kind].active_id == state.provider.id:
        return _("Active"), "good" if overview.routes[kind].is_verified else "muted"
    if state.provider.id in overview.routes[kind].deferred_ids:
        return _("Deferred"), "muted"
    unavailable_reason = state.unavailable_reasons.get(kind)
    if unavailable_reason is None:
        return "", "muted"
    if unavailable_reason.cause is Cause.NO_PROVIDER:
        return _("Requires DSH"), "muted"
    return _("Unavailable"), "warning" if state.is_ready and unavailable_reason.until else "bad"


def _get_actions(state: ProviderState, overview: Overview, kind: Kind) -> tuple[RowAction, ...]:
    id, route = state.provider.id, overview.settings.get_route(kind)
    movable = [route_id for route_id in route if kind is Kind.FETCH or route_id != DEFAULT_PROVIDER]
    can_be_fallback = state.is_ready and id not in route and can_add_fallback(overview, kind)
    offered = {
        RowAction.USE: id != route[0],
        RowAction.ADD_FALLBACK: can_be_fallback,
        RowAction.MOVE_UP: id in movable[1:],
        RowAction.MOVE_DOWN: id in movable[:-1],
        RowAction.REMOVE: id in route and len(route) > 1,
        RowAction.REPLACE_KEY: state.setup_state is SetupState.REJECTED,
        RowAction.ALLOW_OVERAGE: id in overview.routes[kind].deferred_ids
        and kind not in state.unavailable_reasons,
    }
    return tuple(action for action, is_offered in offered.items() if is_offered)
