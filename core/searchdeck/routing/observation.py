"""Turns each finished call into evidence for the status: observations and verified keys."""

import os
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.errors import Cause
from searchdeck.ledger.calls import Attempt, CallRecord
from searchdeck.ledger.cooldowns import TIMEOUT_CAUSES
from searchdeck.ledger.observations import (
    LIMIT_CAUSES,
    Miss,
    Observation,
    ObservationRepository,
    fingerprint_limits,
    fingerprint_route,
)
from searchdeck.ledger.requests import CACHED, OK
from searchdeck.providers.registry import PROVIDERS
from searchdeck.results import DSH, Caller, Kind
from searchdeck.settings.sections import DEFAULT_PROVIDER, Settings

_UNCOUNTED_OUTCOMES = {CACHED, Cause.CANCELLED, Cause.BAD_INPUT, Cause.INVALID_URL}
_QUERY_SPECIFIC_CAUSES = {Cause.EMPTY, Cause.PAGE_UNREADABLE, Cause.PRIVATE_ADDRESS}
_CALLER_SPECIFIC_CAUSES = {Cause.MISSING_KEY, Cause.KEY_UNREADABLE, Cause.NO_PROVIDER}
_CONNECTION_CAUSES = {Cause.NETWORK, Cause.PROXY, Cause.TLS, Cause.TIMEOUT, Cause.SLOW}


class CallPlan(Struct, frozen=True, kw_only=True):
    """The settings and route with which a call ran."""

    settings: Settings
    route_ids: Sequence[str] = ()
    """The configured route. It is empty if the caller named a provider."""
    is_draft: bool = False


def observe_call(
    repository: ObservationRepository,
    caller: Caller,
    plan: CallPlan,
    record: CallRecord,
    started_at: datetime,
) -> None:
    """Store what `record` proves about its keys and route. Call it inside a transaction."""
    for attempt in record.attempts:
        if attempt.outcome == OK:
            base_url = PROVIDERS[attempt.provider].get_options(plan.settings).effective_base_url
            repository.mark_verified(attempt.provider, attempt.key_id, base_url)
    if caller.is_test:
        if record.outcome == OK and not plan.is_draft:
            _apply_successful_test(repository, plan.settings, record)
    elif _is_counted(record) and (primary_id := _find_primary_id(caller, plan, record)):
        _update_observation(repository, caller, plan, record, primary_id, started_at)


def _is_counted(record: CallRecord) -> bool:
    # An empty result without a request means that the query's site rules exclude every site.
    is_answered_locally = record.outcome == Cause.EMPTY and not any(
        attempt.sent for attempt in record.attempts
    )
    return record.outcome not in _UNCOUNTED_OUTCOMES and not is_answered_locally


def _find_primary_id(caller: Caller, plan: CallPlan, record: CallRecord) -> str | None:
    """Return the first provider that the call was meant to use, or None if there is none."""
    usable_ids = [id for id in plan.route_ids if id != DEFAULT_PROVIDER or caller.delegate]
    preferred_ids = [id for id in _list_ids_after_deferral(record.attempts) if id in usable_ids]
    # A route of only Default is a fault for an agent, but not for the command line.
    return next(
        iter(preferred_ids or usable_ids or (plan.route_ids if caller.is_agent else ())), None
    )


def _list_ids_after_deferral(attempts: Sequence[Attempt]) -> list[str]:
    """Return the providers of `attempts` in the order that a deferral gave them, or [] without one.

    A provider that a limit stops has no free call left, so it does not go before a deferred one.
    """
    deferrals = [attempt for attempt in attempts if attempt.outcome == Cause.DEFERRED]
    if not deferrals:
        return []
    deferred_ids, start = {attempt.provider for attempt in deferrals}, attempts.index(deferrals[0])
    earlier_ids = [attempt.provider for attempt in attempts[:start]]
    return [id for id in earlier_ids if id not in deferred_ids] + [
        attempt.provider
        for attempt in attempts[start:]
        if attempt.outcome != Cause.DEFERRED
        and (attempt.provider in deferred_ids or attempt.outcome not in LIMIT_CAUSES)
    ]


def _update_observation(
    repository: ObservationRepository,
    caller: Caller,
    plan: CallPlan,
    record: CallRecord,
    primary_id: str,
    started_at: datetime,
) -> None:
    settings, kind = plan.settings, Kind(record.kind)
    is_chinese = plan.route_ids[0] != settings.get_primary(kind)
    primary_fingerprint, fallbacks_fingerprint = fingerprint_route(
        settings, kind, is_chinese, primary_id
    )
    observation = Observation(
        caller=record.caller,
        kind=kind,
        is_chinese=is_chinese,
        primary_id=primary_id,
        primary_fingerprint=primary_fingerprint,
        fallbacks_fingerprint=fallbacks_fingerprint,
        started_at=started_at,
        ended_at=record.at,
        environment_key_ids=_get_environment_key_ids(caller, settings, record),
    )
    if (record.provider, record.outcome) != (primary_id, OK):
        peers = _list_for_primary(repository, settings, record, primary_id)
        previous = next(
            (
                peer
                for peer in peers
                if (peer.caller, peer.is_chinese) == (record.caller, is_chinese)
            ),
            None,
        )
        if previous and started_at < previous.ended_at and record.at > previous.started_at:
            # Concurrent calls count once.
            return
        observation = _add_miss(observation, previous, peers, record, settings)
    repository.upsert_observation(observation, record.at)


def _get_environment_key_ids(
    caller: Caller, settings: Settings, record: CallRecord
) -> dict[str, tuple[str, ...]]:
    """Return the keys from this process's variables, for each provider that `record` tried."""
    # DSH reports its variables when it starts.
    if not caller.is_agent or caller.name == DSH.name:
        return {}
    key_ids: dict[str, tuple[str, ...]] = {}
    for attempt in record.attempts:
        known_ids = key_ids.setdefault(attempt.provider, ())
        variables = PROVIDERS[attempt.provider].get_options(settings).key_variables
        if attempt.key_id and attempt.key_id not in known_ids and any(map(os.getenv, variables)):
            key_ids[attempt.provider] += (attempt.key_id,)
    return key_ids


def _add_miss(
    current: Observation,
    previous: Observation | None,
    peers: Sequence[Observation],
    record: CallRecord,
    settings: Settings,
) -> Observation:
    """Return `current` with the misses of `previous` and the miss in `record`.

    `peers` are the observations of all callers that have the same primary.
    """
    previous = previous or current
    attempts = [attempt for attempt in record.attempts if attempt.provider == current.primary_id]
    miss = _build_miss(attempts, record, settings, current.primary_id)
    if previous.reported_miss and previous.reported_miss.resets_at is None:
        # The reset of a limit does not resolve the misses that preceded it.
        miss = replace(miss, resets_at=None)
    # Default fetches on this computer, so each of its failures belongs to the page.
    is_query_specific = (
        miss.cause in _QUERY_SPECIFIC_CAUSES
        or (current.kind is Kind.FETCH and current.primary_id == DEFAULT_PROVIDER)
        or (PROVIDERS[current.primary_id].is_local and miss.cause in TIMEOUT_CAUSES)
    )
    fallback_id = record.provider if record.provider != current.primary_id else None
    if record.outcome == Cause.EMPTY:
        # A fallback that finds nothing has answered, unless the primary finds nothing either.
        responding_ids = (
            attempt.provider for attempt in record.attempts if attempt.outcome == Cause.EMPTY
        )
        fallback_id = None if miss.cause is Cause.EMPTY else next(responding_ids, None)
    has_peer_succeeded = previous.miss_count > 0 and any(
        not peer.miss_count and previous.ended_at < peer.ended_at <= record.at for peer in peers
    )
    is_caller_specific = miss.cause in _CALLER_SPECIFIC_CAUSES or has_peer_succeeded
    has_same_cause = previous.last_miss is not None and previous.last_miss.cause is miss.cause
    return replace(
        current,
        miss_count=previous.miss_count + 1,
        fault_count=previous.fault_count + (not is_query_specific),
        unanswered_count=0 if fallback_id else previous.unanswered_count + 1,
        last_miss=miss,
        last_fault=previous.last_fault if is_query_specific else miss,
        fallback_id=fallback_id or previous.fallback_id,
        is_caller_specific=(is_caller_specific and not is_query_specific)
        or (previous.is_caller_specific and (has_same_cause or is_query_specific)),
    )


def _build_miss(
    attempts: Sequence[Attempt], record: CallRecord, settings: Settings, primary_id: str
) -> Miss:
    """Return the miss that the primary's `attempts` in `record` describe."""
    cause = Cause(attempts[-1].outcome if attempts else record.outcome)
    may_be_limited = cause is Cause.RATE_LIMITED or not any(
        attempt.sent or attempt.was_cooling for attempt in attempts
    )
    return Miss(
        cause=cause,
        key_ids=_get_key_ids(attempts),
        proxy=attempts[-1].proxy if attempts else None,
        limits_fingerprint=fingerprint_limits(settings, primary_id)
        if may_be_limited and cause not in _CALLER_SPECIFIC_CAUSES
        else None,
        resets_at=min(filter(None, (attempt.resets_at for attempt in attempts)), default=None),
    )


def _apply_successful_test(
    repository: ObservationRepository, settings: Settings, test: CallRecord
) -> None:
    """Clear the misses at the tested provider, except those that `test` did not reproduce."""
    for observation in _list_for_primary(repository, settings, test, test.provider):
        if (miss := observation.last_fault or observation.last_miss) is None:
            continue
        if observation.is_caller_specific or _has_other_conditions(miss, test):
            repository.upsert_observation(replace(observation, is_caller_specific=True), test.at)
        else:
            repository.delete_observation(observation)


def _has_other_conditions(miss: Miss, test: CallRecord) -> bool:
    """Return whether `miss` occurred with other keys or another proxy than `test` used."""
    has_other_keys = bool(miss.key_ids) and miss.key_ids.isdisjoint(_get_key_ids(test.attempts))
    test_proxies = {attempt.proxy for attempt in test.attempts}
    has_other_proxy = miss.cause in _CONNECTION_CAUSES and miss.proxy not in {None, *test_proxies}
    return has_other_keys or has_other_proxy


def _get_key_ids(attempts: Sequence[Attempt]) -> frozenset[str]:
    # An empty id means keyless only if a request was sent.
    return frozenset(attempt.key_id for attempt in attempts if attempt.key_id or attempt.sent)


def _list_for_primary(
    repository: ObservationRepository,
    settings: Settings,
    record: CallRecord,
    primary_id: str | None,
) -> list[Observation]:
    return [
        observation
        for observation in repository.list_observations(settings, record.at)
        if (observation.kind, observation.primary_id) == (record.kind, primary_id)
    ]
