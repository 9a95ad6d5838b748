"""Ranks the current problems, so that the header and the tray show the same one first."""

from typing import NamedTuple

from searchdeck.api import (
    DEFAULT_PROVIDER,
    DSH_ID,
    AgentStatus,
    DshState,
    Overview,
    Remedy,
    RemedyAction,
    RouteStatus,
)
from searchdeck.errors import Cause
from searchdeck.i18n import _, ngettext
from searchdeck.results import Kind
from searchdeck_gui.widgets.basic import Tone
from searchdeck_gui.widgets.indicators import get_route_tone


class StatusViewModel(NamedTuple):
    """One status or problem, with the one action that addresses it."""

    tone: Tone
    headline: str
    sentences: tuple[str, ...] = ()
    remedy: Remedy | None = None
    kind: Kind = Kind.SEARCH

    @classmethod
    def from_route(cls, route: RouteStatus) -> StatusViewModel:
        sentences = route.reason_sentences or tuple(filter(None, [route.detail]))
        return cls(get_route_tone(route), route.headline, sentences, route.action, route.kind)

    @property
    def detail(self) -> str:
        return " ".join(self.sentences)

    @property
    def is_fault(self) -> bool:
        return self.tone in {"warning", "bad"}


def rank_statuses(overview: Overview) -> tuple[StatusViewModel, list[StatusViewModel]]:
    """Return the status to show first, and the other problems, most urgent first.

    The first is the worst fault of a route or a connection, or else the search route's status.
    """
    if overview.needs_setup:
        search = StatusViewModel(
            "muted",
            _("Not set up"),
            (_("Pick a provider, and connect a coding agent."),),
            _build_remedy(RemedyAction.PICK_PROVIDER),
        )
        statuses = [search]
    else:
        search = StatusViewModel.from_route(overview.routes[Kind.SEARCH])
        statuses = [StatusViewModel.from_route(route) for route in get_displayed_routes(overview)]
    faults = [status for status in statuses if status.is_fault] + _list_connection_faults(overview)
    faults.sort(key=lambda fault: fault.tone != "bad")
    first, *others = faults or [search]
    if faults and _is_connect_missing(overview, faults):
        connect = _build_remedy(RemedyAction.CONNECT)
        others.append(StatusViewModel("warning", overview.dsh.headline, remedy=connect))
    return first, others + _list_warnings(overview)


def get_displayed_routes(overview: Overview) -> list[RouteStatus]:
    """Return the search route, and the fetch route if it has its own problem, least
    healthy first.
    """
    search, fetch = overview.routes[Kind.SEARCH], overview.routes[Kind.FETCH]
    # The user did not choose Default without DSH, and a failure that both routes share is shown
    # once.
    is_same_failure = (fetch.primary_id, fetch.cause, fetch.health) == (
        search.primary_id,
        search.cause,
        search.health,
    )
    if fetch.cause in {None, Cause.NO_PROVIDER} or is_same_failure:
        return [search]
    return sorted((search, fetch), key=lambda route: -route.health.severity)


def format_problem_count(first: StatusViewModel, count: int) -> str:
    """Return the label for `count` problems besides the status `first`."""
    if first.is_fault:
        return ngettext("{count} more problem", "{count} more problems", count).format(count=count)
    return ngettext("{count} warning", "{count} warnings", count).format(count=count)


def _list_connection_faults(overview: Overview) -> list[StatusViewModel]:
    faults = [_build_agent_fault(agent) for agent in overview.broken_agents if agent.id != DSH_ID]
    dsh = overview.dsh
    if dsh.state in {DshState.BROKEN, DshState.OUTDATED}:
        remedy = _select_repair(needs_reconnect=dsh.needs_reconnect)
        faults.insert(0, StatusViewModel("warning", dsh.headline, (dsh.detail,), remedy))
    return faults


def _build_agent_fault(agent: AgentStatus) -> StatusViewModel:
    headline = _("The connection to {agent} is broken").format(agent=agent.name)
    remedy = _select_repair(needs_reconnect=agent.needs_reconnect)
    return StatusViewModel("warning", headline, (agent.detail,), remedy)


def _is_connect_missing(overview: Overview, faults: list[StatusViewModel]) -> bool:
    """Return whether no agent is connected, DSH can be, and none of `faults` offers that."""
    return (
        overview.dsh.state is DshState.NOT_CONNECTED
        and not overview.uses_only_other_agents
        and not any(fault.remedy == _build_remedy(RemedyAction.CONNECT) for fault in faults)
    )


def _list_warnings(overview: Overview) -> list[StatusViewModel]:
    """Return the problems that leave the health of both routes unchanged."""
    doctor = _build_remedy(RemedyAction.OPEN_DOCTOR)
    warnings = [
        StatusViewModel("warning", str(error), remedy=doctor) for error in overview.dsh.errors
    ]
    if text := overview.chinese_route_warning:
        warnings.append(StatusViewModel("warning", text, remedy=overview.chinese_route_remedy))
    if text := overview.missing_fetch_warning:
        remedy = _build_remedy(RemedyAction.PICK_PROVIDER)
        warnings.append(StatusViewModel("warning", text, remedy=remedy, kind=Kind.FETCH))
    return warnings


def _select_repair(*, needs_reconnect: bool) -> Remedy:
    return _build_remedy(RemedyAction.RECONNECT if needs_reconnect else RemedyAction.OPEN_DOCTOR)


def _build_remedy(action: RemedyAction) -> Remedy:
    return Remedy(action=action, provider=DEFAULT_PROVIDER)
