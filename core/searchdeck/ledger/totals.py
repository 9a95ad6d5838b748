"""Computes request totals for a month, for one or more providers."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

from msgspec import Struct

from searchdeck.errors import Cause
from searchdeck.ledger.requests import CACHED, OK, PENDING
from searchdeck.storage.database import Database
from searchdeck.storage.migrations import QUARTER_SECONDS

CHART_DAYS = 30
_MEDIAN_SAMPLE_SIZE = 5_000
_NON_FAILURE_OUTCOMES = {OK, CACHED, PENDING, Cause.CANCELLED}


class DayCount(Struct, frozen=True):
    """The number of requests on one local day."""

    day: date
    calls: int


class Totals(Struct, frozen=True):
    """Request totals for one month. Months and days use the local time zone."""

    calls_this_month: int
    failures: dict[str, int]
    cached_this_month: int
    tokens_this_month: int | None
    median_latency_seconds: float | None
    days: tuple[DayCount, ...]

    @property
    def failed_this_month(self) -> int:
        return sum(self.failures.values())


class TotalsRepository:
    """Queries the ledger's request aggregates."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get_totals(
        self, providers: Sequence[str], now: datetime, month: date | None = None
    ) -> Totals:
        """Return the totals for `month`.

        None selects the current month, with daily counts for the last 30 days.
        """
        today = now.astimezone().date()
        first = month or today.replace(day=1)
        next_month = (first + timedelta(days=31)).replace(day=1)
        days = [first + timedelta(days=n) for n in range((next_month - first).days)]
        if month is None:
            days = [today - timedelta(days=ago) for ago in reversed(range(CHART_DAYS))]
        provider_condition = f"provider IN ({', '.join('?' * len(providers))})"
        tallies = f"FROM tallies WHERE {provider_condition} AND quarter >= ? AND quarter < ?"
        by_outcome = self._fetch_all(
            f"SELECT outcome, on_draft, sum(requests), sum(tokens) {tallies} GROUP BY 1, 2",
            (*providers, _get_quarter_index(first), _get_quarter_index(next_month)),
        )
        by_quarter = self._fetch_all(
            f"SELECT quarter, sum(requests) {tallies} AND outcome != '{CACHED}' GROUP BY 1",
            (
                *providers,
                _get_quarter_index(days[0]),
                _get_quarter_index(days[-1] + timedelta(days=1)),
            ),
        )
        ((imported,),) = self._fetch_all(
            f"SELECT total(calls) FROM imported_months WHERE {provider_condition} AND month = ?",
            (*providers, f"{first:%Y-%m}"),
        )

        outcomes, failures, tokens = Counter[str](), Counter[str](), 0
        for outcome, on_draft, requests, more_tokens in by_outcome:
            outcomes[outcome] += requests
            tokens += more_tokens
            if not on_draft and outcome not in _NON_FAILURE_OUTCOMES:
                failures[outcome] += requests
        midnights, by_day = [_get_quarter_index(day) for day in days], Counter[date]()
        for quarter, requests in by_quarter:
            by_day[days[bisect_right(midnights, quarter) - 1]] += requests
        return Totals(
            calls_this_month=outcomes.total() - outcomes[CACHED] + int(imported),
            failures=dict(failures.most_common()),
            cached_this_month=outcomes[CACHED],
            tokens_this_month=tokens or None,
            median_latency_seconds=self._get_median_latency(providers, first, next_month),
            days=tuple(DayCount(day, by_day[day]) for day in days),
        )

    def _get_median_latency(self, providers: Sequence[str], start: date, end: date) -> float | None:
        query = (
            "SELECT at, latency_seconds FROM requests WHERE provider = ? AND at >= ? AND at < ?"
            f" AND outcome = 'ok' ORDER BY at DESC LIMIT {_MEDIAN_SAMPLE_SIZE}"
        )
        period = (
            _get_quarter_index(start) * QUARTER_SECONDS,
            _get_quarter_index(end) * QUARTER_SECONDS,
        )
        rows = [
            row for provider in providers for row in self._fetch_all(query, (provider, *period))
        ]
        latencies = sorted(seconds for _at, seconds in sorted(rows)[-_MEDIAN_SAMPLE_SIZE:])
        middle = len(latencies) // 2
        return (latencies[middle] + latencies[-middle - 1]) / 2 if latencies else None

    def list_months(self, now: datetime) -> list[date]:
        """Return the months from the current one back to the first with a call."""
        month = now.astimezone().date().replace(day=1)
        query = "SELECT at FROM requests ORDER BY rowid LIMIT 1"
        ((first_call,),) = self._fetch_all(query, ()) or [(None,)]
        ((first_import,),) = self._fetch_all("SELECT min(month) FROM imported_months", ())
        called = (
            f"{datetime.fromtimestamp(first_call, now.tzinfo).astimezone():%Y-%m}"
            if first_call
            else None
        )
        earliest, months = min(filter(None, (called, first_import, f"{month:%Y-%m}"))), []
        while f"{month:%Y-%m}" >= max(earliest, "2020"):
            months.append(month)
            month = (month - timedelta(days=1)).replace(day=1)
        return months

    def _fetch_all(self, query: str, parameters: tuple[object, ...]) -> list[Any]:
        with self._database.open_reader() as connection:
            return connection.execute(query, parameters).fetchall()


def _get_quarter_index(day: date) -> int:
    """Return the index of the quarter hour in which the local `day` starts."""
    return int(datetime.combine(day, time()).timestamp() // QUARTER_SECONDS)
