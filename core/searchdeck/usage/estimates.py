"""Estimates the cost of the next request and of a finished one."""

from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.ledger.requests import CLOCK_TOLERANCE
from searchdeck.providers.base import Provider
from searchdeck.providers.options import DEFAULT_RESULT_COUNT, CallOptions
from searchdeck.providers.price import Charge, Currency
from searchdeck.results import VISION, Kind
from searchdeck.usage.free_allowance import AllowanceState, FreeAllowanceTracker
from searchdeck.usage.repositories import Ledger

COST_DECIMAL_PLACES = 9
"""The rounding precision: finer than any price, coarser than floating-point error."""

_CHARGE_LOOKBACK = timedelta(days=31)


class CostEstimate(Struct, frozen=True, kw_only=True):
    """The estimated cost of one request."""

    amount: float | None
    """None means unknown."""
    currency: Currency
    drawn: float = 0
    """The amount requested from the free allowance, in the allowance's unit."""
    covered: float = 0
    """The part of `drawn` that the remaining allowance covered."""


class CostEstimator:
    """Estimates costs for one provider and kind of call. Its methods can block."""

    def __init__(
        self,
        ledger: Ledger,
        provider: Provider,
        options: CallOptions,
        kind: str,
        result_count: int | None = None,
    ) -> None:
        """`result_count` is the number of results requested. None selects the default."""
        self.price = provider.get_price(options)
        self.zero_cost = CostEstimate(amount=0, currency=self.price.currency)
        self._ledger = ledger
        self._id = provider.id
        self.kind = kind
        self._result_count = result_count or options.max_results or DEFAULT_RESULT_COUNT
        # Calls at a custom price also consume the allowance, which matters once that price is
        # removed.
        has_allowance = provider.get_profile(options).price.free is not None
        self._allowance = FreeAllowanceTracker(ledger, provider, options) if has_allowance else None

    def get_allowance(
        self, key_id: str, now: datetime, lost_at: datetime | None = None
    ) -> AllowanceState:
        """Return the free allowance that applies to the next request with `key_id`.

        If counts were lost at `lost_at`, that period's free allowance is assumed exhausted.
        """
        if self._allowance is None or self.price.set_by_user:
            return AllowanceState()
        return self._allowance.get_state(key_id, now, lost_at)

    def estimate_full_price(self) -> CostEstimate:
        """Estimate a typical request without an allowance. This does not read the ledger."""
        return replace(self.zero_cost, amount=self.price.estimate_call_cost(self.kind))

    def estimate_typical(self, allowance: AllowanceState, now: datetime) -> CostEstimate:
        """Estimate the next request at its typical size."""
        units = self.price.get_default_units(self.kind)
        return self._build_estimate(units, self._predict_charge(0, now), allowance.remaining)

    def estimate_maximum(self, allowance: AllowanceState, now: datetime) -> CostEstimate:
        """Estimate the most that the next request can cost."""
        return self._build_estimate(*self._get_maximum_usage(now), allowance.remaining)

    def estimate_finished(
        self,
        key_id: str,
        now: datetime,
        units: float | None,
        charge: Charge | None,
        reserved: CostEstimate | None,
    ) -> CostEstimate:
        """Estimate a finished request.

        `units` of None means that it was interrupted, and it counts at its maximum cost.
        """
        if units is None or self.kind == VISION:
            units, charge = self._get_maximum_usage(now)
        # Later reservations assumed this request's share of the allowance, so it keeps that share.
        allowance_remaining = max(
            self.get_allowance(key_id, now).remaining, reserved.covered if reserved else 0
        )
        return self._build_estimate(units, charge, allowance_remaining)

    def _get_maximum_usage(self, now: datetime) -> tuple[float, Charge | None]:
        is_search = self.kind == Kind.SEARCH
        surcharge = self.price.compute_surcharge(self._result_count) if is_search else 0
        units = self.price.get_max_units(self.kind, self._result_count)
        return units, self._predict_charge(surcharge, now)

    def _predict_charge(self, surcharge: float, now: datetime) -> Charge | None:
        """Return the list price with `surcharge`, or the latest charge if that is higher.

        None means that the list price applies.
        """
        start = self._allowance.get_period(now)[0] if self._allowance else now - _CHARGE_LOOKBACK
        # A service that has just charged more than its list says will likely do so again.
        latest = self._ledger.requests.get_latest_charge(
            self._id, self.kind, start, now + CLOCK_TOLERANCE
        )
        # A positive net charge shows that the free allowance is spent, whatever the local count.
        list_cost = (
            0 if self.price.reports_net_charge else self.price.estimate_call_cost(self.kind) or 0
        )
        amount = max(latest or 0, list_cost + surcharge)
        return Charge(amount=amount, currency=self.price.currency) if amount > list_cost else None

    def _build_estimate(
        self, units: float, charge: Charge | None, allowance_remaining: float
    ) -> CostEstimate:
        if charge and charge.currency != self.price.currency and not self.price.set_by_user:
            return CostEstimate(amount=charge.amount, currency=charge.currency)
        charged = charge.amount if charge else None
        drawn = self._allowance.compute_usage(self.kind, units, charged) if self._allowance else 0
        covered = (
            0 if charged and self.price.reports_net_charge else min(drawn, allowance_remaining)
        )
        estimate = replace(self.zero_cost, drawn=drawn, covered=covered)
        if drawn and not round(drawn - covered, COST_DECIMAL_PLACES):
            return estimate
        full_cost = self._compute_full_cost(units, charged)
        billed_share = 1 - covered / drawn if drawn else 1
        amount = None if full_cost is None else round(full_cost * billed_share, COST_DECIMAL_PLACES)
        return replace(estimate, amount=amount)

    def _compute_full_cost(self, units: float, charged: float | None) -> float | None:
        if charged is not None and not self.price.set_by_user:
            return charged
        if not units:
            return 0
        per_thousand = self.price.get_per_thousand(self.kind)
        return None if per_thousand is None else per_thousand * units / 1000
