"""Decides which notifications are due. Each is issued once per period across all processes."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from searchdeck.errors import CallFailure, Cause, SearchdeckError
from searchdeck.i18n import _
from searchdeck.ledger.cooldowns import AUTH_FAILURE_CAUSES
from searchdeck.storage.database import Database
from searchdeck.usage import formatting
from searchdeck.usage.quota import Quota
from searchdeck.usage.summary import ProviderUsage

_PLAN_WARNING = timedelta(days=3)
_REFILLED_SHARE = 0.5
_MAX_DAILY_PERIOD_HOURS = 24.01


class AlertRepository:
    """Records issued notifications in the `alerts` table."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._unwritten_states: dict[str, str] = {}

    def claim_provider_alerts(
        self, provider_id: str, name: str, usage: ProviderUsage, now: datetime, *, signs_in: bool
    ) -> Iterator[str]:
        """Yield the provider's due notification texts, and mark them as issued."""
        subject, month = f"{provider_id}/{usage.key_id}", f"{now:%Y-%m}"
        for key in usage.keys:
            is_rejected = (
                key.unavailable_reason and key.unavailable_reason.cause in AUTH_FAILURE_CAUSES
            )
            if is_rejected and self.claim_rejection(provider_id, key.id, now):
                cause = Cause.SIGNED_OUT if signs_in else Cause.BAD_KEY
                yield str(CallFailure(cause, key.label, name))
        for plan in usage.plans:
            ends_soon = (
                plan.ends_at and not plan.renews and now < plan.ends_at < now + _PLAN_WARNING
            )
            if (
                plan.ends_at
                and ends_soon
                and self._claim_period(subject, "plan", f"{plan.ends_at:%F}")
            ):
                yield _("{plan} expires in {span}.").format(
                    plan=plan.name, span=formatting.format_duration(plan.ends_at - now)
                )
        # Check every quota, because another one may be the headline by the time of the refill.
        for quota in usage.quotas:
            if quota.is_drawn_on and not quota.stale and quota.share_remaining is not None:
                # Reset times drift slightly between readings, so round to the hour.
                period = (
                    str(round(quota.resets_at.timestamp() / 3600)) if quota.resets_at else month
                )
                if self._claim_threshold_crossing(f"{subject}/{quota.label}", quota, period):
                    text = (
                        _("{provider}: {detail}")
                        if quota.is_low
                        else _("The quota at {provider} is available again: {detail}")
                    )
                    yield text.format(
                        provider=name, detail=formatting.format_quota_summary(quota, now)
                    )

    def claim_rejection(self, provider_id: str, key_id: str, now: datetime) -> bool:
        return self._claim_period(f"{provider_id}/{key_id}", "rejected", f"{now:%Y-%m}")

    def claim_budget(self, currency: str, level: str, budget: float, now: datetime) -> bool:
        """Claim the alert for `level`. A changed `budget` triggers it again."""
        return self._claim_period(f"budget/{currency}", level, f"{now.astimezone():%Y-%m} {budget}")

    def get_state(self, subject: str) -> str | None:
        """Return the state that `claim_change` last recorded for `subject`."""
        return self._unwritten_states.get(subject) or self._get_claimed_period(subject, "state")

    def claim_overage(self, provider_id: str, event: str, period_start: datetime | None) -> bool:
        """Claim the alert for `event` in the allowance period that began at `period_start`."""
        return self._claim_period(f"overage/{provider_id}", event, str(period_start))

    def claim_change(self, subject: str, state: str, default: str) -> bool:
        """Record `state` and return whether it differs from the last notified state, initially
        `default`.
        """
        if (self.get_state(subject) or default) == state:
            return False
        try:
            is_claimed = self._claim_period(subject, "state", state)
        except SearchdeckError:
            # An unwritable ledger may be the fault to report, so this process keeps the state.
            self._unwritten_states[subject] = state
            return True
        return self._unwritten_states.pop(subject, None) is not None or is_claimed

    def _claim_threshold_crossing(self, subject: str, quota: Quota, period: str) -> bool:
        if quota.is_low:
            is_newly_low = self._claim_period(subject, "low", period)
            return (
                self._claim_period(subject, "spent", period)
                if quota.remaining == 0
                else is_newly_low
            )
        if (quota.share_remaining or 0) < _REFILLED_SHARE or (
            quota.period_hours or 0
        ) <= _MAX_DAILY_PERIOD_HOURS:
            return False
        low_period = self._get_claimed_period(subject, "low")
        return low_period is not None and self._claim_period(subject, "refill", low_period)

    def _get_claimed_period(self, subject: str, kind: str) -> str | None:
        with self._database.open_reader() as connection:
            query = "SELECT period FROM alerts WHERE subject = ? AND kind = ?"
            row = connection.execute(query, (subject, kind)).fetchone()
        return row[0] if row else None

    def _claim_period(self, subject: str, kind: str, period: str) -> bool:
        # Read first: a write triggers every GUI's file watcher, and so another check.
        if self._get_claimed_period(subject, kind) == period:
            return False
        with self._database.begin_transaction() as connection:
            claim = connection.execute(
                "INSERT INTO alerts VALUES (?, ?, ?) ON CONFLICT (subject, kind)"
                " DO UPDATE SET period = excluded.period WHERE period != excluded.period",
                (subject, kind, period),
            )
            return claim.rowcount == 1
