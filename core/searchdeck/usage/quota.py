"""Computes the remaining quota of a key or key pool from readings and later requests."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.i18n import N_
from searchdeck.ledger.readings import Reading
from searchdeck.ledger.requests import CLOCK_TOLERANCE, KeyHistory
from searchdeck.providers.allowance import Balance
from searchdeck.providers.base import DailyAllowance, MonthlyCapAllowance, Service
from searchdeck.providers.options import CallOptions
from searchdeck.providers.price import CURRENCIES
from searchdeck.usage.forecast import IDLE_INTERVAL

STALE_AFTER = IDLE_INTERVAL + timedelta(minutes=15)
LOW_SHARE = 0.2
# Without a reading there is no known reset, so an old refusal stops counting.
_REFUSAL_TTL = timedelta(days=1)

QuotaSource = Literal["service", "counted"]


class Quota(Struct, frozen=True, kw_only=True):
    """The remaining amount of one allowance or balance."""

    label: str
    unit: str
    remaining: float | None
    limit: float | None
    resets_at: datetime | None
    source: QuotaSource
    read_at: datetime
    stale: bool = False
    is_drawn_on: bool = True
    period_hours: float | None = None
    runs_out_at: datetime | None = None
    """When this quota runs out across the key pool, at the recent usage rate."""
    keys_in_forecast: int = 1
    rate: float = 1
    """The amount that one unit of a call's cost consumes; see `Balance.rate`."""
    paid_beyond: float | None = None
    """The paid overage, set once the quota is exhausted and usage is billed."""
    is_overdrawn: bool = False
    """Whether the service has served more calls than it reported as remaining."""
    is_from_refusal: bool = False
    """Whether exhaustion is known only from a rejected request, not a reading."""

    @property
    def is_spent(self) -> bool:
        return self.remaining == 0 and self.paid_beyond is None

    @property
    def share_remaining(self) -> float | None:
        if self.remaining == 0:
            return 0
        if self.remaining is None or not self.limit:
            return None
        return min(self.remaining / self.limit, 1)

    @property
    def has_meter(self) -> bool:
        """Whether a percentage can be shown. A money balance has no limit."""
        return bool(self.limit) and self.remaining is not None

    @property
    def is_low(self) -> bool:
        return self.share_remaining is not None and self.share_remaining <= LOW_SHARE


def compute_key_quotas(
    service: Service[Any],
    options: CallOptions,
    reading: Reading,
    history: KeyHistory,
    now: datetime,
    account: Sequence[KeyHistory],
    pool: Sequence[KeyHistory] = (),
) -> tuple[list[Quota], Quota | None]:
    """Return all quotas and the lowest one that a search uses.

    The keys in `account` share the balances, and those in `pool` share a cap.
    """
    balances, read_at = reading.account.balances, reading.read_at or now
    source: QuotaSource = "service"
    histories = account
    if isinstance(allowance := service.allowance, DailyAllowance):
        midnight = service.get_start_of_day(now)
        calls = allowance.get_call_limit(options)
        balances = (
            Balance(
                N_("Today"),
                N_("calls"),
                calls,
                calls,
                midnight + timedelta(days=1),
                period_hours=24,
            ),
        )
        source, read_at = "counted", midnight
    elif isinstance(allowance, MonthlyCapAllowance) and options.monthly_cap and not balances:
        source, read_at = "counted", service.get_start_of_day(now).replace(day=1)
        balances, histories = (
            (_build_monthly_cap_balance(options.monthly_cap, read_at),),
            pool or histories,
        )

    profile = service.get_profile(options)
    balance_tag, kinds = profile.balance_tag, profile.kinds_sharing_search_quota
    spent = (
        sum(key_history.get_units_spent(read_at).cost for key_history in histories)
        if balances
        else 0
    )
    if source == "counted" and (end := balances[0].resets_at):
        # After a clock correction, requests can be dated in a later period.
        spent -= sum(key_history.get_units_spent(end).cost for key_history in histories)
    quotas = [
        _build_quota(
            balance, spent if balance_tag in balance.spent_by else None, source, read_at, now
        )
        for balance in balances
    ]
    drawn_on = [index for index, balance in enumerate(balances) if balance_tag in balance.spent_by]
    if not drawn_on:
        refused_at = history.get_exhaustion_time(now - _REFUSAL_TTL, now, kinds)
        exhausted_balance = Balance(N_("Allowance"), N_("calls"), 0, None, None)
        if refused_at is None:
            return quotas, None
        headline = replace(
            _build_quota(exhausted_balance, 0, "service", refused_at, now), is_from_refusal=True
        )
        return [headline, *quotas], headline

    lowest_index = min(drawn_on, key=lambda index: _get_remaining_share(quotas[index]))
    # Ignore refusals from before the last reset.
    reset = balances[lowest_index].resets_at
    if refused_at := history.get_exhaustion_time(
        reset if reset and reset <= now else min(read_at, now), now, kinds
    ):
        quotas[lowest_index] = replace(
            quotas[lowest_index],
            remaining=0,
            source="service",
            read_at=refused_at,
            stale=False,
            paid_beyond=None,
            is_overdrawn=False,
            is_from_refusal=source == "counted" or not quotas[lowest_index].is_spent,
        )
    return quotas, quotas[lowest_index]


def _build_monthly_cap_balance(cap: int, start: datetime) -> Balance:
    end = (start + timedelta(days=31)).replace(day=1)
    return Balance(N_("Monthly cap"), N_("calls"), cap, cap, end, period_hours=720)


def _get_remaining_share(quota: Quota) -> float:
    return math.inf if quota.share_remaining is None else quota.share_remaining


def _build_quota(
    balance: Balance, spent: float | None, source: QuotaSource, since: datetime, now: datetime
) -> Quota:
    has_reset = balance.resets_at is not None and balance.resets_at <= now
    read_at = now if source == "counted" else since
    remaining, paid = None, None
    if balance.remaining is not None and not has_reset:
        remaining = round(balance.remaining - (spent or 0) * balance.rate, 2)
        if remaining <= 0 and balance.paid_beyond is not None:
            paid = balance.paid_beyond - remaining
    return Quota(
        label=balance.label,
        unit=balance.unit,
        remaining=None if remaining is None else max(remaining, 0),
        limit=balance.limit,
        resets_at=None if has_reset else balance.resets_at,
        source=source,
        read_at=read_at,
        is_drawn_on=spent is not None,
        period_hours=balance.period_hours,
        rate=balance.rate,
        stale=has_reset or not -CLOCK_TOLERANCE <= now - read_at <= STALE_AFTER,
        paid_beyond=paid,
        is_overdrawn=remaining is not None and remaining < 0,
    )


def compute_pool_totals(
    own: Sequence[Quota], others: Sequence[Sequence[Quota]], *, shares_cap: bool
) -> tuple[Quota, ...]:
    """Return a pool-wide total for each quota in `own`, or () unless all can be summed."""
    totals = []
    for quota in own:
        if shares_cap and quota.source == "counted":
            totals.append(quota)
            continue
        same = [
            key_quota for quotas in others for key_quota in quotas if key_quota.label == quota.label
        ]
        parts = [quota, *same]
        if len(same) != len(others) or not all(
            _is_summable(key_quota, quota.unit) for key_quota in parts
        ):
            return ()
        totals.append(_sum_quotas(parts))
    return tuple(totals)


def _is_summable(quota: Quota, unit: str) -> bool:
    # Keys may share one account's money, and percentages may be of different wholes.
    is_count = quota.unit == unit and unit not in (*CURRENCIES, "%")
    return is_count and quota.remaining is not None and quota.paid_beyond is None


def _sum_quotas(parts: Sequence[Quota]) -> Quota:
    limits = [key_quota.limit for key_quota in parts if key_quota.limit]
    return replace(
        parts[0],
        remaining=sum(key_quota.remaining or 0 for key_quota in parts),
        limit=sum(limits) if len(limits) == len(parts) else None,
        resets_at=min(
            (key_quota.resets_at for key_quota in parts if key_quota.resets_at), default=None
        ),
        read_at=min(key_quota.read_at for key_quota in parts),
        stale=any(key_quota.stale for key_quota in parts),
    )
