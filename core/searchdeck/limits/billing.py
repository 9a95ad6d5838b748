"""Says whether a provider's next call is free, and orders a route so that free calls go first."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from searchdeck.errors import SearchdeckError
from searchdeck.providers.options import CallOptions
from searchdeck.usage.estimates import CostEstimate, CostEstimator


class Billing(Struct, frozen=True, kw_only=True):
    """What the next call with one key costs."""

    cost: CostEstimate
    """The typical cost. It is 0 only if the maximum cost is 0."""
    is_deferrable: bool = False
    """Whether providers that are free go first, because the call would be billed as overage."""
    period_start: datetime | None = None
    renews_at: datetime | None = None
    """The end of the renewing free allowance's period. None if there is no such allowance."""
    free_call_count: float = 0
    """The number of calls at the maximum cost that the remaining free allowance covers."""

    @property
    def is_free(self) -> bool:
        return self.cost.amount == 0


def predict_billing(
    estimator: CostEstimator, options: CallOptions, key_id: str, now: datetime
) -> Billing:
    """Return the billing of the next call with `key_id`, for both routing and prediction.

    If the ledger cannot be read, the call has its full price and keeps its position.
    """
    try:
        allowance = estimator.get_allowance(key_id, now)
        maximum = estimator.estimate_maximum(allowance, now)
        typical = estimator.estimate_typical(allowance, now)
    except SearchdeckError:
        return Billing(cost=estimator.estimate_full_price())
    is_overage = maximum.amount != 0 and allowance.renews_at is not None and allowance.bills_overage
    return Billing(
        cost=maximum if typical.amount == 0 else typical,
        is_deferrable=is_overage and options.overage == "defer",
        period_start=allowance.period_start,
        renews_at=allowance.renews_at,
        free_call_count=allowance.remaining / maximum.drawn if maximum.drawn else 0,
    )


class RoutePlan(Struct, frozen=True, kw_only=True):
    """The order in which a call tries the providers of a route."""

    ordered_ids: tuple[str, ...]
    deferred_ids: frozenset[str]


def plan_route(route: Sequence[tuple[str, Billing | None, bool]]) -> RoutePlan:
    """Move the available free providers ahead of the first deferrable one.

    Each entry of `route` is (provider id, billing, whether the provider is available).
    """
    free_ids = [
        id for id, billing, is_available in route if is_available and billing and billing.is_free
    ]
    ids = [id for id, _billing, _is_available in route]
    deferred_ids = [
        id
        for index, (id, billing, _is_available) in enumerate(route)
        if billing and billing.is_deferrable and not set(ids[index:]).isdisjoint(free_ids)
    ]
    start = ids.index(deferred_ids[0]) if deferred_ids else len(ids)
    return RoutePlan(
        ordered_ids=(*ids[:start], *sorted(ids[start:], key=lambda id: id not in free_ids)),
        deferred_ids=frozenset(deferred_ids),
    )
