"""Sends and records one request with one key, within rate limits, user limits and a deadline."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import Any

from searchdeck.agents.dsh.locator import DshLocator
from searchdeck.credentials import CredentialResolver
from searchdeck.errors import CallFailure, Cause, SearchdeckError
from searchdeck.i18n import _
from searchdeck.ledger.calls import Attempt
from searchdeck.ledger.cooldowns import MAX_SHORT_RETRY_DELAY
from searchdeck.ledger.readings import ReadingRepository
from searchdeck.ledger.requests import KEYLESS, PENDING
from searchdeck.limits.enforcement import LimitEnforcer
from searchdeck.limits.spending_policy import SpendingPolicy
from searchdeck.net.active_time import ActiveTimeout, get_active_time
from searchdeck.net.client import Http, HttpClient
from searchdeck.providers.allowance import Account
from searchdeck.providers.base import (
    Provider,
    SearchResponse,
    ServiceClient,
)
from searchdeck.providers.session_cache import SessionCache
from searchdeck.results import Kind
from searchdeck.routing.attempt import AttemptTracker, ProviderResponse
from searchdeck.routing.call import Call
from searchdeck.routing.provider_context import (
    CallContext,
    ProviderContext,
    load_provider_context,
    redact_failures,
)
from searchdeck.routing.rate_limiter import RateLimiter, Slot
from searchdeck.routing.recorder import Recorder
from searchdeck.routing.retry_queue import MAX_RATE_LIMIT_RETRIES
from searchdeck.settings.credential_store import KeyNotFoundError
from searchdeck.settings.key import Key
from searchdeck.storage.paths import Paths
from searchdeck.storage.session_id import load_session_id
from searchdeck.usage.repositories import Ledger

type RequestFunction[T] = Callable[[ProviderContext, ServiceClient[Any]], Awaitable[T]]


class KeyAccount:
    """Reads and stores one key's quota reading. On a database error, `read` returns None."""

    def __init__(
        self,
        readings: ReadingRepository,
        provider_id: str,
        key: Key | None,
        clock: Callable[[], datetime],
    ) -> None:
        self._readings = readings
        self._provider_id = provider_id
        self._key_id = key.id if key else KEYLESS
        self._clock = clock

    async def read(self) -> Account | None:
        with suppress(SearchdeckError):
            latest = await asyncio.to_thread(
                self._readings.get_latest, self._provider_id, self._key_id
            )
            return latest.account if latest.read_at else None
        return None

    async def save(self, account: Account) -> None:
        with suppress(SearchdeckError):
            await asyncio.to_thread(
                self._readings.store_reading,
                self._provider_id,
                self._key_id,
                account,
                self._clock(),
            )


class RequestExecutor:
    """Owns the HTTP client, rate limiter and recorder that all calls share."""

    def __init__(
        self,
        paths: Paths,
        ledger: Ledger,
        dsh: DshLocator,
        keys: CredentialResolver,
        clock: Callable[[], datetime],
    ) -> None:
        self.client = HttpClient()
        self.clock = clock
        self.ledger = ledger
        self.recorder = Recorder(ledger.database)
        self._load_context = partial(load_provider_context, ledger, dsh, keys)
        self._get_session_cache = lru_cache(64)(lambda _options, _key_id: SessionCache())
        self._rate_limiter = RateLimiter(ledger.rate_limits, self.recorder)
        self._credential_store = keys.credential_store
        self._paths = paths

    async def _load_session_id(self) -> str:
        try:
            return await asyncio.to_thread(load_session_id, self._paths)
        except SearchdeckError as error:
            raise CallFailure(Cause.UNKNOWN, str(error)) from error

    async def load_context(
        self,
        provider: Provider,
        context: CallContext,
        keys: tuple[Key | None, ...] = (),
        kind: str = Kind.SEARCH,
    ) -> ProviderContext:
        return await asyncio.to_thread(self._load_context, provider, context, keys, kind)

    def create_http(self, provider_context: ProviderContext) -> Http:
        return Http(self.client, provider_context.proxy, provider_context.env_file)

    async def send_unrecorded[T](
        self,
        provider_context: ProviderContext,
        key: Key | None,
        deadline: float,
        send_request: RequestFunction[T],
        http: Http | None = None,
    ) -> T:
        """Run `send_request` within `deadline` without recording it, as for a quota reading."""
        timeout_seconds = min(
            provider_context.options.timeout_seconds, deadline - get_active_time()
        )
        is_test = provider_context.call_context.caller.is_test
        client = ServiceClient(
            options=provider_context.options,
            key=key,
            http=http or self.create_http(provider_context).create_untracked(),
            session_cache=SessionCache()
            if is_test
            else self._get_session_cache(provider_context.options, key and key.id),
            stored_account=KeyAccount(
                self.ledger.readings, provider_context.provider.id, key, self.clock
            ),
            load_session_id=self._load_session_id,
        )
        with redact_failures(
            provider_context.provider,
            *filter(None, [key]),
            *map(Key, provider_context.options.secrets),
        ):
            self._reject_deleted_key(key)
            try:
                async with ActiveTimeout(timeout_seconds):
                    return await send_request(provider_context, client)
            except TimeoutError:
                waited = _("waited {seconds:.3g} s").format(seconds=max(timeout_seconds, 0))
                raise CallFailure(Cause.TIMEOUT, waited) from None

    async def run_attempt[ResponseT: ProviderResponse](
        self,
        call: Call,
        provider_context: ProviderContext,
        key: Key | None,
        deadline: float,
        send_request: RequestFunction[ResponseT],
        *,
        result_count: int | None = None,
        must_be_free: bool = False,
        delay_seconds: float = 0,
    ) -> tuple[ResponseT, Attempt]:
        """Send one request after `delay_seconds`, by `deadline` in active time.

        `result_count` and `must_be_free` go to its `LimitEnforcer`.
        """
        create_limits = partial(
            self.create_limits,
            call,
            provider_context.provider,
            provider_context.call_context,
            result_count=result_count,
            must_be_free=must_be_free,
        )
        http = self.create_http(provider_context)
        try:
            return await self._run_attempt_once(
                call,
                provider_context,
                key,
                deadline,
                send_request,
                http,
                create_limits(),
                delay_seconds,
            )
        except CallFailure:
            if not http.hit_stale_connection:
                raise
        return await self._run_attempt_once(
            call,
            provider_context,
            key,
            deadline,
            send_request,
            self.create_http(provider_context),
            create_limits(),
        )

    def create_limits(
        self,
        call: Call,
        provider: Provider,
        context: CallContext,
        *,
        result_count: int | None = None,
        must_be_free: bool = False,
    ) -> LimitEnforcer:
        """Return the limits for one request of `call` at `provider`."""
        return LimitEnforcer(
            self.ledger,
            provider,
            provider.get_options(context.settings),
            call.kind,
            SpendingPolicy(self.ledger, context.settings, call.plan.route_ids if call.plan else ()),
            result_count=result_count,
            must_be_free=must_be_free,
        )

    def begin_attempt(
        self, call: Call, provider: Provider, context: CallContext, key_id: str = KEYLESS
    ) -> AttemptTracker:
        return AttemptTracker(
            call, provider, context, key_id, self.ledger, self.recorder, self.clock
        )

    async def close(self, record_timeout_seconds: float) -> None:
        """Close the connections, after waiting `record_timeout_seconds` for a locked ledger."""
        await self._rate_limiter.close()
        await self.recorder.close(record_timeout_seconds)
        await self.client.close()

    def _reject_deleted_key(self, key: Key | None) -> None:
        """Raise if `key` was deleted after the call loaded it."""
        if key and self._credential_store.was_deleted(key):
            raise CallFailure(Cause.KEY_UNREADABLE, KeyNotFoundError().problem)

    async def _run_attempt_once[ResponseT: ProviderResponse](
        self,
        call: Call,
        provider_context: ProviderContext,
        key: Key | None,
        deadline: float,
        send_request: RequestFunction[ResponseT],
        http: Http,
        limits: LimitEnforcer,
        delay_seconds: float = 0,
    ) -> tuple[ResponseT, Attempt]:
        tracker = self.begin_attempt(
            call,
            provider_context.provider,
            provider_context.call_context,
            key.id if key else KEYLESS,
        )
        attempt = tracker.attempt
        try:
            with redact_failures(provider_context.provider):
                slot = await self._wait_for_slot(provider_context, attempt, deadline, delay_seconds)
                # Checked before the reservation too, so that it causes no ledger row or cooldown.
                self._reject_deleted_key(key)
                await tracker.reserve_request(limits)
            request = self.send_unrecorded(provider_context, key, deadline, send_request, http)
            if slot:
                http.on_send = partial(self._rate_limiter.record_send, slot)
                request = self._track_rate_limit(call, slot, request)
            response = await tracker.track_request(http, request)
        except CallFailure as failure:
            attempt.outcome, attempt.detail = failure.cause, failure.detail
            # Release the reservation now, because the next request may need it under a cap.
            await self.recorder.flush()
            raise
        finally:
            if attempt.outcome == PENDING:
                attempt.outcome = Cause.CANCELLED
        return response, attempt

    async def _wait_for_slot(
        self,
        provider_context: ProviderContext,
        attempt: Attempt,
        deadline: float,
        delay_seconds: float,
    ) -> Slot | None:
        """Wait `delay_seconds` and then for the rate limiter, and store the wait in `attempt`."""
        started, has_waited = get_active_time(), True
        try:
            if delay_seconds > 0:
                await asyncio.sleep(delay_seconds)
            slot = await self._rate_limiter.acquire_slot(provider_context, attempt.key_id, deadline)
            has_waited = delay_seconds > 0 or bool(slot and slot.has_waited)
            return slot
        finally:
            if has_waited:
                attempt.wait_seconds = get_active_time() - started

    async def _track_rate_limit[ResponseT: ProviderResponse](
        self, call: Call, slot: Slot, request: Awaitable[ResponseT]
    ) -> ResponseT:
        """Await `request`, which uses `slot`, and apply what its outcome shows about the rate."""
        try:
            response = await request
        except CallFailure as failure:
            rejection_count = sum(
                attempt.sent and attempt.outcome == Cause.RATE_LIMITED
                for attempt in call.attempts
                if attempt.provider == slot.provider_id
            )
            interval = timedelta(seconds=max(slot.interval_seconds, 1))
            # Network jitter can put two requests too close, which one more interval resolves.
            if (
                failure.cause is Cause.RATE_LIMITED
                and failure.retry is None
                and rejection_count < MAX_RATE_LIMIT_RETRIES
                and interval <= MAX_SHORT_RETRY_DELAY
            ):
                failure.retry = interval
            raise
        if isinstance(response, SearchResponse) and response.requests_per_second:
            self._rate_limiter.set_reported_rate(slot, response.requests_per_second)
        return response
