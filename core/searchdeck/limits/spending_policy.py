"""Decides whether a request that may cost money is allowed."""

from collections.abc import Sequence
from datetime import datetime

from searchdeck.errors import Cause
from searchdeck.ledger.requests import KEYLESS
from searchdeck.limits.limit_reached import LimitReached, build_counts_lost_failure
from searchdeck.providers.options import CallOptions
from searchdeck.providers.price import CURRENCIES, Price
from searchdeck.providers.registry import PROVIDERS
from searchdeck.results import Kind
from searchdeck.settings.sections import Settings, get_budget_setting_name
from searchdeck.usage import money_formatting
from searchdeck.usage.estimates import COST_DECIMAL_PLACES, CostEstimate, CostEstimator
from searchdeck.usage.free_allowance import AllowanceState
from searchdeck.usage.repositories import Ledger
from searchdeck.usage.spending import get_month_bounds, get_month_spending

FREE_ONLY_SETTING = "spending.free_only"


class SpendingPolicy:
    """Applies `spending.free_only`, `overage = "stop"` and the monthly budgets.

    It caches the month's spending, so create one per reservation or status read.
    """

    def __init__(self, ledger: Ledger, settings: Settings, route_ids: Sequence[str] = ()) -> None:
        """`route_ids` lists the call's providers, which can precede the configured route."""
        self._ledger = ledger
        self._settings = settings
        self._spending = settings.spending
        self._route_ids = route_ids
        self._spent: dict[str, float] = {}

    def is_applicable(self, price: Price, options: CallOptions, kind: str) -> bool:
        """Return whether any spending limit can block a call of `kind` at `price`."""
        per_thousand = price.get_per_thousand(kind)
        if per_thousand == 0:
            return False
        if self._spending.free_only or options.overage == "stop":
            return True
        currencies = CURRENCIES if per_thousand is None else (price.currency,)
        return any(map(self._spending.get_budget, currencies))

    def find_reached_limit(
        self, estimator: CostEstimator, options: CallOptions, key_id: str, now: datetime
    ) -> LimitReached | None:
        """Return the limit that the maximum cost of the next request with `key_id` would pass."""
        cost, allowance = self._estimate_maximum(estimator, key_id, now)
        if cost.amount == 0:
            return None
        if self._spending.free_only:
            limit = LimitReached(Cause.FREE_ONLY, limit=FREE_ONLY_SETTING)
        elif options.overage == "stop":
            limit = LimitReached(Cause.OVERAGE_STOPPED, limit="overage")
        elif budget_limit := (
            self._check_budget(cost, now) or self._check_route_budgets(cost, estimator.kind, now)
        ):
            limit = budget_limit
        else:
            return None
        if allowance.is_count_lost and limit.cause is not Cause.OVER_BUDGET and allowance.renews_at:
            return build_counts_lost_failure(limit.cause, allowance.renews_at)
        limit.until = min(filter(None, (limit.until, allowance.renews_at)), default=None)
        return limit

    def _estimate_maximum(
        self, estimator: CostEstimator, key_id: str, now: datetime
    ) -> tuple[CostEstimate, AllowanceState]:
        allowance = estimator.get_allowance(key_id, now, self._ledger.database.get_data_loss_time())
        return estimator.estimate_maximum(allowance, now), allowance

    def _check_budget(self, cost: CostEstimate, now: datetime) -> LimitReached | None:
        currency, budget = cost.currency, self._spending.get_budget(cost.currency)
        if not (cost.amount and budget):
            return None
        start, end = get_month_bounds(now)
        lost_at = self._ledger.database.get_data_loss_time()
        if lost_at and lost_at >= start:
            return build_counts_lost_failure(Cause.OVER_BUDGET, end)
        if currency not in self._spent:
            self._spent[currency] = get_month_spending(self._ledger, currency, now)
        if round(self._spent[currency] + cost.amount - budget, COST_DECIMAL_PLACES) <= 0:
            return None
        detail = money_formatting.format_budget_usage(self._spent[currency], budget, currency)
        return LimitReached(
            Cause.OVER_BUDGET, detail, limit=get_budget_setting_name(currency), until=end
        )

    def _check_route_budgets(
        self, cost: CostEstimate, kind: str, now: datetime
    ) -> LimitReached | None:
        """If `cost` is unknown, return a budget that stops any provider on the route."""
        if cost.amount is not None:
            return None
        route_kind = Kind.FETCH if kind == Kind.FETCH else Kind.SEARCH
        for id in dict.fromkeys((*self._route_ids, *self._settings.get_route(route_kind))):
            options = PROVIDERS[id].get_options(self._settings)
            if options.overage == "stop":
                continue
            estimator = CostEstimator(self._ledger, PROVIDERS[id], options, route_kind)
            limits = []
            for key_id in self._list_key_ids(id):
                routed_cost, allowance = self._estimate_maximum(estimator, key_id, now)
                if (limit := self._check_budget(routed_cost, now)) and limit.until:
                    limit.until = min(limit.until, allowance.renews_at or limit.until)
                limits.append(limit)
            if all(limits):
                return limits[0]
        return None

    def _list_key_ids(self, provider_id: str) -> list[str]:
        """Return the provider's key ids without a credential lookup, which could block."""
        saved_ids = [key.id for key in self._settings.saved_keys.get(provider_id, ())]
        return saved_ids or self._ledger.requests.list_key_ids(provider_id) or [KEYLESS]
