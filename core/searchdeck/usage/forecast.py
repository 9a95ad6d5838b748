"""Forecasts when a quota runs out, and schedules its next reading."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from searchdeck.errors import Cause
from searchdeck.ledger.readings import Reading
from searchdeck.ledger.requests import KeyHistory

IDLE_INTERVAL = timedelta(hours=1)

_INTERVAL_AFTER_USE = timedelta(minutes=2)
_INTERVAL_AFTER_FAILURE = timedelta(minutes=10)
# A locked keyring and a missing network are common, and brief, after login or suspend.
_RETRY_INTERVAL_BY_CAUSE: dict[Cause | None, timedelta] = {
    Cause.KEY_UNREADABLE: timedelta(seconds=30),
    Cause.NETWORK: _INTERVAL_AFTER_USE,
    Cause.PROXY: _INTERVAL_AFTER_USE,
}
_MIN_CALL_COUNT = 10
_MAX_FORECAST_DAYS = 3650


def compute_daily_usage(
    period_hours: float | None, pool: Sequence[KeyHistory], now: datetime
) -> float | None:
    """Return the units that all keys in `pool` use per day, or None if there is too
    little history.
    """
    look_back = timedelta(hours=min(period_hours or 168, 168))
    recent = [history.get_units_spent(now - look_back) for history in pool]
    cost = sum(units_spent.cost for units_spent in recent)
    if sum(units_spent.calls for units_spent in recent) < _MIN_CALL_COUNT or not cost:
        return None
    observed_duration = now - min(
        history.get_first_use_time(now - look_back) or now for history in pool
    )
    if observed_duration < look_back / 4:
        return None
    return cost / (observed_duration / timedelta(days=1))


def predict_exhaustion_time(cost_left: float, daily_usage: float, now: datetime) -> datetime:
    return now + timedelta(days=min(cost_left / daily_usage, _MAX_FORECAST_DAYS))


def compute_next_reading_time(reading: Reading, history: KeyHistory, now: datetime) -> datetime:
    if reading.requested_at is None or reading.is_from_future(now):
        return now
    if reading.failure or reading.read_at is None:
        return reading.requested_at + _RETRY_INTERVAL_BY_CAUSE.get(
            reading.failure, _INTERVAL_AFTER_FAILURE
        )
    was_used = history.get_units_spent(reading.read_at).calls > 0
    resets = (balance.resets_at for balance in reading.account.balances)
    future_resets = [reset for reset in resets if reset and reset > reading.read_at]
    return min(
        [reading.read_at + (_INTERVAL_AFTER_USE if was_used else IDLE_INTERVAL), *future_resets]
    )
