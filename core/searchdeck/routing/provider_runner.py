"""Runs a call at one provider: selects its keys, and retries them after short rate limits."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.ledger.calls import Attempt
from searchdeck.ledger.requests import KEYLESS
from searchdeck.limits.availability import can_try_next_key
from searchdeck.limits.billing import Billing
from searchdeck.net.active_time import get_active_time
from searchdeck.net.client import Http
from searchdeck.providers.base import Provider
from searchdeck.providers.services.default import DEFAULT
from searchdeck.results import DelegationRequest, Kind, SearchResult
from searchdeck.routing.address_policy import UrlScope
from searchdeck.routing.call import Call
from searchdeck.routing.deferral import KeyChoice, PaymentMode, choose_keys
from searchdeck.routing.delegation import DelegationAbortedError, delegate_call
from searchdeck.routing.executor import RequestExecutor
from searchdeck.routing.fallback_cost import predict_fallback_billing
from searchdeck.routing.hedging import load_hedge_delay
from searchdeck.routing.operations import Operation, Result
from searchdeck.routing.provider_context import CallContext, ProviderContext
from searchdeck.routing.rate_limiter import MIN_REQUEST_SECONDS
from searchdeck.routing.retry_queue import RetryQueue
from searchdeck.settings.key import Key
from searchdeck.settings.proxy import SYSTEM

_SECONDS_RESERVED_PER_FALLBACK = 10


class Success[ResultT: Result](Struct, frozen=True):
    """A result, and the attempt that produced it."""

    result: ResultT
    attempt: Attempt


class KeyOnCooldown(Struct, frozen=True):
    """A key that a call skipped, and the end of its cooldown."""

    until: datetime
    provider_context: ProviderContext
    key: Key | None


class ProviderRunner[ResultT: Result]:
    """Tries the providers that `FailoverRunner` selects, and keeps the outcomes of one call."""

    def __init__(
        self,
        executor: RequestExecutor,
        call: Call,
        context: CallContext,
        operation: Operation[Any, ResultT],
        route: Sequence[Provider],
        timeout_seconds: float,
        prepare_provider: Callable[[ProviderContext], Awaitable[None]],
    ) -> None:
        """`prepare_provider` runs before each provider's first request."""
        self.executor = executor
        self.call = call
        self.context = context
        self.operation = operation
        self.route = route
        self.provider_contexts: dict[str, ProviderContext] = {}
        self.failures: list[CallFailure] = []
        self.keys_on_cooldown: list[KeyOnCooldown] = []
        self.postponed_keys: dict[str, list[Key | None]] = {}
        """By provider id, the keys that would bill and wait for the free providers."""
        self.abandoned_provider_ids: set[str] = set()
        """The providers with a failure that another of their keys would have too."""
        self.empty_result: Success[ResultT] | None = None
        self._deadline = get_active_time() + timeout_seconds
        self._prepare_provider = prepare_provider
        self._retries = RetryQueue()

    async def try_provider(
        self, provider: Provider, remaining_attempts: int, mode: PaymentMode
    ) -> Success[ResultT] | None:
        if postponed_keys := self.postponed_keys.pop(provider.id, None):
            choices = [KeyChoice(key) for key in postponed_keys]
            provider_context = self.provider_contexts[provider.id]
            return await self._try_keys(provider_context, choices, remaining_attempts)
        try:
            provider_context = self.provider_contexts[
                provider.id
            ] = await self._load_provider_context(provider)
        except CallFailure as failure:
            self.executor.begin_attempt(self.call, provider, self.context).record_skip(failure)
            self.failures.append(failure)
            return None
        if cached_result := self.operation.get_cached_result(provider_context):
            tracker = self.executor.begin_attempt(self.call, provider, self.context)
            tracker.record_cache_hit()
            return Success(cached_result, tracker.attempt)
        await self._prepare_provider(provider_context)
        choices = await self._choose_keys(provider_context, mode)
        return await self._try_keys(provider_context, choices, remaining_attempts)

    async def _choose_keys(
        self, provider_context: ProviderContext, mode: PaymentMode
    ) -> list[KeyChoice]:
        keys, options = provider_context.keys, provider_context.options
        price = provider_context.provider.get_price(options)
        can_run_out = price.free is not None and price.can_bill(self.call.kind)
        if not can_run_out or (mode is PaymentMode.ANY and len(keys) == 1):
            return [KeyChoice(key) for key in keys]
        billings = [(key, await self._predict_billing(provider_context, key)) for key in keys]
        return choose_keys(billings, options, mode)

    async def _predict_billing(self, provider_context: ProviderContext, key: Key | None) -> Billing:
        limits = self.executor.create_limits(
            self.call,
            provider_context.provider,
            self.context,
            result_count=self.operation.get_requested_count(provider_context),
        )
        return await asyncio.to_thread(
            limits.predict_billing, key.id if key else KEYLESS, self.executor.clock()
        )

    async def _try_keys(
        self, provider_context: ProviderContext, choices: list[KeyChoice], remaining_attempts: int
    ) -> Success[ResultT] | None:
        id = provider_context.provider.id
        for choice in choices:
            key, key_id = choice.key, choice.key.id if choice.key else KEYLESS
            if id in self.abandoned_provider_ids:
                break
            if cooldown := provider_context.cooldowns.get_active_cooldown(
                key_id, self.executor.clock()
            ):
                self.keys_on_cooldown.append(KeyOnCooldown(cooldown.until, provider_context, key))
                attempt = self.call.record_skip(id, cooldown.cause, key_id)
                attempt.was_cooling = True
                if cooldown.cause is Cause.SPENT and cooldown.is_end_known:
                    attempt.resets_at = cooldown.until
                if cooldown.is_short_rate_limit:
                    self._retries.schedule_retry(id, choice, cooldown.until, self.executor.clock())
            elif choice.is_postponed:
                if choice.is_deferrable and id not in self.postponed_keys:
                    self.call.record_skip(id, Cause.DEFERRED, key_id)
                self.postponed_keys.setdefault(id, []).append(key)
            else:
                attempt_count = remaining_attempts + len(self.keys_on_cooldown)
                if await self._is_retry_cheaper(provider_context, key) and (
                    success := await self._run_retries(provider_context, attempt_count + 1)
                ):
                    return success
                if (
                    self._list_other_retry_ids(id)
                    and not (await self._predict_billing(provider_context, key)).is_free
                    and (success := await self._run_other_retries(id, attempt_count + 1))
                ):
                    return success
                if id not in self.abandoned_provider_ids and (
                    success := await self.try_key(
                        provider_context, key, attempt_count, must_be_free=choice.must_be_free
                    )
                ):
                    return success
        if self._retries.peek_retry(id) and not await self.is_fallback_free(id):
            return await self._run_retries(provider_context, remaining_attempts)
        return None

    async def _is_retry_cheaper(self, provider_context: ProviderContext, key: Key | None) -> bool:
        """Return whether the provider has a pending retry that is free, while `key` is not."""
        retry = self._retries.peek_retry(provider_context.provider.id)
        return (
            retry is not None
            and (await self._predict_billing(provider_context, retry.choice.key)).is_free
            and not (await self._predict_billing(provider_context, key)).is_free
        )

    def _list_other_retry_ids(self, provider_id: str) -> list[str]:
        return [id for id in self._retries.list_provider_ids() if id != provider_id]

    async def _run_other_retries(
        self, paid_id: str, remaining_attempts: int
    ) -> Success[ResultT] | None:
        """Run the retries that were put off for a free fallback, before `paid_id` is billed."""
        for id in self._list_other_retry_ids(paid_id):
            if success := await self._run_retries(self.provider_contexts[id], remaining_attempts):
                return success
        return None

    async def _run_retries(
        self, provider_context: ProviderContext, remaining_attempts: int
    ) -> Success[ResultT] | None:
        """Wait for each short rate limit that ends before the deadline, and retry its key."""
        id = provider_context.provider.id
        while id not in self.abandoned_provider_ids and (retry := self._retries.pop_retry(id)):
            deadline, choice = self._compute_attempt_deadline(remaining_attempts), retry.choice
            if retry.due_at + MIN_REQUEST_SECONDS > deadline:
                break
            # The retry's outcome replaces the earlier one, in the error and among the last resorts.
            self.failures = [failure for failure in self.failures if failure is not retry.failure]
            self.keys_on_cooldown = [
                entry
                for entry in self.keys_on_cooldown
                if entry.provider_context is not provider_context or entry.key is not choice.key
            ]
            if success := await self.try_key(
                provider_context,
                choice.key,
                remaining_attempts,
                must_be_free=choice.must_be_free or choice.is_postponed,
                delay_seconds=retry.due_at - get_active_time(),
            ):
                return success
        return None

    async def is_fallback_free(self, provider_id: str) -> bool:
        """Return whether the provider that would be tried after `provider_id` costs nothing."""
        # After a deferral, any free provider goes before the paid ones.
        has_deferral = bool(self.postponed_keys)
        index = [provider.id for provider in self.route].index(provider_id)
        for provider in self.route[index + 1 :]:
            if billing := await self._predict_fallback_billing(provider):
                has_deferral |= billing.is_deferrable
                if billing.is_free or not has_deferral:
                    return billing.is_free
        return False

    async def _predict_fallback_billing(self, provider: Provider) -> Billing | None:
        """Return the billing of `provider`, or None if it was tried or would be skipped."""
        is_unusable_default = provider.service is None and self.call.caller.delegate is None
        if is_unusable_default or provider.id in self.provider_contexts:
            return None
        limits = self.executor.create_limits(self.call, provider, self.context)
        now = self.executor.clock()
        if provider.service is None:
            return await asyncio.to_thread(limits.predict_billing, KEYLESS, now)
        try:
            provider_context = await self._load_provider_context(provider)
        except CallFailure:
            return None
        return await asyncio.to_thread(predict_fallback_billing, limits, provider_context, now)

    def _skip_if_uncounted(self, provider: Provider) -> bool:
        """Record a skip and return True if `provider` can bill and a ledger error caused the
        failover.
        """
        price = provider.get_price(provider.get_options(self.context.settings))
        is_blocked = price.can_bill(self.call.kind) and any(
            failure.cause is Cause.LEDGER_UNAVAILABLE for failure in self.failures
        )
        if is_blocked:
            self.call.record_skip(provider.id, Cause.LEDGER_UNAVAILABLE)
        return is_blocked

    async def _load_provider_context(self, provider: Provider) -> ProviderContext:
        # A local provider discloses the URL to no service, and checks each address itself.
        if not provider.is_local:
            await self.operation.load_url_scope()
            self.operation.reject_private_url(provider)
        provider_context = await self.executor.load_context(
            provider, self.context, kind=self.call.kind
        )
        if not provider.is_local:
            http = self.executor.create_http(provider_context)
            self.operation.reject_private_url(provider, http)
        if provider_context.cooldowns.is_client_refused:
            raise CallFailure(Cause.CLIENT_REFUSED, provider=_(provider.name))
        return provider_context

    async def try_key(
        self,
        provider_context: ProviderContext,
        key: Key | None,
        remaining_attempts: int,
        *,
        must_be_free: bool = False,
        delay_seconds: float = 0,
    ) -> Success[ResultT] | None:
        id = provider_context.provider.id
        if self._skip_if_uncounted(provider_context.provider):
            return None
        if get_active_time() >= self._deadline and self.failures:
            self.call.record_skip(id, Cause.TIMEOUT, key.id if key else KEYLESS)
            return None
        deadline = self._compute_attempt_deadline(remaining_attempts)
        try:
            response, attempt = await self.executor.run_attempt(
                self.call,
                provider_context,
                key,
                deadline,
                self.operation.send_request,
                result_count=self.operation.get_requested_count(provider_context),
                must_be_free=must_be_free,
                delay_seconds=delay_seconds,
            )
        except CallFailure as failure:
            if failure.cause is Cause.DEFERRED:
                self.postponed_keys.setdefault(id, []).append(key)
                return None
            self.failures.append(failure)
            if failure.cause is Cause.RATE_LIMITED and failure.retry is not None:
                choice, now = KeyChoice(key, must_be_free=must_be_free), self.executor.clock()
                self._retries.schedule_retry(id, choice, failure.retry, now, failure)
            if not can_try_next_key(failure.cause):
                self.abandoned_provider_ids.add(id)
            return None
        result = self.operation.build_result(provider_context, response)
        if not isinstance(result, SearchResult) or result.sources:
            return Success(result, attempt)
        attempt.outcome = Cause.EMPTY
        self.abandoned_provider_ids.add(id)
        # A written answer without sources is better than nothing at all.
        if self.empty_result is None or result.content:
            self.empty_result = Success(result, attempt)
        return None

    async def try_default_provider(self, remaining_attempts: int) -> Success[ResultT] | None:
        if self._skip_if_uncounted(DEFAULT):
            return None
        if self.call.kind == Kind.SEARCH and (
            success := await self._run_other_retries(DEFAULT.id, remaining_attempts + 1)
        ):
            return success
        tracker = self.executor.begin_attempt(self.call, DEFAULT, self.context)
        limits = self.executor.create_limits(self.call, DEFAULT, self.context)
        if limits.has_limits and (
            limit := await asyncio.to_thread(
                limits.find_reached_limit, KEYLESS, self.executor.clock(), must_know_reserve=False
            )
        ):
            tracker.record_skip(limit)
            self.failures.append(limit.copy_with(provider=_(DEFAULT.name)))
            return None
        # Keys in cooldown are retried if Default fails, so the caller must report its outcome.
        remaining_attempts += sum(
            entry.provider_context.provider.id not in self.abandoned_provider_ids
            for entry in self.keys_on_cooldown
        )
        await self.operation.load_url_scope()
        has_fallbacks = remaining_attempts and self.operation.url_scope is not UrlScope.PRIVATE
        delegation = DelegationRequest(
            kind=Kind(self.call.kind),
            passed_over=self.call.get_skipped_before(tracker.attempt),
            is_private=self.operation.is_possibly_private(Http(self.executor.client, SYSTEM, {})),
            has_date_filter=self.operation.has_date_filter,
            seconds=self._compute_attempt_deadline(remaining_attempts) - get_active_time()
            if has_fallbacks
            else None,
        )
        try:
            await delegate_call(self.call.caller, delegation, tracker)
        except DelegationAbortedError:
            raise
        except CallFailure as failure:
            self.failures.append(failure)
            return None
        return Success(self.operation.build_delegated_result(), tracker.attempt)

    def _compute_attempt_deadline(self, remaining_attempts: int) -> float:
        """Return a deadline that leaves time for `remaining_attempts`."""
        half_remaining_seconds = (self._deadline - get_active_time()) / 2
        return self._deadline - min(
            half_remaining_seconds, remaining_attempts * _SECONDS_RESERVED_PER_FALLBACK
        )

    async def load_hedge_delay(self, provider_id: str) -> float:
        provider_context, requests = (
            self.provider_contexts[provider_id],
            self.executor.ledger.requests,
        )
        is_fallback_free = await self.is_fallback_free(provider_id)
        now = self.executor.clock()
        return await asyncio.to_thread(
            load_hedge_delay,
            provider_context,
            self.call.kind,
            requests,
            now,
            is_fallback_free=is_fallback_free,
        )
