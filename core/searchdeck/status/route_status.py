"""Defines a route's status, and predicts it from the rules that routing obeys."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import chain, takewhile

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.errors import Cause
from searchdeck.i18n import N_, _, join_names, join_sentences
from searchdeck.ledger.cooldowns import AUTH_FAILURE_CAUSES
from searchdeck.limits.availability import UnavailableReason
from searchdeck.results import Kind
from searchdeck.settings.sections import DEFAULT_PROVIDER, Settings
from searchdeck.status.billing import format_deferral, order_route, plan_states
from searchdeck.status.provider_state import ProviderState
from searchdeck.status.remedy import Remedy, RemedyAction, select_remedy
from searchdeck.usage import formatting

_TRANSIENT_THRESHOLD = timedelta(minutes=2)


class Health(StrEnum):
    """Whether the primary, a fallback or no provider serves a route."""

    OK = "ok"
    DEGRADED = "degraded"
    FAILING = "failing"

    @property
    def severity(self) -> int:
        """The rank of this state, which is higher for a worse one."""
        return list(Health).index(self)


_HEADLINES = {
    (Kind.SEARCH, Health.OK): N_("Searching with {active}"),
    (Kind.SEARCH, Health.DEGRADED): N_("Searching with {active}, not {primary}"),
    (Kind.SEARCH, Health.FAILING): N_("Search is unavailable"),
    (Kind.FETCH, Health.OK): N_("Fetching with {active}"),
    (Kind.FETCH, Health.DEGRADED): N_("Fetching with {active}, not {primary}"),
    (Kind.FETCH, Health.FAILING): N_("Fetch is unavailable"),
}


class RouteStatus(Struct, frozen=True, kw_only=True):
    """The health of one route, with its cause and remedy."""

    kind: Kind
    health: Health
    primary_id: str
    active_id: str | None
    """The id of the provider that will serve the next call."""
    headline: str
    is_billed: bool = False
    """Whether that answer may cost money."""
    cause: Cause | None = None
    """Why the primary is unavailable. If None, the fields below are empty."""
    until: datetime | None = None
    reason_sentences: tuple[str, ...] = ()
    """Why each skipped provider is unavailable, then the recovery time and billing notice."""
    remedy: Remedy | None = None
    next_step: str | None = None
    """The remedy as text, for front ends without buttons."""
    command: str = ""
    is_transient: bool = False
    """Whether the state is transient or expected, and so needs no notification."""
    deferred_ids: frozenset[str] = frozenset()
    """The providers that free ones go before, including those for Chinese queries."""
    deferral_note: str | None = None
    """Why a free provider goes before the first one on the route, which is no fault."""
    is_verified: bool = False
    """Whether the key that serves the next call has succeeded at its current base URL."""
    is_observed: bool = False
    """Whether the fault was observed in recent calls, rather than predicted."""
    affected_caller: str | None = None
    """The caller's name, if the fault was observed for exactly one."""

    @property
    def is_untested(self) -> bool:
        """Whether no fault is known, but no success proves that the route works."""
        return self.health is Health.OK and not self.is_verified

    @property
    def action(self) -> Remedy | None:
        """The one action to offer: `remedy`, or a Test if the route is untested."""
        # Only DSH can run Default, so it cannot be tested.
        if self.is_untested and self.active_id and self.active_id != DEFAULT_PROVIDER:
            return Remedy(action=RemedyAction.TEST, provider=self.active_id)
        return self.remedy

    @property
    def detail(self) -> str | None:
        """The text below the headline: `reason`, or a note on a deferred or untested route."""
        untested_note = _("Not tested yet") if self.is_untested else None
        return self.reason or self.deferral_note or untested_note

    @property
    def reason(self) -> str | None:
        return join_sentences(self.reason_sentences) or None


def predict_route(
    kind: Kind,
    settings: Settings,
    providers: Mapping[str, ProviderState],
    now: datetime,
    *,
    can_connect: bool,
) -> RouteStatus:
    """Return the status that the keys, limits and cooldowns in `providers` predict."""
    route = [providers[id] for id in settings.get_route(kind)]
    # Callers other than DSH pass over Default, so without DSH it is not part of the route.
    route = [state for state in route if not _is_absent(state, kind)] or route
    configured_primary, route = route[0], order_route(route, settings, kind)
    primary, active = route[0], _find_active_provider(route, kind)
    unavailable = list(takewhile(lambda state: state is not active, route))

    health = Health.FAILING
    if active:
        health = Health.OK if active is primary else Health.DEGRADED
    billing = format_billing_notice(active, settings, kind) if active else ""
    status = RouteStatus(
        kind=kind,
        health=health,
        primary_id=primary.provider.id,
        active_id=active.provider.id if active else None,
        headline=format_headline(kind, health, primary, active),
        is_billed=bool(billing),
    )
    if health is Health.OK:
        is_deferred = configured_primary.provider.id != primary.provider.id
        note = format_deferral(configured_primary, primary) if is_deferred else None
        return replace(status, deferral_note=note)

    primary_reason = primary.unavailable_reasons[kind]
    reasons = _format_reasons(unavailable, kind)
    sentences = (
        *reasons,
        _format_recovery_time(primary_reason, primary.name, now, has_fallback=bool(active)),
        billing,
    )
    remedy = select_remedy(
        primary.provider.id,
        primary_reason,
        has_fallback=bool(active),
        takes_key=primary.provider.takes_key,
        can_connect=can_connect,
    )
    return replace(
        status,
        cause=primary_reason.cause,
        until=primary_reason.until,
        reason_sentences=tuple(filter(None, sentences)),
        remedy=remedy,
        next_step=primary_reason.to_failure(primary.name).next_step,
        command=primary_reason.to_failure(primary.name).command,
        is_transient=_is_transient(primary_reason, now, has_fallback=bool(active)),
    )


def format_headline(
    kind: Kind, health: Health, primary: ProviderState, active: ProviderState | None
) -> str:
    """Return the headline of a route that `active` serves, or that no provider does if None."""
    return _(_HEADLINES[kind, health]).format(
        active=active.name if active else "", primary=primary.name
    )


def format_chinese_route_warning(
    settings: Settings, providers: Mapping[str, ProviderState], now: datetime
) -> str | None:
    """Describe the unavailable Chinese-query providers.

    The search route replaces them, so its health is unaffected.
    """
    if not (unavailable := _list_unavailable_chinese_providers(settings, providers, now)):
        return None
    return _("Chinese queries skip {providers}. {reason}").format(
        providers=join_names(state.name for state in unavailable),
        reason=join_sentences(_format_reasons(unavailable, Kind.SEARCH)),
    )


def select_chinese_route_remedy(
    settings: Settings, providers: Mapping[str, ProviderState], now: datetime
) -> Remedy | None:
    """Return the remedy for the first provider that `format_chinese_route_warning` names."""
    if not (unavailable := _list_unavailable_chinese_providers(settings, providers, now)):
        return None
    return select_remedy(
        unavailable[0].provider.id,
        unavailable[0].unavailable_reasons[Kind.SEARCH],
        has_fallback=True,
        takes_key=unavailable[0].provider.takes_key,
        can_connect=False,
    )


def _list_unavailable_chinese_providers(
    settings: Settings, providers: Mapping[str, ProviderState], now: datetime
) -> list[ProviderState]:
    chinese_route = [providers[id] for id in settings.use.search_chinese]
    active = _find_active_provider(chinese_route, Kind.SEARCH)
    full_route = [
        providers[id] for id in dict.fromkeys((*settings.use.search_chinese, *settings.use.search))
    ]
    deferred_ids = plan_states(full_route, Kind.SEARCH).deferred_ids
    return [
        state
        for state in takewhile(lambda state: state is not active, chinese_route)
        # The search route's status already reports its primary.
        if state.provider.id != settings.get_primary(Kind.SEARCH)
        and state.provider.id not in deferred_ids
        and not _is_transient(state.unavailable_reasons[Kind.SEARCH], now, has_fallback=True)
    ]


def _find_active_provider(route: list[ProviderState], kind: Kind) -> ProviderState | None:
    """Return the first available provider, or else the first with only a single timeout."""
    available = (state for state in route if kind not in state.unavailable_reasons)
    slow_once = (state for state in route if _is_single_timeout(state.unavailable_reasons[kind]))
    return next(chain(available, slow_once), None)


def _format_reasons(unavailable: list[ProviderState], kind: Kind) -> list[str]:
    return [state.unavailable_reasons[kind].to_failure(state.name).problem for state in unavailable]


def _is_absent(state: ProviderState, kind: Kind) -> bool:
    return (
        kind in state.unavailable_reasons
        and state.unavailable_reasons[kind].cause is Cause.NO_PROVIDER
    )


def _is_single_timeout(unavailable_reason: UnavailableReason) -> bool:
    return unavailable_reason.cooldown is not None and unavailable_reason.cooldown.is_single_timeout


def _is_transient(
    unavailable_reason: UnavailableReason, now: datetime, *, has_fallback: bool
) -> bool:
    if unavailable_reason.cause is Cause.RATE_LIMITED and unavailable_reason.until:
        return unavailable_reason.until - now <= _TRANSIENT_THRESHOLD
    return unavailable_reason.cause is Cause.NO_PROVIDER or (
        has_fallback and _is_single_timeout(unavailable_reason)
    )


def _format_recovery_time(
    unavailable_reason: UnavailableReason, name: str, now: datetime, *, has_fallback: bool
) -> str:
    if unavailable_reason.until is None or unavailable_reason.cause in AUTH_FAILURE_CAUSES:
        return ""
    wait = unavailable_reason.until - now
    if unavailable_reason.cooldown and not unavailable_reason.cooldown.is_end_known:
        # Without a fallback, the next call retries the provider immediately.
        template = _("{provider} will be retried in {span}.") if has_fallback else ""
    elif wait.days > 0:
        template = _("{provider} will be available on {day}.")
    else:
        template = _("{provider} will be available in {span}.")
    day = formatting.format_day(unavailable_reason.until.astimezone())
    return template.format(provider=name, span=formatting.format_wait(wait), day=day)


def format_billing_notice(state: ProviderState, settings: Settings, kind: Kind) -> str:
    """Return the provider's billing notice, or "" if its next call is free."""
    price = state.provider.get_price(settings.providers[state.provider.id])
    if not price.can_bill(kind) or (kind in state.billing and state.billing[kind].is_free):
        return ""
    if price.free:
        return _("{provider} bills calls beyond its free allowance.").format(provider=state.name)
    is_known = price.get_per_thousand(kind) is not None or price.roughly
    text = _("{provider} is billed.") if is_known else _("{provider} may be billed.")
    return text.format(provider=state.name)
