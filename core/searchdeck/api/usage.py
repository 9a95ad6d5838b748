"""Exposes usage history and notifications."""

from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path
from typing import IO

from searchdeck.ledger.csv_export import write_csv
from searchdeck.ledger.totals import Totals
from searchdeck.limits.billing import predict_billing
from searchdeck.providers.registry import PROVIDERS
from searchdeck.results import Kind
from searchdeck.settings.sections import Settings
from searchdeck.status.notifications import claim_notifications
from searchdeck.status.overview import Overview
from searchdeck.storage.files import translate_file_errors
from searchdeck.usage.estimates import CostEstimate, CostEstimator
from searchdeck.usage.repositories import Ledger
from searchdeck.usage.spending import MonthSpending, read_spending


class UsageApi:
    """Reads totals, spending, cost estimates and due notifications."""

    def __init__(self, ledger: Ledger, clock: Callable[[], datetime]) -> None:
        self._ledger = ledger
        self._clock = clock

    def get_totals(self, provider_id: str | None, month: date | None = None) -> Totals:
        """Return the totals of `provider_id`, or of all providers if it is None."""
        return self._ledger.totals.get_totals(
            _resolve_provider_ids(provider_id), self._clock(), month
        )

    def get_spending(self, settings: Settings, month: date | None = None) -> MonthSpending:
        """Return the spending in `month`. An `Overview` already holds the current month's."""
        return read_spending(self._ledger, settings, self._clock(), month)

    def estimate_call_cost(self, overview: Overview, provider_id: str, kind: Kind) -> CostEstimate:
        """Estimate one call at `provider_id` with the key that it would use next."""
        state = overview.providers[provider_id]
        options = state.provider.get_options(overview.settings)
        estimator = CostEstimator(self._ledger, state.provider, options, kind)
        return predict_billing(estimator, options, state.usage.key_id, self._clock()).cost

    def list_months(self) -> list[date]:
        return self._ledger.totals.list_months(self._clock())

    def accept_lost_counts(self) -> None:
        """Let limits count from zero after the ledger was replaced during their period."""
        self._ledger.database.acknowledge_data_loss()

    def write_csv(self, stream: IO[str]) -> None:
        write_csv(self._ledger.database, stream)

    def export_csv(self, path: Path) -> None:
        # Excel needs the byte order mark to read UTF-8.
        with (
            translate_file_errors(path),
            path.open("w", encoding="utf-8-sig", newline="") as stream,
        ):
            self.write_csv(stream)

    def claim_alerts(self, overview: Overview) -> list[str]:
        """Return the due notifications, and mark them as issued for all processes."""
        return claim_notifications(overview, self._ledger.alerts)


def _resolve_provider_ids(provider_id: str | None) -> list[str]:
    return [provider_id] if provider_id else list(PROVIDERS)
