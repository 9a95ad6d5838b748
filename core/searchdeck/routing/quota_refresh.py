"""Refreshes quota readings within each service's rate limit, on demand or before a call."""

import asyncio
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec.structs import replace

from searchdeck.credentials import CredentialResolver
from searchdeck.errors import CallFailure, Cause, SearchdeckError
from searchdeck.i18n import _
from searchdeck.ledger.cooldowns import AUTH_FAILURE_CAUSES, Cooldown, RequestInterval
from searchdeck.limits.enforcement import LimitEnforcer, get_reserve_percent
from searchdeck.limits.spending_policy import SpendingPolicy
from searchdeck.net.active_time import get_active_time
from searchdeck.providers.allowance import Account
from searchdeck.providers.base import LiveAllowance, Provider
from searchdeck.results import Kind
from searchdeck.routing.executor import RequestExecutor
from searchdeck.routing.provider_context import CallContext, ProviderContext
from searchdeck.usage.repositories import Ledger

_READING_TIMEOUT_SECONDS = 15
_MAX_READING_AGE = timedelta(minutes=5)
_FAILED_READING_RETRY_INTERVAL = timedelta(seconds=30)
_PREFETCH_TIMEOUT_SECONDS = 3


async def refresh_readings(
    provider: Provider,
    context: CallContext,
    ledger: Ledger,
    keys: CredentialResolver,
    executor: RequestExecutor,
    max_age: timedelta | None,
) -> list[CallFailure]:
    """Store a quota reading or its failure for each key. Keys read within `max_age` are skipped."""
    allowance = provider.service.allowance if provider.service else None
    if not isinstance(allowance, LiveAllowance):
        return []
    readings, clock, lookup = (
        ledger.readings,
        executor.clock,
        keys.build_lookup(context.settings, provider),
    )
    if not (lookup.options.needs_key and (location := await asyncio.to_thread(lookup.locate_keys))):
        return []

    def claim_request(key_id: str) -> bool:
        if max_age and readings.has_recent_request(provider.id, key_id, max_age, clock()):
            return False
        if readings.claim_request(provider.id, key_id, allowance, clock()):
            return True
        limit = _("quota checks are limited to {count} per {minutes:g} minutes").format(
            count=allowance.max_requests, minutes=allowance.window_seconds / 60
        )
        raise CallFailure(Cause.RATE_LIMITED, limit, _(provider.name))

    def store_reading(
        key_id: str, account: Account, started_at: datetime, draws: dict[str, float]
    ) -> None:
        resolved_causes = {*AUTH_FAILURE_CAUSES, Cause.KEY_UNREADABLE}
        if account.balances and all(balance.remaining != 0 for balance in account.balances):
            resolved_causes.add(Cause.SPENT)
        with ledger.database.begin_transaction():
            readings.store_reading(provider.id, key_id, account, clock(), draws)
            interval = RequestInterval(started_at, clock())
            ledger.cooldowns.clear_causes(provider.id, key_id, resolved_causes, interval=interval)

    def store_failure(key_id: str, cause: Cause) -> None:
        now = clock()
        with ledger.database.begin_transaction():
            is_new_failure = readings.get_latest(provider.id, key_id).failure is not cause
            readings.store_failure(provider.id, key_id, cause, now)
            # Recorded once, with zero duration: a key may be able to search although it cannot read
            # its quota.
            existing_cooldown = ledger.cooldowns.get_cooldowns(
                provider.id, context.settings
            ).get_unresolved_cooldown(key_id, now)
            if (
                cause in {*AUTH_FAILURE_CAUSES, Cause.KEY_UNREADABLE}
                and is_new_failure
                and not existing_cooldown
            ):
                cooldown = Cooldown(cause=cause, key_id=key_id, since=now, until=now)
                ledger.cooldowns.upsert_cooldown(provider.id, context.settings, cooldown)

    try:
        provider_context = await executor.load_context(provider, context)
    except CallFailure as failure:
        for key_id in location.ids:
            await asyncio.to_thread(store_failure, key_id, failure.cause)
        return [failure]
    failures = []
    for key in filter(None, provider_context.keys):
        try:
            if await asyncio.to_thread(claim_request, key.id):
                started_at, deadline = clock(), get_active_time() + _READING_TIMEOUT_SECONDS
                draws = await asyncio.to_thread(readings.count_draws, provider.id)
                account = await executor.send_unrecorded(
                    provider_context,
                    key,
                    deadline,
                    lambda _context, client: allowance.read(client, clock()),
                )
                await asyncio.to_thread(store_reading, key.id, account, started_at, draws)
        except CallFailure as failure:
            failures.append(failure)
            await asyncio.to_thread(store_failure, key.id, failure.cause)
    return failures


class QuotaPrefetcher:
    """Reads a quota before a call whose reserve or spending limit depends on it.

    Concurrent calls share one reading, and a slow one continues in the background.
    """

    def __init__(self, executor: RequestExecutor, keys: CredentialResolver) -> None:
        self._executor = executor
        self._keys = keys
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def prefetch_quota(self, provider_context: ProviderContext) -> None:
        if not (
            get_reserve_percent(provider_context.options)
            or self._is_needed_for_spending_limit(provider_context)
        ):
            return
        id = provider_context.provider.id
        if id not in self._tasks or self._tasks[id].done():
            self._tasks[id] = asyncio.create_task(self._refresh_quota(provider_context))
        await asyncio.wait([self._tasks[id]], timeout=_PREFETCH_TIMEOUT_SECONDS)

    async def close(self) -> None:
        for reading in self._tasks.values():
            reading.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _is_needed_for_spending_limit(self, provider_context: ProviderContext) -> bool:
        """Return whether a spending limit needs the reading.

        If another client used the free credits, the next call is billed.
        """
        price = provider_context.provider.get_price(provider_context.options)
        policy = SpendingPolicy(self._executor.ledger, provider_context.call_context.settings)
        has_quota_endpoint = isinstance(provider_context.service.allowance, LiveAllowance)
        return (
            has_quota_endpoint
            and price.free is not None
            and policy.is_applicable(price, provider_context.options, Kind.SEARCH)
        )

    async def _refresh_quota(self, provider_context: ProviderContext) -> None:
        context = replace(
            provider_context.call_context,
            caller=replace(provider_context.call_context.caller, may_prompt=False),
        )
        executor = self._executor
        with suppress(SearchdeckError):
            age = await asyncio.to_thread(self._compute_max_age, provider_context)
            await refresh_readings(
                provider_context.provider, context, executor.ledger, self._keys, executor, age
            )

    def _compute_max_age(self, provider_context: ProviderContext) -> timedelta:
        ledger, now = self._executor.ledger, self._executor.clock()
        limits, ids = (
            LimitEnforcer(ledger, provider_context.provider, provider_context.options),
            [key.id for key in provider_context.keys if key],
        )
        if all(limits.can_check_reserve(id, now) for id in ids):
            return _MAX_READING_AGE
        # Another process's reading may still be in flight, and this call needs one now.
        request_times = (
            ledger.readings.get_latest(provider_context.provider.id, id).requested_at for id in ids
        )
        was_just_requested = all(
            at and abs(now - at) < _FAILED_READING_RETRY_INTERVAL for at in request_times
        )
        return _FAILED_READING_RETRY_INTERVAL if was_just_requested else timedelta()
