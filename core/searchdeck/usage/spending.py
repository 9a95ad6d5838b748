"""Computes a month's spending per currency and forecasts the current month."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from msgspec import Struct

from searchdeck.ledger.requests import OK, PENDING
from searchdeck.providers.price import Currency
from searchdeck.providers.registry import PROVIDERS
from searchdeck.settings.sections import Settings
from searchdeck.storage.migrations import QUARTER_SECONDS
from searchdeck.usage.estimates import COST_DECIMAL_PLACES
from searchdeck.usage.repositories import Ledger

_FORECAST_WINDOW = timedelta(days=7)
_MIN_OBSERVED_DURATION = timedelta(days=1)
_KNOWN_PROVIDER_CONDITION = f"provider IN ({', '.join('?' * len(PROVIDERS))})"


class CurrencySpending(Struct, frozen=True, kw_only=True):
    """Estimated spending in one currency."""

    currency: Currency
    known: float
    unpriced_calls: int
    """The number of calls of unknown cost, which `known` excludes."""
    forecast: float | None = None
    """The whole month's forecast at the recent spending rate."""
    saved: float = 0
    """The list price of the calls that free allowances covered."""

    @property
    def amount(self) -> float | None:
        """The known spending, or None if only calls of unknown cost may have been billed."""
        return None if self.unpriced_calls and not self.known else self.known


class MonthSpending(Struct, frozen=True, kw_only=True):
    """One month's spending, with an entry for each currency that had a request."""

    total: tuple[CurrencySpending, ...] = ()
    by_provider: dict[str, tuple[CurrencySpending, ...]] = {}

    def get_for_provider(self, provider_id: str | None) -> tuple[CurrencySpending, ...]:
        """Return the spending of `provider_id`, or of all providers if it is None."""
        return self.by_provider.get(provider_id, ()) if provider_id else self.total

    def get_known_amount(self, currency: str) -> float:
        return sum(part.known for part in self.total if part.currency == currency)


class _ProviderSpending(Struct, frozen=True, kw_only=True):
    provider: str
    currency: Currency
    known: float = 0
    recent: float = 0
    saved: float = 0
    unpriced_calls: int = 0


def get_month_bounds(now: datetime, month: date | None = None) -> tuple[datetime, datetime]:
    """Return the start and end of the local `month`, by default the current one."""
    first = month or now.astimezone().date().replace(day=1)
    next_month = (first + timedelta(days=31)).replace(day=1)
    start, end = (datetime.combine(day, time()).astimezone() for day in (first, next_month))
    return start, end


def get_month_spending(ledger: Ledger, currency: str, now: datetime) -> float:
    """Return this month's spending, including reservations of in-flight requests sent just before
    it began.
    """
    query = (
        f"SELECT total(estimate) FROM tallies WHERE {_KNOWN_PROVIDER_CONDITION}"
        f" AND quarter >= ? AND quarter < ? AND (quarter >= ? OR outcome = '{PENDING}')"
        " AND currency = ?"
    )
    start, end = map(_get_quarter_index, get_month_bounds(now))
    values = (*PROVIDERS, start - 1, end, start, currency)
    with ledger.database.open_reader() as connection:
        return round(float(connection.execute(query, values).fetchone()[0]), COST_DECIMAL_PLACES)


def read_spending(
    ledger: Ledger, settings: Settings, now: datetime, month: date | None = None
) -> MonthSpending:
    start, end = get_month_bounds(now, month)
    query = (
        "SELECT provider, currency, total(estimate), total(estimate * (quarter >= ?)),"
        f" sum(unpriced), min(quarter) FROM tallies WHERE {_KNOWN_PROVIDER_CONDITION}"
        " AND quarter >= ? AND quarter < ? GROUP BY 1, 2"
    )
    values = (
        _get_quarter_index(now - _FORECAST_WINDOW),
        *PROVIDERS,
        _get_quarter_index(start),
        _get_quarter_index(end),
    )
    with ledger.database.open_reader() as connection:
        rows = connection.execute(query, values).fetchall()

    def get_billing_currency(id: str) -> Currency:
        return PROVIDERS[id].get_price(settings.providers[id]).currency

    parts = [
        _ProviderSpending(
            provider=id,
            currency=currency or get_billing_currency(id),
            known=known,
            recent=recent,
            unpriced_calls=unpriced,
        )
        for id, currency, known, recent, unpriced, _first in rows
    ]
    parts += [
        _ProviderSpending(provider=id, currency=get_billing_currency(id), unpriced_calls=calls)
        for (id, imported_in), calls in ledger.requests.get_imported_months().items()
        if id in PROVIDERS and imported_in == f"{start:%Y-%m}"
    ]
    parts += _read_savings(ledger, settings, start, end)
    # Legacy rows have no estimate or currency, so they do not affect the spending rate.
    first = min((first for _id, currency, *_sums, first in rows if currency), default=None)
    observed_seconds = now.timestamp() - first * QUARTER_SECONDS if first else 0
    observed_duration = min(timedelta(seconds=observed_seconds), _FORECAST_WINDOW)
    forecast_factor = (
        (end - now) / observed_duration
        if observed_duration >= _MIN_OBSERVED_DURATION and now < end
        else None
    )
    return MonthSpending(
        total=_sum_by_currency(parts, forecast_factor),
        by_provider={
            id: _sum_by_currency([part for part in parts if part.provider == id], forecast_factor)
            for id in dict.fromkeys(part.provider for part in parts)
        },
    )


def _read_savings(
    ledger: Ledger, settings: Settings, start: datetime, end: datetime
) -> list[_ProviderSpending]:
    """Return the list price of the successful calls that free allowances covered."""
    query = (
        "SELECT provider, kind, currency, total(drawn), total(estimate) FROM sums"
        f" WHERE {_KNOWN_PROVIDER_CONDITION} AND quarter >= ? AND quarter < ?"
        f" AND outcome = '{OK}' AND drawn > 0 GROUP BY 1, 2, 3"
    )
    values = (*PROVIDERS, _get_quarter_index(start), _get_quarter_index(end))
    with ledger.database.open_reader() as connection:
        rows = connection.execute(query, values).fetchall()
    parts = []
    for id, kind, currency, drawn, billed in rows:
        price = PROVIDERS[id].get_price(settings.providers[id])
        if price.free:
            # An allowance that is given as money is drawn in money.
            unit_price = 1 if price.free.credit else (price.get_per_thousand(kind) or 0) / 1000
            saved = max(drawn * unit_price - billed, 0)
            parts.append(_ProviderSpending(provider=id, currency=currency, saved=saved))
    return parts


def _sum_by_currency(
    parts: Sequence[_ProviderSpending], forecast_factor: float | None
) -> tuple[CurrencySpending, ...]:
    """Sum `parts` per currency.

    `forecast_factor` is the rest of the month divided by the duration that `recent` covers.
    """
    sums = []
    for currency in sorted({part.currency for part in parts}, reverse=True):
        currency_parts = [part for part in parts if part.currency == currency]
        known, forecast = (
            round(sum(part.known for part in currency_parts), COST_DECIMAL_PLACES),
            None,
        )
        if known and forecast_factor is not None:
            forecast = round(
                known + sum(part.recent for part in currency_parts) * forecast_factor,
                COST_DECIMAL_PLACES,
            )
        unpriced = sum(part.unpriced_calls for part in currency_parts)
        sums.append(
            CurrencySpending(
                currency=currency,
                known=known,
                unpriced_calls=unpriced,
                forecast=forecast,
                saved=round(sum(part.saved for part in currency_parts), COST_DECIMAL_PLACES),
            )
        )
    return tuple(sums)


def _get_quarter_index(instant: datetime) -> int:
    return int(instant.timestamp() // QUARTER_SECONDS)
