"""Stores every call with its attempts, one for each provider and key tried."""

from collections.abc import Sequence
from datetime import UTC, datetime, time
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from searchdeck.errors import Cause
from searchdeck.ledger.requests import CACHED, OK, PENDING
from searchdeck.results import SkippedProvider
from searchdeck.storage.database import Database

_UNREPORTED_OUTCOMES = {Cause.NO_PROVIDER, Cause.DEFERRED, Cause.CANCELLED, OK, CACHED}
COLUMNS = "id, at, caller, kind, provider, outcome, latency_seconds, attempts"


class Attempt(Struct, kw_only=True, omit_defaults=True):
    """What happened at one provider and key. It is filled in while the call runs."""

    provider: str
    outcome: str
    """OK, CACHED, PENDING, or a `Cause`."""
    sent: bool
    """Whether a request may have reached the service."""
    key_id: str = ""
    latency_seconds: float | None = None
    wait_seconds: float | None = None
    """The wait for the rate limiter or a Retry-After, which `latency_seconds` excludes."""
    proxy: str | None = None
    """The proxy URL without its password. Empty means a direct connection."""
    was_cooling: bool = False
    """Whether a cooldown skipped the attempt. `outcome` is then the cooldown's cause."""
    resets_at: datetime | None = None
    """When the limit or exhausted quota that skipped the attempt resets, if that is known."""
    estimate: float | None = None
    """The estimated cost in `currency`, or None if unknown."""
    currency: str | None = None
    credits: float | None = None
    """The credits used, if the service bills in credits."""
    results: int | None = None
    characters: int | None = None
    """The length of the fetched page."""
    detail: str | None = None
    """The service's error text. Only `QueryTextRepository` stores it."""


class RecoveryKind(StrEnum):
    """How a call succeeded after a failed attempt."""

    FALLBACK = "fallback"
    RETRY = "retry"


class CallRecord(Struct, frozen=True, kw_only=True):
    """One finished call and its attempts."""

    id: int = 0
    at: datetime
    """The time at which the call ended."""
    caller: str
    kind: str
    provider: str | None
    """The id of the provider that returned the result."""
    outcome: str
    """OK, CACHED, or a `Cause`."""
    latency_seconds: float
    attempts: tuple[Attempt, ...]
    subject: str | None = None
    """The query or URL."""

    @property
    def final_attempt(self) -> Attempt | None:
        provider_and_outcome = (self.provider, self.outcome)
        return next(
            (
                attempt
                for attempt in self.attempts
                if (attempt.provider, attempt.outcome) == provider_and_outcome
            ),
            None,
        )

    @property
    def recovery_kind(self) -> RecoveryKind | None:
        if self.final_attempt is None:
            return None
        earlier = self.attempts[: self.attempts.index(self.final_attempt)]
        if list_skipped_providers(earlier, self.provider):
            return RecoveryKind.FALLBACK
        return (
            RecoveryKind.RETRY
            if any(
                attempt.provider == self.provider and attempt.outcome != Cause.DEFERRED
                for attempt in earlier
            )
            else None
        )


def list_skipped_providers(
    attempts: Sequence[Attempt], responding_id: str | None
) -> tuple[SkippedProvider, ...]:
    """Return each provider other than `responding_id` once, with its last failure cause."""
    causes = {
        attempt.provider: Cause.SLOW if attempt.outcome == PENDING else Cause(attempt.outcome)
        for attempt in attempts
        if attempt.provider != responding_id and attempt.outcome not in _UNREPORTED_OUTCOMES
    }
    return tuple(SkippedProvider(id, cause) for id, cause in causes.items())


class CallerStats(Struct, frozen=True):
    """One caller's call count this month and the time of its last call."""

    this_month: int
    last_at: datetime | None


class CallRepository:
    """Reads and writes the `call_log` table."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def insert_call(self, call: CallRecord) -> int:
        """Insert `call` without its subject and attempt details, and return its id."""
        row = (
            call.at.timestamp(),
            call.caller,
            call.kind,
            call.provider,
            call.outcome,
            call.latency_seconds,
            msgspec.json.encode(
                [replace(attempt, detail=None) for attempt in call.attempts]
            ).decode(),
            call.recovery_kind,
        )
        with self._database.begin_transaction() as connection:
            insert = f"INSERT INTO call_log ({COLUMNS}, detour) VALUES (NULL{', ?' * len(row)})"
            return connection.execute(insert, row).lastrowid or 0

    def get_last_call(self, caller: str, kind: str) -> CallRecord | None:
        # One failed query cancels its siblings, which would hide the failure.
        condition = "caller = ? AND kind = ? AND outcome != 'cancelled'"
        return next(iter(self._select_calls(condition, (caller, kind), 1)), None)

    def get_caller_stats(self, caller: str, now: datetime) -> CallerStats:
        """Return the statistics of `caller` for the current local month."""
        first = datetime.combine(now.astimezone().date().replace(day=1), time())
        query = "SELECT total(at >= ?), max(at) FROM call_log WHERE caller = ?"
        with self._database.open_reader() as connection:
            count, at = connection.execute(query, (first.timestamp(), caller)).fetchone()
        return CallerStats(this_month=int(count), last_at=at and datetime.fromtimestamp(at, UTC))

    def _select_calls(
        self, condition: str, values: tuple[object, ...], limit: int
    ) -> list[CallRecord]:
        query = f"SELECT {COLUMNS} FROM call_log WHERE {condition} ORDER BY id DESC LIMIT ?"
        with self._database.open_reader() as connection:
            rows = connection.execute(query, (*values, limit)).fetchall()
        return [parse_call_row(row) for row in rows]


def parse_call_row(row: tuple[Any, ...]) -> CallRecord:
    id, at, caller, kind, provider, outcome, latency_seconds, attempts = row
    return CallRecord(
        id=id,
        at=datetime.fromtimestamp(at, UTC),
        caller=caller,
        kind=kind,
        provider=provider,
        outcome=outcome,
        latency_seconds=latency_seconds,
        attempts=msgspec.json.decode(attempts, type=tuple[Attempt, ...]),
    )
