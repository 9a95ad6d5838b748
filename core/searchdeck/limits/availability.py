"""Predicts whether a provider can serve the next call, by the rules that failover follows."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.errors import CallFailure, Cause, SearchdeckError
from searchdeck.ledger.cooldowns import KEY_FAILURE_CAUSES, Cooldown, ProviderCooldowns
from searchdeck.limits.billing import Billing
from searchdeck.limits.enforcement import LimitEnforcer
from searchdeck.limits.spending_policy import SpendingPolicy
from searchdeck.providers.base import Provider
from searchdeck.settings.credential_store import KeyNotFoundError
from searchdeck.settings.sections import Settings
from searchdeck.usage.quota import STALE_AFTER, Quota
from searchdeck.usage.repositories import Ledger
from searchdeck.usage.summary import KeyUsage

_SPENDING_CAUSES = {Cause.OVER_BUDGET, Cause.OVERAGE_STOPPED, Cause.FREE_ONLY}


def can_try_next_key(cause: Cause) -> bool:
    """Return whether `cause` allows the provider's next key.

    After other causes, the request may have been billed.
    """
    return cause in KEY_FAILURE_CAUSES or cause in {
        Cause.RESERVED,
        *_SPENDING_CAUSES,
        Cause.KEY_UNREADABLE,
    }


class UnavailableReason(Struct, frozen=True, kw_only=True):
    """Why a provider or one of its keys is unavailable."""

    cause: Cause
    detail: str = ""
    next_step: str = ""
    command: str = ""
    key_id: str | None = None
    until: datetime | None = None
    """When it is retried, or when the limit or quota resets."""
    limit: str | None = None
    """The name of the limit that was reached; see `LimitReached.limit`."""
    cooldown: Cooldown | None = None

    @classmethod
    def from_failure(cls, failure: CallFailure) -> UnavailableReason:
        return cls(
            cause=failure.cause,
            detail=failure.detail,
            next_step=failure.next_step,
            command=failure.command,
        )

    def to_failure(self, provider_name: str) -> CallFailure:
        return CallFailure(
            self.cause, self.detail, provider_name, next_step=self.next_step, command=self.command
        )


class Availability(Struct, frozen=True, kw_only=True):
    """A provider's predicted availability, overall and by key."""

    unavailable_reason: UnavailableReason | None = None
    """None if the provider is available."""
    key_id: str | None = None
    """The id of the key that the next call uses."""
    by_key: dict[str, UnavailableReason] = {}
    billing: Billing | None = None
    """The billing of the next call. None if a fault or a cap stops every key."""
    has_limits: bool = False
    """Whether its requests must be counted in the ledger before they are sent."""


def predict_availability(
    ledger: Ledger,
    settings: Settings,
    policy: SpendingPolicy,
    provider: Provider,
    pool: Sequence[KeyUsage],
    kind: str,
    now: datetime,
    missing_key_ids: Collection[str] = (),
) -> Availability:
    cooldowns = ProviderCooldowns()
    with suppress(SearchdeckError):
        cooldowns = ledger.cooldowns.get_cooldowns(provider.id, settings, kind)
    options = provider.get_options(settings)
    limits = LimitEnforcer(ledger, provider, options, kind, policy)
    uses_search_quota = kind in provider.get_profile(options).kinds_sharing_search_quota
    by_key, billing_by_key = {}, {}
    for key_usage in pool:
        key_id = key_usage.key.id
        missing = _check_missing_key(key_id, missing_key_ids)
        limit = _check_limits(limits, key_usage, now)
        fault = _check_cooldown(
            cooldowns.get_unresolved_cooldown(key_id, now), key_id, now
        ) or _check_quota(key_usage.headline if uses_search_quota else None, key_id)
        if unavailable_reason := missing or limit or fault:
            by_key[key_id] = unavailable_reason
        # A key that only a spending limit stops is still deferred, as in routing.
        if not (missing or fault) and (limit is None or limit.cause in _SPENDING_CAUSES):
            billing_by_key[key_id] = limits.predict_billing(key_id, now)
    availability = Availability(
        unavailable_reason=next(iter(by_key.values()), None),
        by_key=by_key,
        billing=next(iter(billing_by_key.values()), None),
        has_limits=limits.has_limits,
    )
    paid_ids = {id for id, billing in billing_by_key.items() if not billing.is_free}
    for key_id in sorted((key_usage.key.id for key_usage in pool), key=paid_ids.__contains__):
        unavailable_reason = by_key.get(key_id)
        if unavailable_reason is None:
            return replace(
                availability, unavailable_reason=None, key_id=key_id, billing=billing_by_key[key_id]
            )
        if not can_try_next_key(unavailable_reason.cause):
            return replace(availability, unavailable_reason=unavailable_reason)
    return availability


def _check_missing_key(key_id: str, missing_key_ids: Collection[str]) -> UnavailableReason | None:
    if key_id not in missing_key_ids:
        return None
    return UnavailableReason(
        cause=Cause.KEY_UNREADABLE, detail=KeyNotFoundError().problem, key_id=key_id
    )


def _check_limits(
    limits: LimitEnforcer, usage: KeyUsage, now: datetime
) -> UnavailableReason | None:
    # A call refreshes the quota first, so an unknown reserve blocks it only after a recent reading
    # gave no data.
    requested_at = usage.reading.requested_at
    was_requested = (
        requested_at is not None
        and now - requested_at <= STALE_AFTER
        and not usage.reading.is_from_future(now)
    )
    reached = limits.find_reached_limit(usage.key.id, now, must_know_reserve=was_requested)
    if reached is None:
        return None
    unavailable_reason = UnavailableReason.from_failure(reached)
    return replace(
        unavailable_reason, key_id=usage.key.id, until=reached.until, limit=reached.limit
    )


def _check_cooldown(
    cooldown: Cooldown | None, key_id: str, now: datetime
) -> UnavailableReason | None:
    if cooldown is None or cooldown.is_short_rate_limit:
        return None
    has_expiry = cooldown.until > now and cooldown.cause is not Cause.CLIENT_REFUSED
    until = cooldown.until if has_expiry else None
    return UnavailableReason(cause=cooldown.cause, key_id=key_id, until=until, cooldown=cooldown)


def _check_quota(quota: Quota | None, key_id: str) -> UnavailableReason | None:
    """Return a reason only if the service reported `quota` exhausted.

    Many services continue past a free allowance.
    """
    # A rejected request has its own cooldown, which tracks what resolves it.
    if quota is None or quota.is_from_refusal:
        return None
    if quota.is_spent and quota.source == "service" and not quota.is_overdrawn:
        return UnavailableReason(cause=Cause.SPENT, key_id=key_id, until=quota.resets_at)
    return None
