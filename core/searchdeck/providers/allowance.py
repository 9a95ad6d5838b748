"""Account data that a service reports: plans, and the remaining amount of each allowance."""

from datetime import datetime

from msgspec import Struct

from searchdeck.i18n import N_


class Balance(Struct, frozen=True):
    """What remains of one allowance, window or prepaid amount."""

    label: str
    unit: str
    remaining: float | None
    limit: float | None
    resets_at: datetime | None
    spent_by: tuple[str, ...] = ("",)
    """The values of `ServiceProfile.balance_tag` for which a search consumes this balance."""
    rate: float = 1
    """The amount that one unit of a call's cost consumes; 0 if unknown."""
    period_hours: float | None = None
    paid_beyond: float | None = None
    """The paid usage beyond the limit, if the service bills overage."""
    is_key_limit: bool = False
    """Whether this is a limit on one key, rather than a balance of its account."""


def build_money_balance(amount: float | None, currency: str, per_thousand: float | None) -> Balance:
    """Return a prepaid balance in `currency`, which costs `per_thousand` for 1,000 calls."""
    return Balance(
        label=N_("Balance"),
        unit=currency,
        remaining=None if amount is None else max(amount, 0),
        limit=None,
        resets_at=None,
        rate=(per_thousand or 0) / 1000,
    )


class Plan(Struct, frozen=True):
    """A subscription on an account."""

    name: str
    status: str | None = None
    ends_at: datetime | None = None
    renews: bool = False
    grants: tuple[str, ...] = ()
    """Entitlements that have no balance of their own."""


class Account(Struct, frozen=True):
    """The balances and plans that a service reports for one key."""

    balances: tuple[Balance, ...] = ()
    plans: tuple[Plan, ...] = ()
    cycle_hours: float | None = None
    """0 means a one-time grant."""
    has_no_plan: bool = False
    """Whether the service explicitly reported that there is no plan."""
