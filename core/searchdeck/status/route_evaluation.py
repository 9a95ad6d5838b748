"""Evaluates a route as the worse of its prediction and each caller's observed calls."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from searchdeck.errors import CallFailure, Cause, SearchdeckError, get_cause_label
from searchdeck.i18n import N_, _, join_names
from searchdeck.ledger.observations import LIMIT_CAUSES, MISS_THRESHOLD, Miss, Observation
from searchdeck.limits.availability import UnavailableReason
from searchdeck.results import USER, Kind
from searchdeck.settings.sections import DEFAULT_PROVIDER, Settings
from searchdeck.status.billing import iter_deferrals
from searchdeck.status.call_formatting import format_caller
from searchdeck.status.provider_state import ProviderState
from searchdeck.status.remedy import Remedy, RemedyAction, select_remedy
from searchdeck.status.route_status import (
    Health,
    RouteStatus,
    format_billing_notice,
    format_headline,
    predict_route,
)

_EVIDENCE_SENTENCES = {
    Kind.SEARCH: N_("{provider} did not serve the last {count} searches from {callers}."),
    Kind.FETCH: N_("{provider} did not serve the last {count} fetches from {callers}."),
}
_SINGLE_CALLER_HEADLINES = {
    (Kind.SEARCH, Health.DEGRADED): N_("{caller} is searching with {active}, not {primary}"),
    (Kind.SEARCH, Health.FAILING): N_("Search is unavailable in {caller}"),
    (Kind.FETCH, Health.DEGRADED): N_("{caller} is fetching with {active}, not {primary}"),
    (Kind.FETCH, Health.FAILING): N_("Fetch is unavailable in {caller}"),
}


def evaluate_route(
    kind: Kind,
    settings: Settings,
    providers: Mapping[str, ProviderState],
    observations: Sequence[Observation],
    now: datetime,
    *,
    can_connect: bool,
) -> RouteStatus:
    """Return the status of the route for `kind`, which every front end renders.

    If `observations` are no worse than the prediction, the prediction is returned, because it
    applies to all callers and knows when the fault ends.
    """
    status = predict_route(kind, settings, providers, now, can_connect=can_connect)
    faults = [
        (observation, miss)
        for observation in observations
        if observation.kind is kind and (miss := observation.reported_miss)
    ]
    faults.sort(key=lambda fault: fault[0].ended_at, reverse=True)
    callers = sorted({observation.caller for observation, _miss in faults})
    observed_statuses = [
        _build_observed_status(observation, miss, callers, settings, providers)
        for observation, miss in faults
    ]
    # A transient prediction gives no notification, so it must not hide a run of misses.
    status = max(
        (status, *observed_statuses),
        key=lambda candidate: (candidate.health.severity, not candidate.is_transient),
    )
    is_verified = bool(status.active_id and kind in providers[status.active_id].verified_kinds)
    deferred_ids = frozenset(
        state.provider.id
        for deferred_kind, state, _free_state in iter_deferrals(settings, providers)
        if deferred_kind is kind
    )
    return replace(status, deferred_ids=deferred_ids, is_verified=is_verified)


def _build_observed_status(
    observation: Observation,
    miss: Miss,
    callers: Sequence[str],
    settings: Settings,
    providers: Mapping[str, ProviderState],
) -> RouteStatus:
    """Return the status that `observation` shows. `callers` names every affected caller."""
    kind, primary = observation.kind, providers[observation.primary_id]
    active = _find_observed_fallback(observation, settings, providers)
    health = Health.DEGRADED if active else Health.FAILING
    affected_caller = callers[0] if len(callers) == 1 else None
    headline = format_headline(kind, health, primary, active)
    if affected_caller not in {None, USER.name}:
        headline = _(_SINGLE_CALLER_HEADLINES[kind, health]).format(
            caller=format_caller(observation.caller),
            active=active.name if active else "",
            primary=primary.name,
        )
    evidence = _(_EVIDENCE_SENTENCES[kind]).format(
        provider=primary.name,
        count=observation.miss_count if affected_caller else MISS_THRESHOLD,
        callers=join_names([_format_caller_name(caller) for caller in callers]),
    )
    remedy, failure = _select_observed_remedy(observation, miss, primary, bool(active))
    billing = format_billing_notice(active, settings, kind) if active else ""
    return RouteStatus(
        kind=kind,
        health=health,
        primary_id=primary.provider.id,
        active_id=active.provider.id if active else None,
        headline=headline,
        is_billed=bool(billing),
        cause=miss.cause,
        reason_sentences=tuple(filter(None, (evidence, failure.problem, billing))),
        remedy=remedy,
        next_step=failure.next_step,
        command=failure.command,
        affected_caller=affected_caller,
        is_observed=True,
    )


def _find_observed_fallback(
    observation: Observation, settings: Settings, providers: Mapping[str, ProviderState]
) -> ProviderState | None:
    """Return the fallback that answers the caller of `observation`, or None if none does."""
    is_unanswered = observation.unanswered_count >= MISS_THRESHOLD
    if is_unanswered and observation.has_same_fallbacks(settings):
        return None
    available_ids = [
        id
        for id in observation.list_fallback_ids(settings)
        if observation.kind not in providers[id].unavailable_reasons
    ]
    if observation.fallback_id in available_ids:
        return providers[observation.fallback_id]
    # Only the caller's own calls show whether it accepts delegation to Default.
    return next((providers[id] for id in available_ids if id != DEFAULT_PROVIDER), None)


def _select_observed_remedy(
    observation: Observation, miss: Miss, primary: ProviderState, has_fallback: bool
) -> tuple[Remedy, SearchdeckError]:
    """Return the action that addresses `miss`, and the failure whose text explains it."""
    provider_id, caller = primary.provider.id, _format_caller_name(observation.caller)
    remedy = select_remedy(
        provider_id,
        UnavailableReason(cause=miss.cause),
        has_fallback=has_fallback,
        takes_key=primary.provider.takes_key,
        can_connect=False,
    )
    failure = CallFailure(miss.cause, provider=primary.name)
    if miss.cause in LIMIT_CAUSES:
        problem = _("It was unavailable at the time ({cause}), but may have recovered.")
        return Remedy(action=RemedyAction.TRY_NOW, provider=provider_id), SearchdeckError(
            problem.format(cause=get_cause_label(miss.cause)),
            _("Run a test to confirm that it has recovered."),
        )
    if miss.cause is Cause.MISSING_KEY and primary.keys:
        problem = _("The key is in a variable that {caller} does not pass to Searchdeck.")
        return remedy, SearchdeckError(
            problem.format(caller=caller),
            _("Save the key in Searchdeck, where every agent can read it."),
            command=f"searchdeck key set {provider_id}",
        )
    if miss.cause is Cause.KEY_UNREADABLE:
        return Remedy(action=RemedyAction.OPEN_DOCTOR, provider=provider_id), SearchdeckError(
            failure.problem, _("Unlock the keyring, or switch to file storage under Settings.")
        )
    may_be_proxy = remedy.action in {RemedyAction.TRY_NOW, RemedyAction.OPEN_NETWORK}
    if observation.is_caller_specific and may_be_proxy:
        remedy = Remedy(action=RemedyAction.OPEN_NETWORK, provider=provider_id)
        problem = _("{problem} It works outside {caller}.")
        return remedy, SearchdeckError(
            problem.format(problem=failure.problem, caller=caller),
            _("Set the proxy in Searchdeck, or restart the agent with the same variables."),
        )
    return remedy, failure


def _format_caller_name(caller: str) -> str:
    return _("the command line") if caller == USER.name else format_caller(caller)
