"""Stores every request. Counts, caps and quotas are computed from these rows."""

import math
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from searchdeck.errors import Cause
from searchdeck.results import COMPARE, Kind
from searchdeck.storage.database import Database
from searchdeck.storage.migrations import DAY_SECONDS, QUARTER_SECONDS

OK = "ok"
CACHED = "cached"
PENDING = "pending"
KEYLESS = ""
CLOCK_TOLERANCE = timedelta(minutes=1)
"""A record that is dated more than this after the current time was written by a wrong clock."""

_MAX_LATENCY_SAMPLES = 200
_CHARGE_LOOKBACK_ROWS = 100
_LATENCY_WINDOW = timedelta(days=30)

# One provider's requests since `:since`: aggregates of whole quarter hours, plus the rows before
# the first of them.
_REQUESTS_SINCE_SQL = f"""(
    SELECT quarter, key_id, kind, outcome, sent, requests, units, currency, drawn
    FROM tallies WHERE provider = :provider AND quarter >= :quarter
    UNION ALL
    SELECT :quarter - 1, key_id, kind, outcome, coalesce(sent, 1), 1, coalesce(cost, 1),
        coalesce(currency, ''), drawn
    FROM requests WHERE provider = :provider AND at >= :since AND at < :quarter * {QUARTER_SECONDS}
)"""

# Their free allowance usage: the partial first day, whole days, and pending requests.
_ALLOWANCE_USED_SINCE_SQL = f"""(
    SELECT key_id, kind, drawn, units * (currency = '') AS old_units FROM {_REQUESTS_SINCE_SQL}
    WHERE quarter < :day * {DAY_SECONDS // QUARTER_SECONDS}
    UNION ALL
    SELECT key_id, kind, drawn, old_units FROM draws WHERE provider = :provider AND day >= :day
    UNION ALL
    SELECT key_id, kind, drawn, currency IS NULL FROM requests INDEXED BY pending_requests
    WHERE outcome = 'pending' AND provider = :provider AND at >= :day * {DAY_SECONDS}
)"""


class RequestRecord(Struct, frozen=True, kw_only=True):
    """One row of the request table."""

    at: datetime
    """When it ended."""
    provider: str
    key_id: str
    kind: str
    origin: str
    """The caller's name."""
    outcome: str
    """OK, CACHED, PENDING, or a `Cause`."""
    latency_seconds: float
    cost: float | None
    """In the provider's own unit. None where the call was cut off and may have been billed."""
    tokens: int | None = None
    instead_of: str | None = None
    """For a fallback, the encoded skipped providers and their causes."""
    sent: bool = True
    on_draft: bool = False
    """Whether the request tested unsaved settings."""
    estimate: float | None = None
    """The estimated cost in `currency`, or None if unknown."""
    currency: str | None = None
    charge: float | None = None
    """The cost that the service reported, before any free allowance."""
    drawn: float = 0
    """The amount requested from the free allowance, in the allowance's unit."""


_FIELDS = RequestRecord.__struct_fields__
_INSERT = f"INSERT INTO requests ({', '.join(_FIELDS)}) VALUES (:{', :'.join(_FIELDS)})"


class RequestRepository:
    """Reads and writes request rows and their aggregates."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def insert_request(self, request: RequestRecord) -> int:
        """Insert `request` and return its rowid."""
        values = asdict(request) | {"at": request.at.timestamp()}
        with self._database.begin_transaction() as connection:
            return connection.execute(_INSERT, values).lastrowid or 0

    def delete_pending(self, provider: str, pending_row: int) -> None:
        """Delete `pending_row`, which reserved capacity for an in-flight request."""
        with self._database.begin_transaction() as connection:
            # The rowid alone is not enough, because the ledger may have been replaced.
            connection.execute(
                "DELETE FROM requests WHERE rowid = ? AND provider = ? AND outcome = ?",
                (pending_row, provider, PENDING),
            )

    def get_allowance_usage(
        self, provider: str, since: datetime
    ) -> list[tuple[str, str, float, float]]:
        """Return (key id, kind, allowance used, units of legacy rows that do not record it) since
        `since`.
        """
        query = (
            f"SELECT key_id, kind, total(drawn), total(old_units) FROM {_ALLOWANCE_USED_SINCE_SQL}"
            " WHERE key_id != '' GROUP BY key_id, kind"
        )
        day = math.ceil(since.timestamp() / DAY_SECONDS)
        values = _build_since_parameters(provider, since) | {"day": day}
        with self._database.open_reader() as connection:
            return connection.execute(query, values).fetchall()

    def list_key_ids(self, provider: str) -> list[str]:
        """Return the id of every key that made a request at `provider`, including deleted keys."""
        query = (
            "SELECT key_id FROM draws WHERE provider = :provider UNION SELECT key_id FROM requests"
            " INDEXED BY pending_requests WHERE outcome = 'pending' AND provider = :provider"
        )
        with self._database.open_reader() as connection:
            return [id for (id,) in connection.execute(query, {"provider": provider}) if id]

    def get_latest_charge(
        self, provider: str, kind: str, start: datetime, end: datetime
    ) -> float | None:
        """Return the latest charge that `provider` reported between `start` and `end`."""
        query = (
            "SELECT charge FROM (SELECT kind, charge FROM requests"
            " WHERE provider = ? AND at BETWEEN ? AND ?"
            f" ORDER BY at DESC, rowid DESC LIMIT {_CHARGE_LOOKBACK_ROWS})"
            " WHERE kind = ? AND charge IS NOT NULL"
        )
        values = (provider, start.timestamp(), end.timestamp(), kind)
        with self._database.open_reader() as connection:
            row = connection.execute(query, values).fetchone()
        return row[0] if row else None

    def has_overage_between(self, provider: str, start: datetime, end: datetime) -> bool:
        """Return whether a request between `start` and `end` was billed past a free allowance."""
        query = (
            "SELECT 1 FROM sums WHERE provider = ? AND quarter >= ? AND quarter < ?"
            " AND drawn > 0 AND estimate > 0"
        )
        quarters = (instant.timestamp() // QUARTER_SECONDS for instant in (start, end))
        with self._database.open_reader() as connection:
            return connection.execute(query, (provider, *quarters)).fetchone() is not None

    def count_billable_since(self, provider: str, since: datetime) -> int:
        """Count requests since `since`, except unsent, cached and rejected ones, which are not
        billed.
        """
        query = (
            f"SELECT total(requests) FROM {_REQUESTS_SINCE_SQL}"
            " WHERE sent AND outcome NOT IN ('cached', 'bad_key', 'rate_limited', 'spent')"
        )
        return int(_fetch_row(self._database, query, provider, since)[0])

    def has_succeeded_since(self, provider: str, since: datetime, now: datetime) -> bool:
        query = (
            "SELECT 1 FROM requests WHERE provider = :provider AND at > :since AND at <= :now"
            " AND outcome = 'ok'"
        )
        return _fetch_row(self._database, query, provider, since, now=now.timestamp()) is not None

    def get_recent_latencies(
        self, provider: str, kind: str, now: datetime
    ) -> list[tuple[str, float]]:
        """Return the outcome and duration in seconds of recent requests, newest first.

        It includes successful requests, and those that were too slow or timed out.
        """
        query = (
            "SELECT outcome, latency_seconds FROM requests WHERE provider = ?"
            " AND at BETWEEN ? AND ? AND kind = ? AND outcome IN ('ok', 'slow', 'timeout')"
            " ORDER BY at DESC, rowid DESC LIMIT ?"
        )
        bounds = ((now - _LATENCY_WINDOW).timestamp(), now.timestamp())
        with self._database.open_reader() as connection:
            return connection.execute(
                query, (provider, *bounds, kind, _MAX_LATENCY_SAMPLES)
            ).fetchall()

    def import_months(self, months: dict[tuple[str, str], int]) -> None:
        """Store an older plugin's call counts, which `months` maps by (provider, month)."""
        with self._database.begin_transaction() as connection:
            rows = [(*at, calls) for at, calls in months.items()]
            connection.executemany("INSERT OR IGNORE INTO imported_months VALUES (?, ?, ?)", rows)

    def get_imported_months(self) -> dict[tuple[str, str], int]:
        with self._database.open_reader() as connection:
            rows = connection.execute("SELECT * FROM imported_months")
            return {(provider, month): calls for provider, month, calls in rows}

    def get_key_history(self, provider: str, key_id: str) -> KeyHistory:
        return KeyHistory(self._database, provider, key_id)


class UnitsSpent(Struct, frozen=True, kw_only=True):
    """A request count and its total cost in the provider's unit."""

    cost: float
    calls: int


class KeyHistory(Struct, frozen=True):
    """The requests that were made with one key."""

    database: Database
    provider: str
    key_id: str

    def get_units_spent(self, since: datetime) -> UnitsSpent:
        """Return the usage since `since`.

        An unknown cost counts as 1, so the remaining quota is never overstated.
        """
        cost, calls = self._select_aggregate(
            "total(units), total(requests)", since, "outcome != 'cached'"
        )
        return UnitsSpent(cost=cost, calls=int(calls))

    def get_first_use_time(self, since: datetime) -> datetime | None:
        first = self._find_boundary_request(since, "outcome != 'cached'", last=False)
        return first[0] if first else None

    def get_exhaustion_time(
        self, since: datetime, now: datetime, kinds: tuple[Kind, ...]
    ) -> datetime | None:
        """Return when the service last reported the quota of `kinds` exhausted, unless a later
        request succeeded. Requests dated after `now` are ignored.
        """
        names = ", ".join(f"'{kind}'" for kind in kinds)
        condition = f"outcome IN ('ok', 'spent') AND kind IN ({names})"
        # Comparisons and tests of unsaved settings do not affect the status.
        row_condition = f"origin != '{COMPARE.name}' AND NOT on_draft"
        row_condition += f" AND at <= {(now + CLOCK_TOLERANCE).timestamp()}"
        latest = self._find_boundary_request(since, condition, row_condition, last=True)
        return latest[0] if latest and latest[1] == Cause.SPENT else None

    def has_searched(self) -> bool:
        ever = datetime.fromtimestamp(0, UTC)
        return bool(
            self._select_aggregate("count(*)", ever, "kind = 'search' AND outcome = 'ok'")[0]
        )

    def _find_boundary_request(
        self, since: datetime, condition: str, row_condition: str = "1", *, last: bool
    ) -> tuple[datetime, str] | None:
        """Return the time and outcome of the first or `last` matching request.

        The aggregates locate its quarter hour.
        """
        order, aggregate, comparison = ("DESC", "max", "<") if last else ("ASC", "min", ">")
        query = (
            "SELECT at, outcome FROM requests WHERE provider = :provider AND key_id = :key_id"
            f" AND at BETWEEN max(:since, :start) AND :start + {QUARTER_SECONDS} AND {condition}"
            f" AND {row_condition} ORDER BY at {order}, rowid {order} LIMIT 1"
        )
        quarter_condition = condition
        # Aggregates do not record callers, so `row_condition` may exclude every row of a quarter
        # hour.
        while (
            quarter := self._select_aggregate(f"{aggregate}(quarter)", since, quarter_condition)[0]
        ) is not None:
            values = {"key_id": self.key_id, "start": quarter * QUARTER_SECONDS}
            if row := _fetch_row(self.database, query, self.provider, since, **values):
                return datetime.fromtimestamp(row[0], UTC), row[1]
            quarter_condition = f"{condition} AND quarter {comparison} {quarter}"
        return None

    def _select_aggregate(self, columns: str, since: datetime, condition: str) -> Any:
        query = (
            f"SELECT {columns} FROM {_REQUESTS_SINCE_SQL} WHERE key_id = :key_id AND {condition}"
        )
        return _fetch_row(self.database, query, self.provider, since, key_id=self.key_id)


def _build_since_parameters(provider: str, since: datetime) -> dict[str, object]:
    timestamp = since.timestamp()
    return {
        "provider": provider,
        "since": timestamp,
        "quarter": math.ceil(timestamp / QUARTER_SECONDS),
    }


def _fetch_row(
    database: Database, query: str, provider: str, since: datetime, **more: object
) -> Any:
    with database.open_reader() as connection:
        return connection.execute(query, _build_since_parameters(provider, since) | more).fetchone()
