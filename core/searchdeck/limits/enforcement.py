"""Enforces the user's limits on a provider: caps, the quota reserve and spending limits."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.errors import Cause, SearchdeckError
from searchdeck.i18n import _, ngettext
from searchdeck.ledger.requests import KEYLESS, RequestRecord
from searchdeck.limits.billing import Billing, predict_billing
from searchdeck.limits.limit_reached import LimitReached, build_counts_lost_failure
from searchdeck.limits.spending_policy import SpendingPolicy
from searchdeck.providers.base import LiveAllowance, Provider, Service
from searchdeck.providers.options import CallOptions, LiveQuotaOptions
from searchdeck.results import Kind
from searchdeck.usage.accounts import AccountResolver
from searchdeck.usage.estimates import CostEstimate, CostEstimator
from searchdeck.usage.quota import STALE_AFTER, Quota, compute_key_quotas
from searchdeck.usage.repositories import Ledger

_LOCK_TIMEOUT_SECONDS = 3
_DEFERRAL_LOCK_TIMEOUT_SECONDS = 0.5


def get_reserve_percent(options: CallOptions) -> int:
    return options.reserve_percent if isinstance(options, LiveQuotaOptions) else 0


class LimitReservation(Struct, frozen=True, kw_only=True):
    """The pending ledger row and cost reserved for an in-flight request."""

    row: int
    reserved: CostEstimate


class LimitEnforcer:
    """Checks one provider's limits, for both routing and availability prediction."""

    def __init__(
        self,
        ledger: Ledger,
        provider: Provider,
        options: CallOptions,
        kind: str = Kind.SEARCH,
        policy: SpendingPolicy | None = None,
        *,
        result_count: int | None = None,
        must_be_free: bool = False,
    ) -> None:
        """With `must_be_free`, a reservation fails with `Cause.DEFERRED` if concurrent requests
        have used up the free allowance.
        """
        self.estimator = CostEstimator(ledger, provider, options, kind, result_count)
        self._ledger = ledger
        self._provider = provider
        self._id = provider.id
        self._options = options
        self._reserve = get_reserve_percent(options)
        self._must_be_free = must_be_free
        is_applicable = policy and policy.is_applicable(self.estimator.price, options, kind)
        self._policy = policy if is_applicable else None

    @property
    def has_limits(self) -> bool:
        """Whether a request must be counted in the ledger before it may be sent."""
        options = self._options
        return bool(options.daily_cap or options.monthly_cap or self._reserve or self._policy)

    @property
    def needs_reservation(self) -> bool:
        return self.has_limits or self._must_be_free

    @property
    def _service(self) -> Service[Any]:
        assert self._provider.service is not None
        return self._provider.service

    def predict_billing(self, key_id: str, now: datetime) -> Billing:
        """Return the billing of the next call with `key_id`.

        A provider that its cap or reserve stops is not deferrable, because it cannot be paid.
        """
        billing = predict_billing(self.estimator, self._options, key_id, now)
        with suppress(SearchdeckError):
            if billing.is_deferrable and self._check_own_limits(key_id, now, must_know=False):
                return replace(billing, is_deferrable=False)
        return billing

    def reserve_request(
        self, pending: RequestRecord, *, must_know_reserve: bool
    ) -> LimitReservation | None:
        """Check the limits, count the request and reserve its maximum cost, in one transaction.

        Return None if the ledger is unavailable and no limit depends on it.
        """
        database, key_id, now = self._ledger.database, pending.key_id, pending.at
        timeout_seconds = (
            _LOCK_TIMEOUT_SECONDS if self.has_limits else _DEFERRAL_LOCK_TIMEOUT_SECONDS
        )
        try:
            with database.begin_transaction(timeout_seconds):
                database.require_writable_disk()
                allowance = self.estimator.get_allowance(key_id, now)
                cost = self.estimator.estimate_maximum(allowance, now)
                limit = (
                    LimitReached(Cause.DEFERRED, limit="overage")
                    if self._must_be_free and cost.amount != 0
                    else self.find_reached_limit(key_id, now, must_know_reserve=must_know_reserve)
                )
                if limit is None:
                    row = self._ledger.requests.insert_request(apply_cost(pending, cost))
                    return LimitReservation(row=row, reserved=cost)
        except SearchdeckError as error:
            if not self.has_limits:
                return None
            limit = build_ledger_failure(error)
        raise limit

    def find_reached_limit(
        self, key_id: str, now: datetime, *, must_know_reserve: bool
    ) -> LimitReached | None:
        try:
            limit = self._check_own_limits(key_id, now, must_know=must_know_reserve)
            if limit is None and self._policy:
                return self._policy.find_reached_limit(self.estimator, self._options, key_id, now)
        except SearchdeckError as error:
            return build_ledger_failure(error)
        return limit

    def can_check_reserve(self, key_id: str, now: datetime) -> bool:
        reading = self._ledger.readings.get_latest(self._id, key_id)
        if (
            reading.read_at is None
            or now - reading.read_at > STALE_AFTER
            or reading.is_from_future(now)
        ):
            return False
        quotas = self.compute_quotas(key_id, now)[0]
        if drawn_on := [quota for quota in quotas if quota.is_drawn_on]:
            return any(quota.share_remaining is not None for quota in drawn_on)
        # The service reported that a search consumes no allowance.
        return bool(quotas) or reading.account.has_no_plan

    def compute_quotas(self, key_id: str, now: datetime) -> tuple[list[Quota], Quota | None]:
        reading = self._ledger.readings.get_latest(self._id, key_id)
        requests = self._ledger.requests
        accounts = AccountResolver(self._ledger.readings, self._provider, self._options)
        account = [
            requests.get_key_history(self._id, id)
            for id in accounts.select_account_keys(key_id, requests.list_key_ids(self._id))
        ]
        history = requests.get_key_history(self._id, key_id)
        return compute_key_quotas(self._service, self._options, reading, history, now, account)

    def _check_own_limits(
        self, key_id: str, now: datetime, *, must_know: bool
    ) -> LimitReached | None:
        if self._provider.service is None:
            return None
        return self._check_caps(now) or self._check_reserve(key_id, now, must_know)

    def _check_caps(self, now: datetime) -> LimitReached | None:
        today = self._service.get_start_of_day(now)
        if cap := self._options.monthly_cap:
            first = today.replace(day=1)
            imported = self._ledger.requests.get_imported_months().get(
                (self._id, f"{first:%Y-%m}"), 0
            )
            detail = ngettext("{count} call per month", "{count} calls per month", cap).format(
                count=cap
            )
            next_month = (first + timedelta(days=31)).replace(day=1)
            if limit := self._check_cap(cap - imported, first, next_month, "monthly_cap", detail):
                return limit
        if cap := self._options.daily_cap:
            detail = ngettext("{count} call per day", "{count} calls per day", cap).format(
                count=cap
            )
            return self._check_cap(cap, today, today + timedelta(days=1), "daily_cap", detail)
        return None

    def _check_cap(
        self, max_count: int, start: datetime, end: datetime, option: str, detail: str
    ) -> LimitReached | None:
        lost_at = self._ledger.database.get_data_loss_time()
        if lost_at and lost_at >= start:
            return build_counts_lost_failure(Cause.CAPPED, end)
        count_since = self._ledger.requests.count_billable_since
        # After a clock correction, requests can be dated in a later period.
        if count_since(self._id, start) - count_since(self._id, end) >= max_count:
            return LimitReached(Cause.CAPPED, detail, limit=option, until=end)
        return None

    def _check_reserve(self, key_id: str, now: datetime, must_know: bool) -> LimitReached | None:
        if not self._reserve or key_id == KEYLESS:
            return None
        for quota in self.compute_quotas(key_id, now)[0]:
            share = quota.share_remaining
            if quota.is_drawn_on and share is not None and share * 100 <= self._reserve:
                detail = _("{percent}% is reserved").format(percent=self._reserve)
                return LimitReached(
                    Cause.RESERVED, detail, limit="reserve_percent", until=quota.resets_at
                )
        # If only a search response reports the quota, the first search must be allowed.
        has_quota_endpoint = isinstance(self._service.allowance, LiveAllowance)
        if must_know and has_quota_endpoint and not self.can_check_reserve(key_id, now):
            unreadable_detail = _("the remaining quota could not be read")
            return LimitReached(Cause.RESERVED, unreadable_detail, limit="reserve_percent")
        return None


def apply_cost(row: RequestRecord, cost: CostEstimate) -> RequestRecord:
    return replace(row, estimate=cost.amount, currency=cost.currency, drawn=cost.drawn)


def build_ledger_failure(error: SearchdeckError) -> LimitReached:
    """Return the failure for a request that cannot be counted because of `error`."""
    return LimitReached(
        Cause.LEDGER_UNAVAILABLE, error.problem, limit=None, next_step=error.next_step
    )
