"""Determines whether an agent can use the providers on the routes, and what it lacks."""

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from searchdeck.agents.base import Agent
from searchdeck.agents.dsh.locator import DshLocator
from searchdeck.credentials import CredentialResolver, CredentialSource
from searchdeck.errors import CallFailure, SearchdeckError
from searchdeck.i18n import _, join_names
from searchdeck.limits.proxy_scope import resolve_provider_proxy
from searchdeck.providers.registry import PROVIDERS
from searchdeck.results import Kind
from searchdeck.settings.proxy import SYSTEM
from searchdeck.settings.sections import DEFAULT_PROVIDER, Settings
from searchdeck.status.overview import Overview
from searchdeck.status.provider_state import ProviderState

if TYPE_CHECKING:
    from searchdeck.agents.dsh.reports import DshReport
    from searchdeck.agents.probe import ProviderAccess


def read_provider_access(
    settings: Settings, keys: CredentialResolver, dsh: DshLocator
) -> dict[str, ProviderAccess]:
    """Return this process's access to each routed provider. No request is sent."""
    from searchdeck.agents.probe import ProviderAccess

    access_by_id = {}
    for provider_id, provider in PROVIDERS.items():
        if provider.service is None or not settings.is_routed(provider_id):
            continue
        has_key, key_error = False, ""
        try:
            has_key = any(keys.build_lookup(settings, provider).resolve_keys(may_prompt=False))
        except CallFailure as failure:
            key_error = failure.copy_with(provider=_(provider.name)).problem
        proxy = resolve_provider_proxy(dsh, provider_id, settings)
        access_by_id[provider_id] = ProviderAccess(has_key, key_error, proxy)
    return access_by_id


def iter_access_gaps(
    agent_name: str,
    agent_access: Mapping[str, ProviderAccess],
    own_access: Mapping[str, ProviderAccess],
    overview: Overview,
) -> Iterator[str]:
    """Yield a problem for each key or proxy that is missing in `agent_access`.

    `own_access` is this process's, from which the missing variables and proxies are named.
    """
    names_by_proxy: dict[str, list[str]] = {}
    for provider_id, own in own_access.items():
        if (access := agent_access.get(provider_id)) is None:
            yield _("The entry uses keys and settings from another Searchdeck data directory.")
            return
        state = overview.providers[provider_id]
        if not access.has_key and (variable := _find_key_variable(state, overview.settings)):
            problem = _describe_withheld_key(agent_name, variable, state)
            yield f"{problem} {_('Save the key in Searchdeck, where every agent can read it.')}"
        elif access.key_error:
            problem = _("{agent} has no usable key for {provider}. {reason}")
            yield problem.format(agent=agent_name, provider=state.name, reason=access.key_error)
        if own.proxy and not access.proxy:
            names_by_proxy.setdefault(own.proxy, []).append(state.name)
    for proxy, names in names_by_proxy.items():
        yield _(
            "{agent} lacks the proxy {address} for {providers}. Set it under Settings, where every"
            " agent can read it."
        ).format(agent=agent_name, address=proxy, providers=join_names(names))


def derive_dsh_access(
    own_access: Mapping[str, ProviderAccess], report: DshReport | None, overview: Overview
) -> dict[str, ProviderAccess]:
    """Return `own_access` adjusted to the environment that DSH last gave in `report`."""
    if report is None:
        return dict(own_access)
    access_by_id, settings = {}, overview.settings
    for provider_id, access in own_access.items():
        state = overview.providers[provider_id]
        options = state.provider.get_options(settings)
        if any(map(report.environment_keys.get, options.key_variables)):
            access = replace(access, has_key=True, key_error="")
        elif _find_key_variable(state, settings):
            access = replace(access, has_key=False)
        if report.proxy == "" and (options.proxy or settings.network.proxy).lower() == SYSTEM:
            access = replace(access, proxy="")
        access_by_id[provider_id] = access
    return access_by_id


def require_search_route(agent: Agent, overview: Overview) -> None:
    """Raise unless a provider on the search route can serve `agent` now."""
    route, reasons = overview.routes[Kind.SEARCH], []
    for provider_id in overview.settings.get_route(Kind.SEARCH):
        state = overview.providers[provider_id]
        if reason := _find_unavailable_reason(agent, state, overview.settings):
            reasons.append(reason)
        elif route.active_id is None and route.affected_caller in {None, agent.client_name}:
            reasons.append(route.reason or "")
        else:
            return
    problem = _("{agent} cannot search through Searchdeck now, so its built-in search stays on.")
    raise SearchdeckError(
        " ".join([problem.format(agent=agent.name), *dict.fromkeys(reasons)]),
        _("Set up a search provider that works, then try again."),
    )


def _find_unavailable_reason(agent: Agent, state: ProviderState, settings: Settings) -> str | None:
    if state.provider.id == DEFAULT_PROVIDER:
        return _("Default works only inside DeepSeek Harness.")
    if unavailable_reason := state.unavailable_reasons.get(Kind.SEARCH):
        return unavailable_reason.to_failure(state.name).problem
    if state.keys and state.key_holders and agent.client_name not in state.keys.callers:
        problem = _("The key for {provider} is visible only to {agents}.")
        return problem.format(provider=state.name, agents=state.key_holders)
    variable = _find_key_variable(state, settings)
    is_key_required = state.provider.get_options(settings).get_missing_key_failure() is not None
    if variable and is_key_required and not agent.passes_key_variables:
        return _describe_withheld_key(agent.name, variable, state)
    return None


def _find_key_variable(state: ProviderState, settings: Settings) -> str | None:
    """Return the variable from which this process reads the provider's key, if it uses one."""
    if state.keys is None or state.keys.source is not CredentialSource.ENVIRONMENT:
        return None
    return next(filter(os.environ.get, state.provider.get_options(settings).key_variables), None)


def _describe_withheld_key(agent_name: str, variable: str, state: ProviderState) -> str:
    problem = _("{agent} does not pass {variable} to Searchdeck, so it has no {provider} key.")
    return problem.format(agent=agent_name, variable=variable, provider=state.name)
