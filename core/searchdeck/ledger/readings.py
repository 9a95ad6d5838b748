"""Stores each key's latest quota reading, and counts quota requests across processes."""

from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from msgspec import Struct

from searchdeck.errors import Cause
from searchdeck.ledger.requests import CLOCK_TOLERANCE
from searchdeck.providers.allowance import Account
from searchdeck.providers.base import LiveAllowance
from searchdeck.storage.database import Database
from searchdeck.text import collapse_whitespace

_MAX_LABEL_LENGTH = 60
_MAX_ROWS = 30
_EMPTY_ACCOUNT = Account()
_KEY_CONDITION = "provider = ? AND key_id = ?"
# An older pending request belongs to a process that was killed.
_MAX_REQUEST_DURATION = timedelta(minutes=10)


class DrawCounters(Struct, frozen=True):
    """The provider's cumulative free allowance usage when a reading was taken.

    Usage since the reading is a difference of counters, so it does not depend on the clock.
    """

    before: dict[str, float]
    """The usage of finished requests by key id, before the quota request was sent."""
    total_after: float
    """The usage of all keys, including pending requests, after its response arrived."""


class _StoredCounters(Struct, frozen=True):
    draws: DrawCounters | None = None


class Reading(Struct, frozen=True):
    """The latest quota reading of one key."""

    requested_at: datetime | None = None
    read_at: datetime | None = None
    account: Account = _EMPTY_ACCOUNT
    failure: Cause | None = None
    """The cause of the latest quota request's failure, if it failed."""
    draws: DrawCounters | None = None

    def is_from_future(self, now: datetime) -> bool:
        """Return whether the reading is dated after `now`, as after a clock correction."""
        return any(at and at > now + CLOCK_TOLERANCE for at in (self.requested_at, self.read_at))


class ReadingRepository:
    """Reads and writes the `readings` and `reading_requests` tables."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get_latest(self, provider: str, key_id: str) -> Reading:
        return self._select_readings(_KEY_CONDITION, provider, key_id).get(key_id, Reading())

    def get_all_latest(self, provider: str) -> dict[str, Reading]:
        """Return the latest reading of each key of `provider`, by key id."""
        return self._select_readings("provider = ?", provider)

    def _select_readings(self, condition: str, *values: str) -> dict[str, Reading]:
        query = (
            f"SELECT key_id, asked_at, read_at, account, failure FROM readings WHERE {condition}"
        )
        with self._database.open_reader() as connection:
            rows = connection.execute(query, values).fetchall()
        return {
            key_id: Reading(
                requested_at and datetime.fromtimestamp(requested_at, UTC),
                read_at and datetime.fromtimestamp(read_at, UTC),
                msgspec.json.decode(account or "{}", type=Account),
                Cause(failure) if failure else None,
                msgspec.json.decode(account or "{}", type=_StoredCounters).draws,
            )
            for key_id, requested_at, read_at, account, failure in rows
        }

    def count_draws(self, provider: str, pending_at: datetime | None = None) -> dict[str, float]:
        """Return the cumulative free allowance usage at `provider`, by key id.

        With `pending_at`, it includes the pending requests that may have run then or later.
        """
        query = (
            "SELECT key_id, total(drawn) FROM (SELECT key_id, drawn FROM draws"
            " WHERE provider = :provider UNION ALL SELECT key_id, drawn FROM requests"
            " INDEXED BY pending_requests WHERE outcome = 'pending' AND provider = :provider"
            " AND at >= :since) WHERE key_id != '' GROUP BY key_id"
        )
        since = (pending_at - _MAX_REQUEST_DURATION).timestamp() if pending_at else None
        with self._database.open_reader() as connection:
            return dict(connection.execute(query, {"provider": provider, "since": since}))

    def store_reading(
        self,
        provider: str,
        key_id: str,
        account: Account,
        now: datetime,
        draws_before: dict[str, float] | None = None,
    ) -> None:
        """Store `account`. `draws_before` is what `count_draws` gave before the request."""
        draws = DrawCounters(
            self.count_draws(provider) if draws_before is None else draws_before,
            sum(self.count_draws(provider, pending_at=now).values()),
        )
        plain = msgspec.to_builtins(account)
        plain = {name: _sanitize_value(value) for name, value in plain.items()} | {"draws": draws}
        with self._database.begin_transaction() as connection:
            connection.execute(
                "REPLACE INTO readings VALUES (?, ?, ?, ?, ?, NULL)",
                (
                    provider,
                    key_id,
                    now.timestamp(),
                    now.timestamp(),
                    msgspec.json.encode(plain).decode(),
                ),
            )

    def store_failure(self, provider: str, key_id: str, cause: Cause, now: datetime) -> None:
        with self._database.begin_transaction() as connection:
            connection.execute(
                "INSERT INTO readings (provider, key_id, asked_at, failure) VALUES (?, ?, ?, ?)"
                " ON CONFLICT (provider, key_id)"
                " DO UPDATE SET asked_at = excluded.asked_at, failure = excluded.failure",
                (provider, key_id, now.timestamp(), cause),
            )

    def has_recent_request(
        self, provider: str, key_id: str, max_age: timedelta, now: datetime
    ) -> bool:
        """Return whether a quota request started within `max_age`, even if it is in flight."""
        query = f"SELECT 1 FROM reading_requests WHERE {_KEY_CONDITION} AND at > ? AND at <= ?"
        bounds = ((now - max_age).timestamp(), (now + CLOCK_TOLERANCE).timestamp())
        with self._database.open_reader() as connection:
            return bool(connection.execute(query, (provider, key_id, *bounds)).fetchone())

    def claim_request(
        self, provider: str, key_id: str, allowance: LiveAllowance[Any], now: datetime
    ) -> bool:
        """Reserve one quota request. Return False if the rate limit of `allowance` is reached."""
        with self._database.begin_transaction() as connection:
            connection.execute(
                "DELETE FROM reading_requests WHERE provider = ? AND at NOT BETWEEN ? AND ? + 60",
                (provider, now.timestamp() - allowance.window_seconds, now.timestamp()),
            )
            claim = connection.execute(
                "INSERT INTO reading_requests SELECT ?, ?, ?"
                f" WHERE (SELECT count(*) FROM reading_requests WHERE {_KEY_CONDITION}) < ?",
                (now.timestamp(), provider, key_id, provider, key_id, allowance.max_requests),
            )
            return claim.rowcount == 1


def _sanitize_value(value: object) -> object:
    """Clean and truncate the strings and lists in `value`, which come from the service and are
    shown in menus and terminals.
    """
    if isinstance(value, dict):
        return {name: _sanitize_value(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_sanitize_value(item) for item in value[:_MAX_ROWS]]
    return collapse_whitespace(value)[:_MAX_LABEL_LENGTH] if isinstance(value, str) else value
