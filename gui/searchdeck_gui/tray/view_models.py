"""The view models that the tray's icon, panel and menu share."""

from typing import NamedTuple

from searchdeck.api import (
    DEFAULT_PROVIDER,
    DshState,
    Overview,
    ProviderState,
    Quota,
    Remedy,
    RemedyAction,
    formatting,
    money_formatting,
)
from searchdeck.i18n import _
from searchdeck.results import Kind


class QuotaViewModel(NamedTuple):
    """The data for one provider's row."""

    provider_id: str
    name: str
    remaining_text: str
    quota: Quota | None
    unavailable_label: str
    details: tuple[str, ...]


def list_connection_problems(overview: Overview) -> list[str]:
    """Return a line for each broken connection, or else for DSH if nothing is connected."""
    if overview.broken_agents:
        return [agent.format_problem() for agent in overview.broken_agents]
    is_dsh_usable = overview.dsh.state not in {DshState.NOT_CONNECTED, DshState.BROKEN}
    is_expected = is_dsh_usable or overview.uses_only_other_agents or overview.needs_setup
    return [] if is_expected else [overview.dsh.headline]


def get_connection_remedy(overview: Overview) -> Remedy | None:
    """Return the action that addresses `list_connection_problems`, or None if there are none."""
    if not list_connection_problems(overview):
        return None
    if any(agent.needs_reconnect for agent in overview.broken_agents):
        action = RemedyAction.RECONNECT
    elif overview.broken_agents or overview.dsh.state is DshState.BROKEN:
        action = RemedyAction.OPEN_DOCTOR
    else:
        action = RemedyAction.CONNECT
    return Remedy(action=action, provider=DEFAULT_PROVIDER)


def format_dsh_line(overview: Overview) -> str:
    """Return DSH's last search while it is in use; otherwise its state, or the other connected
    agents.
    """
    if overview.uses_only_other_agents:
        return overview.other_agents_text
    return overview.dsh.detail if overview.dsh.state is DshState.IN_USE else overview.dsh.headline


def list_dsh_sentences(overview: Overview) -> list[str]:
    """Return `format_dsh_line` as separate sentences."""
    dsh = overview.dsh
    if dsh.state is not DshState.IN_USE:
        return [format_dsh_line(overview)]
    return [
        dsh.last_search,
        *(text for error in dsh.errors for text in (error.problem, error.next_step)),
    ]


def build_quota_view_models(overview: Overview) -> list[QuotaViewModel]:
    """Return a view model for each provider on a route and each signed-in account."""
    use, states = overview.settings.use, overview.providers
    kinds = dict.fromkeys((*use.search, *use.search_chinese), Kind.SEARCH)
    for id in use.fetch:
        if id != DEFAULT_PROVIDER:
            kinds.setdefault(id, Kind.FETCH)
    for id, state in states.items():
        if state.signs_in and state.keys:
            kinds.setdefault(id, Kind.SEARCH)
    return [_build_quota_view_model(overview, states[id], kind) for id, kind in kinds.items()]


def format_spending_parts(overview: Overview) -> list[str]:
    """Return this month's spending for the panel and the menu, or [] if there is none."""
    if not (overview.spending and overview.spending.total):
        return []
    return money_formatting.format_spending_parts(
        overview.spending.total, overview.settings.spending
    )


def _build_quota_view_model(overview: Overview, state: ProviderState, kind: Kind) -> QuotaViewModel:
    quota, now = state.usage.overall, overview.now
    unavailable_label = state.unavailable_labels.get(kind, "")
    remaining_text = "" if unavailable_label or state.signs_in else state.captions[kind]
    details = []
    if quota:
        remaining_text = formatting.format_remaining(quota)
        has_several = len({key_quota.label for key_quota in state.usage.quotas}) > len(
            state.usage.keys
        )
        window = _(quota.label) if has_several else ""
        reset = ""
        if quota.resets_at:
            reset = _("Resets in {span}").format(
                span=formatting.format_duration(quota.resets_at - now)
            )
        source = (
            _("local count")
            if quota.source == "counted"
            else formatting.format_reading_age(quota, now)
        )
        details = [_join_parts(window, reset, source)]
        if not unavailable_label:
            details.append(formatting.format_forecast(quota, now) or "")
    if status := state.usage.status:
        details.append(_join_parts(status.token or "", _format_plan_end(state)))
    details.append(state.usage.refresh_problem or "")
    return QuotaViewModel(
        provider_id=state.provider.id,
        name=state.name,
        remaining_text=remaining_text,
        quota=quota,
        unavailable_label=unavailable_label,
        details=tuple(filter(None, details)),
    )


def _format_plan_end(state: ProviderState) -> str:
    ends = [plan.ends_at for plan in state.usage.plans if plan.ends_at and not plan.renews]
    if not ends:
        return ""
    return _("plan expires {day}").format(day=formatting.format_day(min(ends).astimezone()))


def _join_parts(*parts: str) -> str:
    line = formatting.SEPARATOR.join(filter(None, parts))
    return line[:1].upper() + line[1:]
