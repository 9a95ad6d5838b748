"""Formats the overview for `status`, the slash commands and the tray."""

from searchdeck.errors import Cause, append_command_hint
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck.status.overview import Overview
from searchdeck.status.provider_state import ProviderState
from searchdeck.status.route_status import Health
from searchdeck.text import pad_to_width
from searchdeck.usage import formatting

_LABEL_COLUMNS = 8


def format_missing_fetch_warning(overview: Overview) -> str | None:
    """Return `overview.missing_fetch_warning` with the command that resolves it."""
    warning = overview.missing_fetch_warning
    return warning and append_command_hint(warning, "searchdeck use direct default --fetch")


def format_route_summary(overview: Overview, kind: Kind) -> str:
    """Format the active provider for `kind` and its remaining quota on one line."""
    state = overview.get_active_provider(kind)
    unavailable_reason = state.unavailable_reasons.get(kind)
    quota = (
        state.usage.overall
        if unavailable_reason is None or unavailable_reason.cause is Cause.SPENT
        else None
    )
    detail = formatting.format_quota_summary(quota, overview.now) if quota else state.captions[kind]
    return _("{provider}: {detail}").format(provider=state.name, detail=detail)


def build_tooltip_lines(overview: Overview) -> list[tuple[str, ...]]:
    """Return the tray's tooltip lines, most important first.

    Each line is a tuple of parts, and the tooltip may be truncated after any part.
    """
    active, search = overview.get_active_provider(Kind.SEARCH), overview.routes[Kind.SEARCH]
    accounts = {
        provider_id: _prefix_provider_name(state.name, state.usage.status.summary_parts)
        for provider_id, state in overview.providers.items()
        if state.usage.status and state.signs_in
    }
    account_line = accounts.pop(active.provider.id, None) if search.active_id else None
    if account_line and active.usage.headline:
        account_line += (formatting.format_reading_age(active.usage.headline, overview.now),)
    # The last line already reports that Default has no DSH.
    unhealthy = [
        route for route in overview.routes.values() if route.cause not in {None, Cause.NO_PROVIDER}
    ]
    reasons = dict.fromkeys(route.reason for route in unhealthy if route.reason)
    provider_line = account_line or (format_route_summary(overview, Kind.SEARCH),)
    agents = (
        overview.other_agents_text if overview.uses_only_other_agents else overview.dsh.headline
    )
    return [
        *((problem,) for problem in overview.other_agent_problems),
        *((route.headline,) for route in unhealthy),
        provider_line,
        *((text,) for text in (*reasons, overview.chinese_route_warning) if text),
        *accounts.values(),
        *([(agents,)] if agents else []),
    ]


def _prefix_provider_name(name: str, parts: tuple[str, ...]) -> tuple[str, ...]:
    first_part = _("{provider}: {detail}").format(provider=name, detail=parts[0] if parts else "")
    return (first_part, *parts[1:])


def format_account(overview: Overview, state: ProviderState) -> str | None:
    if state.usage.status is None:
        return None
    text = state.usage.status.format_text(state.usage.quotas, overview.now)
    return "\n\n".join(filter(None, (text, str(state.setup_error or ""))))


def format_status_report(overview: Overview) -> str:
    lines = []
    for kind, route in overview.routes.items():
        lines.append(
            pad_to_width(formatting.format_kind(kind), _LABEL_COLUMNS)
            + format_route_summary(overview, kind)
        )
        if route.health is not Health.OK:
            step = append_command_hint(route.next_step or "", route.command)
            messages = filter(None, (route.headline, route.reason, step))
            lines += [" " * _LABEL_COLUMNS + message for message in messages]
        elif route.detail:
            lines.append(" " * _LABEL_COLUMNS + route.detail)
        if kind is Kind.SEARCH and overview.chinese_route_warning:
            lines.append(" " * _LABEL_COLUMNS + overview.chinese_route_warning)
        if kind is Kind.FETCH and (warning := format_missing_fetch_warning(overview)):
            lines.append(" " * _LABEL_COLUMNS + warning)
    accounts = (
        f"{state.name}\n{text}"
        for state in overview.providers.values()
        if (text := format_account(overview, state))
    )
    dsh = () if overview.uses_only_other_agents else (overview.dsh.headline, overview.dsh.detail)
    agent_lines = [*dsh, *overview.other_agent_problems, overview.other_agents_text]
    if any(agent.needs_reconnect for agent in overview.broken_agents):
        agent_lines.append(
            append_command_hint(_("The doctor can fix this."), "searchdeck doctor --fix")
        )
    agents = "\n".join(filter(None, agent_lines))
    return "\n\n".join((agents, "\n".join(lines), *accounts))
