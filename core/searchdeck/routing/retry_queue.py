"""Tracks the keys that one call may retry after a short rate limit."""

from datetime import datetime, timedelta

from msgspec import Struct

from searchdeck.errors import CallFailure
from searchdeck.ledger.cooldowns import MAX_SHORT_RETRY_DELAY
from searchdeck.net.active_time import get_active_time
from searchdeck.routing.deferral import KeyChoice

MAX_RATE_LIMIT_RETRIES = 2


class PendingRetry(Struct, frozen=True):
    """A key whose rate limit ends at the active time `due_at`."""

    due_at: float
    choice: KeyChoice
    failure: CallFailure | None
    """The rejection, or None if a cooldown skipped the key."""


class RetryQueue:
    """Holds the earliest pending retry of each provider, and bounds the number of retries."""

    def __init__(self) -> None:
        self._pending: dict[str, PendingRetry] = {}
        self._retry_counts: dict[str, int] = {}

    def schedule_retry(
        self,
        provider_id: str,
        choice: KeyChoice,
        retry: datetime | timedelta,
        now: datetime,
        failure: CallFailure | None = None,
    ) -> None:
        """Queue the key of `choice` if the time or delay `retry` is short."""
        delay = retry if isinstance(retry, timedelta) else retry - now
        has_retries_left = self._retry_counts.get(provider_id, 0) < MAX_RATE_LIMIT_RETRIES
        if delay > MAX_SHORT_RETRY_DELAY or not has_retries_left:
            return
        due_at, earlier = get_active_time() + delay.total_seconds(), self.peek_retry(provider_id)
        if earlier is None or due_at < earlier.due_at:
            self._pending[provider_id] = PendingRetry(due_at, choice, failure)

    def list_provider_ids(self) -> list[str]:
        """Return the id of each provider with a pending retry."""
        return list(self._pending)

    def peek_retry(self, provider_id: str) -> PendingRetry | None:
        return self._pending.get(provider_id)

    def pop_retry(self, provider_id: str) -> PendingRetry | None:
        """Remove and return the pending retry of `provider_id`, and count it."""
        if retry := self._pending.pop(provider_id, None):
            self._retry_counts[provider_id] = self._retry_counts.get(provider_id, 0) + 1
        return retry
