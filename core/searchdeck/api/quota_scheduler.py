"""Decides when quotas are refreshed in the background, for the GUI and for agents' calls."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta

from searchdeck.status.provider_state import ProviderState

MAX_READING_AGE = timedelta(minutes=2)
_INTERVAL_AFTER_CALL = timedelta(minutes=1)
_INTERVAL_WHEN_DUE = timedelta(seconds=30)


class QuotaRefreshScheduler:
    """Throttles background quota refreshes for each provider.

    `start_refresh(provider_id, max_age)` starts a task that refreshes the readings older than
    `max_age`. A `provider_id` of None selects every provider.
    """

    def __init__(
        self,
        start_refresh: Callable[[str | None, timedelta], object],
        clock: Callable[[], datetime],
    ) -> None:
        self._start_refresh = start_refresh
        self._clock = clock
        self._requested_at: dict[str, datetime] = {}

    def schedule_all(self) -> None:
        self._start_refresh(None, MAX_READING_AGE)

    def schedule_after_call(self, provider_id: str) -> None:
        self._start_throttled(provider_id, _INTERVAL_AFTER_CALL, MAX_READING_AGE)

    def schedule_due(self, providers: Mapping[str, ProviderState]) -> timedelta | None:
        """Refresh the `providers` that are due, and return the delay until the next one is due."""
        now, delays = self._clock(), []
        for provider_id, state in providers.items():
            if state.can_refresh and (due_at := state.usage.refresh_due_at):
                if due_at > now:
                    delays.append(due_at - now)
                else:
                    self._start_throttled(provider_id, _INTERVAL_WHEN_DUE, _INTERVAL_WHEN_DUE)
        return min(delays, default=None)

    def _start_throttled(self, provider_id: str, interval: timedelta, max_age: timedelta) -> None:
        now, requested_at = self._clock(), self._requested_at.get(provider_id)
        # The absolute value keeps refreshes going after the clock is set back.
        if requested_at is None or abs(now - requested_at) > interval:
            self._requested_at[provider_id] = now
            self._start_refresh(provider_id, max_age)
