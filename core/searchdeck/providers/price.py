"""List prices, free allowances, and the charges that services report."""

import math
from datetime import date
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.i18n import N_
from searchdeck.results import Kind

Currency = Literal["USD", "CNY"]
CURRENCIES: tuple[Currency, ...] = get_args(Currency)
RESULTS_IN_BASE_PRICE = 10
"""Services bill one search for up to this many results."""


class Charge(Struct, frozen=True, kw_only=True):
    """The cost of a call as reported in the service's response."""

    amount: float
    currency: Currency


class FreeAllowance(Struct, frozen=True, kw_only=True):
    """The units that a service provides at no charge in each `period`."""

    units: float
    period: Literal["day", "month", "once"]
    credit: float | None = None
    """The allowance as money, in the price's currency. `units` is the searches that it buys."""


class Price(Struct, frozen=True, kw_only=True):
    """The price of 1,000 of the units in which a provider's responses report `cost`."""

    search: float | None
    """None means unknown, and 0 free or included in a plan."""
    fetch: float | None = None
    currency: Currency = "USD"
    unit: str = N_("calls")
    units_per_search: float = 1
    units_per_fetch: float = 1
    max_units_per_fetch: float | None = None
    """The most units that one fetch can use, if that exceeds `units_per_fetch`."""
    bills_per_ten_results: bool = False
    """Whether a search uses `units_per_search` for each ten results."""
    surcharge_per_result: float = 0
    """The amount that each result may add to the price of a search."""
    surcharge_per_extra_result: float = 0
    """The amount that each result past `RESULTS_IN_BASE_PRICE` adds."""
    free: FreeAllowance | None = None
    read_on: date | None = None
    """The month in which the price list was read. None if there is none, as when self-hosted."""
    roughly: tuple[float, float] | None = None
    """The estimated range of an unknown `search` price. For display only, never summed."""
    in_plan: bool = False
    """Whether the price is 0 because a subscription covers it."""
    set_by_user: bool = False
    reports_net_charge: bool = False
    """The service has already deducted the free allowance from each `Charge` that it reports."""

    def get_per_thousand(self, kind: str) -> float | None:
        # No price list has a per-call price for vision.
        other = self.search if self.set_by_user or self.in_plan else None
        return {Kind.SEARCH.value: self.search, Kind.FETCH.value: self.fetch}.get(kind, other)

    def get_default_units(self, kind: str) -> float:
        search, fetch = self.units_per_search, self.units_per_fetch
        return {Kind.SEARCH.value: search, Kind.FETCH.value: fetch}.get(kind, 1)

    def get_max_units(self, kind: str, result_count: int) -> float:
        """Return the most units that a call of `kind` for `result_count` results can use."""
        if kind == Kind.SEARCH and self.bills_per_ten_results:
            return self.units_per_search * math.ceil(result_count / RESULTS_IN_BASE_PRICE)
        if kind == Kind.FETCH and self.max_units_per_fetch:
            return self.max_units_per_fetch
        return self.get_default_units(kind)

    def compute_surcharge(self, result_count: int) -> float:
        """Return the most that `result_count` results add to the list price of a search."""
        extra_count = max(result_count - RESULTS_IN_BASE_PRICE, 0)
        return (
            result_count * self.surcharge_per_result + extra_count * self.surcharge_per_extra_result
        )

    def estimate_call_cost(self, kind: str) -> float | None:
        """Return the cost of a typical call of `kind` beyond the free allowance, or None if
        unknown.
        """
        per_thousand = self.get_per_thousand(kind)
        return None if per_thousand is None else per_thousand * self.get_default_units(kind) / 1000

    def can_bill(self, kind: str) -> bool:
        """Return whether a call of `kind` may be billed. An unknown price counts as billable."""
        return self.get_per_thousand(kind) != 0

    def override(self, per_thousand: float) -> Price:
        """Return a copy with the user's price, `per_thousand`, which applies to every call without
        an allowance or plan.
        """
        return replace(
            self,
            search=per_thousand,
            fetch=per_thousand,
            free=None,
            read_on=None,
            roughly=None,
            in_plan=False,
            set_by_user=True,
        )


FREE = Price(search=0, fetch=0)
IN_PLAN = Price(search=0, fetch=0, in_plan=True)
UNKNOWN_PRICE = Price(search=None)
