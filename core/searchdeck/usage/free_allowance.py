"""Computes a provider's remaining free allowance from local counts and quota readings."""

from datetime import UTC, datetime, timedelta

from msgspec import Struct

from searchdeck.ledger.readings import Reading
from searchdeck.providers.allowance import Balance
from searchdeck.providers.base import Provider
from searchdeck.providers.options import CallOptions
from searchdeck.results import Kind
from searchdeck.usage.accounts import AccountResolver
from searchdeck.usage.repositories import Ledger

_EPOCH = datetime.fromtimestamp(0, UTC)


class AllowanceState(Struct, frozen=True, kw_only=True):
    """What remains of one key's free allowance. The defaults describe no allowance."""

    remaining: float = 0
    period_start: datetime | None = None
    renews_at: datetime | None = None
    """None if the allowance does not renew."""
    bills_overage: bool = True
    """False if the service's reading shows that it rejects calls past the allowance."""
    is_count_lost: bool = False
    """Whether `remaining` is 0 only because the ledger was replaced in this period."""


class FreeAllowanceTracker:
    """Tracks a free allowance, in money if the service grants money and otherwise in its units."""

    def __init__(self, ledger: Ledger, provider: Provider, options: CallOptions) -> None:
        profile = provider.get_profile(options)
        assert provider.service is not None
        assert profile.price.free is not None
        self._ledger = ledger
        self._provider = provider
        self._options = options
        self._service = provider.service
        self._balance_tag = profile.balance_tag
        self._price = profile.price
        self._free = profile.price.free

    def compute_usage(self, kind: str, units: float, charged: float | None = None) -> float:
        """Return how much allowance a request uses.

        `charged` is the cost that the service reported.
        """
        list_cost = units * (self._price.get_per_thousand(kind) or 0) / 1000
        if self._free.credit is None:
            # A request that is charged above its list price draws proportionally more units.
            return units * max(charged / list_cost, 1) if charged and list_cost else units
        return list_cost if charged is None else charged

    def get_state(
        self, key_id: str, now: datetime, lost_at: datetime | None = None
    ) -> AllowanceState:
        """Return the allowance of the account that `key_id` belongs to.

        If `lost_at` is in the current period, the local count is not trusted.
        """
        accounts = AccountResolver(self._ledger.readings, self._provider, self._options)
        start, end = self.get_period(now)
        reported = self._get_reported_balance(accounts, key_id, now)
        if reported and self._free.credit is None:
            # The reading reflects the plan's real size and usage by other clients.
            balance, drawn_since = reported
            return AllowanceState(
                remaining=max((balance.remaining or 0) - drawn_since, 0),
                period_start=start,
                renews_at=balance.resets_at or end,
                bills_overage=balance.paid_beyond is not None or self._price.reports_net_charge,
            )
        if lost_at and lost_at >= start:
            return AllowanceState(period_start=start, renews_at=end, is_count_lost=True)
        used = self._get_usage_since(accounts, key_id, start) + self._get_imported_usage(start)
        if end:
            # After a clock correction, requests can be dated in a later period.
            used -= self._get_usage_since(accounts, key_id, end)
        if reported and reported[0].limit:
            # Such a reading counts calls against a limit that is not the credit.
            balance, drawn_since = reported
            calls = (balance.limit or 0) - (balance.remaining or 0)
            used = max(used, self.compute_usage(Kind.SEARCH, calls) + drawn_since)
        size = self._free.units if self._free.credit is None else self._free.credit
        return AllowanceState(remaining=max(size - used, 0), period_start=start, renews_at=end)

    def get_period(self, now: datetime) -> tuple[datetime, datetime | None]:
        """Return the start and end of the period at `now`. A one-time allowance has no end."""
        today = self._service.get_start_of_day(now)
        if self._free.period == "day":
            return today, today + timedelta(days=1)
        if self._free.period == "month":
            first = today.replace(day=1)
            return first, (first + timedelta(days=31)).replace(day=1)
        return _EPOCH, None

    def _get_reported_balance(
        self, accounts: AccountResolver, key_id: str, now: datetime
    ) -> tuple[Balance, float] | None:
        """Return the service's balance for this period, and the allowance used since.

        A key without a reading takes the lowest balance of the other keys in its account.
        """
        balances = {
            id: balance
            for id, reading in accounts.readings.items()
            if accounts.is_same_account(key_id, id)
            and (balance := self._find_current_balance(reading, now))
        }
        return min(
            (
                (balances[id], self._get_usage_since_reading(accounts, id, now))
                for id in ([key_id] if key_id in balances else balances)
            ),
            key=lambda reported: (reported[0].remaining or 0) - reported[1],
            default=None,
        )

    def _find_current_balance(self, reading: Reading, now: datetime) -> Balance | None:
        for balance in reading.account.balances:
            is_current = balance.resets_at is None or balance.resets_at > now
            is_drawn_on = self._balance_tag in balance.spent_by and balance.unit == self._price.unit
            if reading.read_at and is_current and is_drawn_on and balance.remaining is not None:
                return balance
        return None

    def _get_usage_since_reading(
        self, accounts: AccountResolver, key_id: str, now: datetime
    ) -> float:
        reading = accounts.readings[key_id]
        read_at = reading.read_at or now
        if reading.draws is None:
            # An earlier release stored this reading.
            since = read_at if read_at <= now else self.get_period(now)[0]
            return self._get_usage_since(accounts, key_id, since)
        totals = self._ledger.readings.count_draws(self._provider.id, pending_at=min(read_at, now))
        return sum(
            max(total - reading.draws.before.get(id, 0), 0)
            for id, total in totals.items()
            if accounts.is_same_account(key_id, id)
        )

    def _get_usage_since(self, accounts: AccountResolver, key_id: str, since: datetime) -> float:
        rows = self._ledger.requests.get_allowance_usage(self._provider.id, since)
        return sum(
            drawn + self.compute_usage(kind, old_units)
            for id, kind, drawn, old_units in rows
            if accounts.is_same_account(key_id, id)
        )

    def _get_imported_usage(self, start: datetime) -> float:
        """Return the usage imported from an older plugin, whose totals have no key or day."""
        if self._free.period == "day":
            return 0
        calls = sum(
            call_count
            for (id, month), call_count in self._ledger.requests.get_imported_months().items()
            if id == self._provider.id and month >= f"{start:%Y-%m}"
        )
        return self.compute_usage(Kind.SEARCH, calls)
