"""Records the outcome of one attempt as a ledger row and a cooldown update."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from searchdeck.errors import CallFailure, Cause
from searchdeck.ledger.cooldowns import (
    AUTH_FAILURE_CAUSES,
    CONNECTION_CAUSES,
    KEY_FAILURE_CAUSES,
    TIMEOUT_CAUSES,
    Cooldown,
    RequestInterval,
    build_key_cooldown,
    build_provider_cooldown,
)
from searchdeck.ledger.requests import CACHED, OK, RequestRecord
from searchdeck.limits.enforcement import LimitEnforcer, LimitReservation, apply_cost
from searchdeck.limits.limit_reached import LimitReached
from searchdeck.net.active_time import MIN_SUSPENSION_SECONDS, get_active_time
from searchdeck.net.client import Http
from searchdeck.providers.base import FetchResponse, Provider, SearchResponse, VisionResponse
from searchdeck.providers.price import Charge
from searchdeck.results import encode_skipped_providers
from searchdeck.routing.call import Call
from searchdeck.routing.provider_context import CallContext
from searchdeck.routing.recorder import Recorder
from searchdeck.usage.estimates import CostEstimator
from searchdeck.usage.repositories import Ledger

_POSSIBLY_BILLED_CAUSES = {
    Cause.TIMEOUT,
    Cause.BAD_RESPONSE,
    Cause.NOT_SEARCHED,
    Cause.NETWORK,
    Cause.PROXY,
    Cause.CANCELLED,
    Cause.SLOW,
    Cause.UNKNOWN,
}
type ProviderResponse = SearchResponse | FetchResponse | VisionResponse


class CooldownPolicy:
    """Starts and clears one provider's cooldowns for one kind of call. Its methods can block."""

    def __init__(
        self,
        ledger: Ledger,
        provider: Provider,
        context: CallContext,
        kind: str,
        clock: Callable[[], datetime],
    ) -> None:
        self._clock = clock
        self._ledger = ledger
        self._provider = provider
        self._settings = context.settings
        self._kind = kind
        self._is_test = context.caller.is_test
        # A call with `is_draft` uses unsaved settings, so it does not update cooldowns.
        self._updates_cooldowns = context.caller.updates_cooldowns and not context.is_draft

    def record_success(self, key_id: str, interval: RequestInterval) -> None:
        if self._updates_cooldowns:
            cooldowns = self._ledger.cooldowns
            cooldowns.clear_cooldowns(
                self._provider.id,
                key_id,
                kind=self._kind,
                include_client_refusal=self._is_test,
                interval=interval,
                settings=self._settings,
            )

    def record_failure(
        self, failure: CallFailure, key_id: str, requested_at: datetime, now: datetime
    ) -> None:
        # A service that accepts only its own client is never retried, whichever caller it refused.
        if not self._updates_cooldowns and failure.cause is not Cause.CLIENT_REFUSED:
            return
        if cooldown := self._build_cooldown(failure, key_id, requested_at, now):
            self._ledger.cooldowns.upsert_cooldown(self._provider.id, self._settings, cooldown)
        if self._is_test and failure.cause in AUTH_FAILURE_CAUSES:
            # The test result already shows the rejection, so suppress its notification.
            self._ledger.alerts.claim_rejection(self._provider.id, key_id, now)

    def _build_cooldown(
        self, failure: CallFailure, key_id: str, requested_at: datetime, now: datetime
    ) -> Cooldown | None:
        ledger, id = self._ledger, self._provider.id
        if failure.cause in KEY_FAILURE_CAUSES:
            cooldown = self._build_key_cooldown(failure, key_id, now)
            # The response to an older request must not shorten a newer cooldown.
            is_superseded = any(
                (stored.key_id, stored.kind) == (key_id, cooldown.kind)
                and stored.since > requested_at
                and stored.until > cooldown.until
                for stored in ledger.cooldowns.get_cooldowns(id, self._settings, self._kind).entries
            )
            return None if is_superseded else cooldown
        if failure.cause is Cause.MISSING_KEY:
            # A self-hosted server requires a key. Saving any key resolves this.
            return Cooldown(cause=failure.cause, key_id=key_id, since=now, until=now)
        if failure.cause in TIMEOUT_CAUSES and ledger.requests.has_succeeded_since(
            id, requested_at, self._clock()
        ):
            # Another request succeeded after `requested_at`, so only this query was slow.
            return None
        previous_outage = ledger.cooldowns.get_cooldowns(id, self._settings, self._kind).outage
        return build_provider_cooldown(
            failure.cause, self._kind, previous_outage, requested_at, now
        )

    def _build_key_cooldown(self, failure: CallFailure, key_id: str, now: datetime) -> Cooldown:
        options = self._provider.get_options(self._settings)
        shared_quota_kinds = self._provider.get_profile(options).kinds_sharing_search_quota
        if failure.cause is Cause.SPENT and self._kind in shared_quota_kinds:
            quota = LimitEnforcer(self._ledger, self._provider, options).compute_quotas(
                key_id, now
            )[1]
            kind = None if len(shared_quota_kinds) > 1 else self._kind
            return build_key_cooldown(
                failure, key_id, kind, quota.resets_at if quota else None, now
            )
        # Permissions and rate limits often apply to one kind of call, and a retry costs nothing.
        kind = None if failure.cause in AUTH_FAILURE_CAUSES else self._kind
        return build_key_cooldown(failure, key_id, kind, None, now)


class AttemptTracker:
    """Adds an attempt to `call` and tracks it.

    Its ledger writes are queued until the next flush.
    """

    def __init__(
        self,
        call: Call,
        provider: Provider,
        context: CallContext,
        key_id: str,
        ledger: Ledger,
        recorder: Recorder,
        clock: Callable[[], datetime],
    ) -> None:
        self.attempt = call.begin_attempt(provider.id, key_id)
        self._call = call
        self._is_draft = context.is_draft
        self._ledger = ledger
        self._recorder = recorder
        self._clock = clock
        self._cooldown_policy = CooldownPolicy(ledger, provider, context, call.kind, clock)
        self._estimator = CostEstimator(
            ledger, provider, provider.get_options(context.settings), call.kind
        )
        self._reservation: LimitReservation | None = None
        self._requested_at = clock()
        self._started = get_active_time()

    async def reserve_request(self, limits: LimitEnforcer) -> None:
        """Reserve one request against `limits`.

        Raise `LimitReached` if a cap, reserve or budget is reached.
        """
        # Its estimator knows the size of the request.
        self._estimator = limits.estimator
        if not limits.needs_reservation:
            return
        # A Test is one search that the user asked for, often with a key that was never read.
        must_know = not self._call.caller.is_test
        pending = replace(self._build_row(cost=None), sent=True)
        reservation_task = asyncio.ensure_future(
            asyncio.to_thread(limits.reserve_request, pending, must_know_reserve=must_know)
        )
        try:
            self._reservation = await asyncio.shield(reservation_task)
        except LimitReached as limit:
            self.attempt.resets_at = limit.until
            raise
        except asyncio.CancelledError:
            # The thread keeps running, and its pending row would count against the cap permanently.
            with suppress(CallFailure):
                self._reservation = await reservation_task
                self.record_failure(CallFailure(Cause.CANCELLED), sent=False)
            raise

    async def track_request[ResponseT: ProviderResponse](
        self, http: Http, request: Awaitable[ResponseT]
    ) -> ResponseT:
        self._requested_at, self._started = self._clock(), get_active_time()
        self._call.request_start_times[self.attempt.provider] = self._started
        clock_offset = time.time() - self._started
        try:
            response = await request
        except BaseException as error:
            failure = self._convert_to_failure(error)
            # Only the wall clock advances during sleep or suspension, which breaks connections.
            was_suspended = time.time() - get_active_time() - clock_offset > MIN_SUSPENSION_SECONDS
            is_local_failure = http.hit_stale_connection or (
                was_suspended and failure.cause in CONNECTION_CAUSES
            )
            self.record_failure(failure, sent=http.has_sent, updates_cooldown=not is_local_failure)
            raise
        finally:
            self.attempt.proxy = http.proxy_used
            self._call.request_start_times.pop(self.attempt.provider, None)
        charge = None if isinstance(response, VisionResponse) else response.charge
        self.record_success(response.cost, response.tokens, charge)
        if isinstance(response, SearchResponse) and response.account:
            provider_and_key, store = (
                (self.attempt.provider, self.attempt.key_id),
                self._ledger.readings.store_reading,
            )
            self._recorder.enqueue_write(
                partial(store, *provider_and_key, response.account, self._clock())
            )
        return response

    def record_success(
        self, cost: float | None, tokens: int | None = None, charge: Charge | None = None
    ) -> None:
        self._finish_attempt(OK, sent=True, cost=cost, tokens=tokens, charge=charge)
        self._recorder.enqueue_write(self._clear_cooldowns)

    def _clear_cooldowns(self) -> None:
        self._cooldown_policy.record_success(
            self.attempt.key_id, RequestInterval(self._requested_at, self._clock())
        )

    def record_failure(
        self, failure: CallFailure, *, sent: bool, updates_cooldown: bool = True
    ) -> None:
        self.attempt.detail = failure.detail
        may_be_billed = sent and failure.cause in _POSSIBLY_BILLED_CAUSES
        self._finish_attempt(failure.cause, sent=sent, cost=None if may_be_billed else 0)
        if updates_cooldown:
            self._queue_cooldown_update(failure)

    def record_cache_hit(self) -> None:
        self._finish_attempt(CACHED, sent=False, cost=0)

    def record_skip(self, failure: CallFailure) -> None:
        """Mark the attempt as skipped because of `failure`. No request row is written."""
        self.attempt.outcome, self.attempt.detail = failure.cause, failure.detail
        # The status derives the other causes from the settings, so they need no cooldown.
        if failure.cause in {Cause.KEY_UNREADABLE, Cause.PROXY}:
            self._queue_cooldown_update(failure)

    def _convert_to_failure(self, error: BaseException) -> CallFailure:
        if isinstance(error, CallFailure):
            return error
        if not isinstance(error, asyncio.CancelledError):
            return CallFailure(Cause.UNKNOWN)
        # `FailoverRunner` marks an attempt SLOW before canceling it because another succeeded.
        return CallFailure(Cause.SLOW if self.attempt.outcome == Cause.SLOW else Cause.CANCELLED)

    def _queue_cooldown_update(self, failure: CallFailure) -> None:
        key_id, now = self.attempt.key_id, self._clock()
        self._recorder.enqueue_write(
            partial(self._cooldown_policy.record_failure, failure, key_id, self._requested_at, now)
        )

    def _finish_attempt(
        self,
        outcome: str,
        *,
        sent: bool,
        cost: float | None,
        tokens: int | None = None,
        charge: Charge | None = None,
    ) -> None:
        self.attempt.outcome, self.attempt.sent = outcome, sent
        if self._estimator.price.unit == "credits":
            self.attempt.credits = cost
        self.attempt.latency_seconds = 0 if outcome == CACHED else get_active_time() - self._started
        self._recorder.enqueue_write(
            partial(self._write_final_row, self._build_row(cost, tokens), charge)
        )

    def _write_final_row(self, row: RequestRecord, charge: Charge | None) -> None:
        """Price and insert `row` in the recorder's transaction, so that two requests cannot both
        use the last free unit.
        """
        cost, reserved = self._estimator.zero_cost, None
        if self._reservation:
            self._ledger.requests.delete_pending(row.provider, self._reservation.row)
            reserved = self._reservation.reserved
        if row.outcome == OK or row.cost is None:
            cost = self._estimator.estimate_finished(row.key_id, row.at, row.cost, charge, reserved)
        # The call's own record is written after this, with the attempt in it.
        self.attempt.estimate, self.attempt.currency = cost.amount, cost.currency
        reported = charge.amount if charge else None
        self._ledger.requests.insert_request(replace(apply_cost(row, cost), charge=reported))

    def _build_row(self, cost: float | None, tokens: int | None = None) -> RequestRecord:
        return RequestRecord(
            at=self._clock(),
            provider=self.attempt.provider,
            key_id=self.attempt.key_id,
            kind=self._call.kind,
            origin=self._call.caller.name,
            outcome=self.attempt.outcome,
            latency_seconds=self.attempt.latency_seconds or 0,
            cost=cost,
            tokens=tokens,
            instead_of=encode_skipped_providers(self._call.get_skipped_before(self.attempt)),
            sent=self.attempt.sent,
            on_draft=self._is_draft,
        )
