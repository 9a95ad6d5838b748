"""Stores when each key last sent a request, and the rate that its service reported."""

import time

from msgspec import Struct

from searchdeck.storage.database import Database

_LOCK_TIMEOUT_SECONDS = 0.5


class SlotClaim(Struct, frozen=True, kw_only=True):
    """The outcome of `RateLimitRepository.claim_slot`."""

    wait_seconds: float
    """The time until the next slot, or 0 if the slot was claimed."""
    requests_per_second: float


class RateLimitRepository:
    """Reads and writes the `rate_limits` table, whose times come from the system clock."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def claim_slot(
        self, provider: str, key_id: str, requests_per_second: float, *, use_reported_rate: bool
    ) -> SlotClaim:
        """Claim the current time for one request with `key_id`, unless the last one is too recent.

        With `use_reported_rate`, a stored rate replaces `requests_per_second`.
        """
        query = "SELECT sent_at, reported_rate FROM rate_limits WHERE provider = ? AND key_id = ?"
        with self._database.begin_transaction(_LOCK_TIMEOUT_SECONDS) as connection:
            row = connection.execute(query, (provider, key_id)).fetchone()
            sent_at, reported_rate = row or (0, None)
            rate = (use_reported_rate and reported_rate) or requests_per_second
            # A negative value means that the clock was set back, so the record is not trusted.
            elapsed_seconds = time.time() - sent_at
            if 0 <= elapsed_seconds < 1 / rate:
                return SlotClaim(wait_seconds=1 / rate - elapsed_seconds, requests_per_second=rate)
            self.store_send_time(provider, key_id)
        return SlotClaim(wait_seconds=0, requests_per_second=rate)

    def store_send_time(self, provider: str, key_id: str) -> None:
        """Store the current time as that of the last request with `key_id`."""
        with self._database.begin_transaction(_LOCK_TIMEOUT_SECONDS) as connection:
            connection.execute(
                "INSERT INTO rate_limits (provider, key_id, sent_at) VALUES (?, ?, ?)"
                " ON CONFLICT (provider, key_id) DO UPDATE SET sent_at = excluded.sent_at",
                (provider, key_id, time.time()),
            )

    def store_reported_rate(self, provider: str, key_id: str, requests_per_second: float) -> None:
        """Store `requests_per_second` as the rate that the service allows for `key_id`."""
        with self._database.begin_transaction() as connection:
            connection.execute(
                "INSERT INTO rate_limits (provider, key_id, reported_rate) VALUES (?, ?, ?)"
                " ON CONFLICT (provider, key_id)"
                " DO UPDATE SET reported_rate = excluded.reported_rate",
                (provider, key_id, requests_per_second),
            )
