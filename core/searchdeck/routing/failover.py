"""Orders the providers of a route, and tries them until one returns a result."""

from collections.abc import Sequence

from msgspec.structs import replace

from searchdeck.errors import AllAttemptsFailedError, CallFailure, Cause
from searchdeck.ledger.calls import list_skipped_providers
from searchdeck.ledger.requests import PENDING
from searchdeck.net.active_time import watch_suspension
from searchdeck.providers.base import Provider
from searchdeck.providers.services.default import DEFAULT
from searchdeck.results import Kind
from searchdeck.routing.address_policy import UrlScope
from searchdeck.routing.deferral import PaymentMode
from searchdeck.routing.delegation import DelegationAbortedError
from searchdeck.routing.hedging import HedgedAttempts
from searchdeck.routing.operations import Result
from searchdeck.routing.provider_runner import ProviderRunner, Success


class FailoverRunner[ResultT: Result]:
    """Runs one call over its route, with hedging, and with free providers before deferred ones."""

    def __init__(self, runner: ProviderRunner[ResultT]) -> None:
        self._runner = runner
        self._call = runner.call
        self._hedged_attempts: HedgedAttempts[Success[ResultT]] = HedgedAttempts(
            runner.call, runner.load_hedge_delay
        )

    async def run_route(self) -> ResultT:
        route = self._runner.route
        try:
            with watch_suspension():
                success = await self._try_route(route) or await self._try_last_resorts(route)
            for attempt in self._call.get_attempts_before(success.attempt) if success else ():
                if attempt.outcome == PENDING:
                    attempt.outcome = Cause.SLOW
        except DelegationAbortedError as failure:
            if failure.cause is Cause.CANCELLED:
                raise
            self._runner.failures.append(failure)
            success = self._runner.empty_result = None
        finally:
            await self._hedged_attempts.cancel_all()
        if success:
            others = self._call.get_attempts_before(success.attempt)
        elif success := self._runner.empty_result:
            others = self._call.attempts
        else:
            failures = self._runner.failures or [CallFailure(Cause.NO_PROVIDER)]
            raise failures[0] if len(failures) == 1 else AllAttemptsFailedError(failures)
        attempt = success.attempt
        self._call.set_result(attempt, success.result)
        return replace(
            success.result,
            latency_seconds=attempt.latency_seconds,
            passed_over=list_skipped_providers(others, attempt.provider),
        )

    async def _try_route(self, route: Sequence[Provider]) -> Success[ResultT] | None:
        """Try `route` in the order that `plan_route` predicts, loading each provider on demand."""
        for index, provider in enumerate(route):
            later = route[index + 1 :]
            can_defer = any(map(self._may_be_free, later))
            mode = PaymentMode.UNLESS_DEFERRABLE if can_defer else PaymentMode.ANY
            if success := await self._start_provider(provider, len(later), mode):
                return success
            if self._runner.postponed_keys:
                return await self._try_free_providers_first(route, later)
        return None

    async def _try_free_providers_first(
        self, route: Sequence[Provider], untried: Sequence[Provider]
    ) -> Success[ResultT] | None:
        """Try the free providers among `untried`, then the remaining paid ones of `route`."""
        candidates = [provider for provider in untried if self._may_be_free(provider)]
        for ordinal, provider in enumerate(candidates):
            remaining_attempts = len(untried) - ordinal
            if success := await self._start_provider(
                provider, remaining_attempts, PaymentMode.FREE_ONLY
            ):
                return success
        # A deferred provider is paid only after the free ones have failed, so it is not a hedge.
        if success := await self._hedged_attempts.wait_for_remaining():
            return success
        # A deferral that no other attempt followed changed nothing.
        while self._call.attempts and self._call.attempts[-1].outcome == Cause.DEFERRED:
            self._call.attempts.pop()
        paid = [
            provider
            for provider in route
            if provider.id in self._runner.postponed_keys
            or (provider in untried and provider not in candidates)
        ]
        for ordinal, provider in enumerate(paid, start=1):
            if success := await self._start_provider(
                provider, len(paid) - ordinal, PaymentMode.ANY
            ):
                return success
        return None

    async def _start_provider(
        self, provider: Provider, remaining_attempts: int, mode: PaymentMode
    ) -> Success[ResultT] | None:
        if provider.service:
            return await self._hedged_attempts.start_attempt(
                provider.id, self._runner.try_provider(provider, remaining_attempts, mode)
            )
        if self._call.caller.delegate:
            # Default's search is billed once started, so it never runs beside another.
            return (
                await self._hedged_attempts.wait_for_remaining()
                or await self._runner.try_default_provider(remaining_attempts)
            )
        self._call.record_skip(provider.id, Cause.NO_PROVIDER)
        return None

    def _may_be_free(self, provider: Provider) -> bool:
        if provider.service is None and self._call.caller.delegate is None:
            return False
        price = provider.get_price(provider.get_options(self._runner.context.settings))
        return price.free is not None or not price.can_bill(self._call.kind)

    async def _try_last_resorts(self, route: Sequence[Provider]) -> Success[ResultT] | None:
        # A cooldown is only a prediction, so try the skipped keys before failing the call.
        skipped_keys = sorted(
            self._runner.keys_on_cooldown, key=lambda skipped_key: skipped_key.until
        )
        for ordinal, skipped_key in enumerate(skipped_keys, start=1):
            id = skipped_key.provider_context.provider.id
            if self._hedged_attempts.is_running(id) or id in self._runner.abandoned_provider_ids:
                continue
            coroutine = self._runner.try_key(
                skipped_key.provider_context, skipped_key.key, len(skipped_keys) - ordinal
            )
            if success := await self._hedged_attempts.start_attempt(id, coroutine):
                return success
        if success := await self._hedged_attempts.wait_for_remaining():
            return success
        # A hedged attempt can postpone a key after the route has moved on.
        for id in list(self._runner.postponed_keys):
            provider = self._runner.provider_contexts[id].provider
            if success := await self._runner.try_provider(provider, 0, PaymentMode.ANY):
                return success
        if self._call.kind == Kind.FETCH and self._call.caller.delegate and DEFAULT not in route:
            await self._runner.operation.load_url_scope()
            if self._runner.operation.url_scope is UrlScope.PRIVATE:
                return await self._runner.try_default_provider(remaining_attempts=0)
        return None
