"""Checks that each provider on a route can answer, for every connected agent."""

import os
from collections.abc import Iterator, Sequence

from searchdeck.agents.registry import AGENTS
from searchdeck.agents.status import AgentStatus
from searchdeck.credentials import CredentialSource
from searchdeck.doctor.report import Finding
from searchdeck.errors import Cause
from searchdeck.i18n import _
from searchdeck.settings.sections import DEFAULT_PROVIDER
from searchdeck.status.overview import Overview
from searchdeck.status.remedy import Remedy, RemedyAction, select_remedy

_KEY_ACCESS_CAUSES = {Cause.MISSING_KEY, Cause.KEY_UNREADABLE, Cause.BAD_KEY, Cause.SIGNED_OUT}


def check_routes(overview: Overview, agents: Sequence[AgentStatus]) -> Iterator[Finding]:
    """Yield the findings for the routes in `overview`, as the connected `agents` use them."""
    yield from _check_health(overview)
    yield from _check_fallback_keys(overview)
    yield from _check_key_variables(overview, agents)
    if overview.chinese_route_warning:
        yield Finding(problem=overview.chinese_route_warning, next_step="", is_fault=False)


def _check_health(overview: Overview) -> Iterator[Finding]:
    for route in overview.routes.values():
        # Default's predicted faults are those of DSH's files, which the other checks name.
        is_dsh_fault = route.primary_id == DEFAULT_PROVIDER and route.cause is not Cause.UNKNOWN
        if route.reason and (route.is_observed or not is_dsh_fault):
            opens_doctor = route.remedy and route.remedy.action is RemedyAction.OPEN_DOCTOR
            is_primary_ready = overview.providers[route.primary_id].is_ready
            yield Finding(
                problem=route.reason,
                next_step=route.next_step or "",
                command=route.command,
                remedy=None if opens_doctor else route.remedy,
                kind=route.kind,
                is_fault=route.is_observed or route.active_id is None or not is_primary_ready,
            )


def _check_fallback_keys(overview: Overview) -> Iterator[Finding]:
    """Yield a warning for each fallback without a usable key that no route status names."""
    for kind, route in overview.routes.items():
        for provider_id in overview.settings.get_route(kind)[1:]:
            state = overview.providers[provider_id]
            reason = state.unavailable_reasons.get(kind)
            if reason is None or reason.cause not in _KEY_ACCESS_CAUSES:
                continue
            failure = reason.to_failure(state.name)
            if failure.problem not in route.reason_sentences:
                yield Finding(
                    problem=_("A fallback is unavailable. {reason}").format(reason=failure.problem),
                    next_step=failure.next_step,
                    command=failure.command,
                    remedy=select_remedy(
                        provider_id,
                        reason,
                        has_fallback=False,
                        takes_key=state.provider.takes_key,
                        can_connect=False,
                    ),
                    kind=kind,
                    is_fault=False,
                )


def _check_key_variables(overview: Overview, agents: Sequence[AgentStatus]) -> Iterator[Finding]:
    """Yield a fault for each routed key that is only in a variable that an agent withholds."""
    agent_names = [
        agent.name
        for agent in agents
        if agent.is_connected and agent.id in AGENTS and not AGENTS[agent.id].passes_key_variables
    ]
    for provider_id, state in overview.providers.items():
        is_from_variable = state.keys and state.keys.source is CredentialSource.ENVIRONMENT
        if not (is_from_variable and state.needs_key and overview.settings.is_routed(provider_id)):
            continue
        variables = state.provider.get_options(overview.settings).key_variables
        variable = next(filter(os.environ.get, variables), variables[0])
        problem = _("{agent} does not pass {variable} to Searchdeck, so it has no {provider} key.")
        for agent_name in agent_names:
            yield Finding(
                problem=problem.format(agent=agent_name, variable=variable, provider=state.name),
                next_step=_("Save the key in Searchdeck, where every agent can read it."),
                command=f"searchdeck key set {provider_id}",
                remedy=Remedy(action=RemedyAction.ADD_KEY, provider=provider_id),
                kind=state.provider.main_kind,
            )
