"""Tracks one call from its start until it is recorded in the ledger."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import datetime

from searchdeck.errors import CallFailure, Cause, InvalidInput, SearchdeckError
from searchdeck.ledger.calls import Attempt, CallRecord, list_skipped_providers
from searchdeck.ledger.query_text import QueryTextRepository
from searchdeck.ledger.requests import PENDING
from searchdeck.results import Caller, ImageDescription, Page, SearchResult, SkippedProvider
from searchdeck.routing.observation import CallPlan, observe_call
from searchdeck.routing.recorder import Recorder
from searchdeck.settings.sections import DEFAULT_PROVIDER
from searchdeck.usage.repositories import Ledger


class Call:
    """The mutable state of one search, fetch or vision call."""

    def __init__(self, caller: Caller, kind: str, subject: str) -> None:
        self.caller = caller
        self.kind = kind
        self.subject = subject
        self.plan: CallPlan | None = None
        """Set once the settings are read. A call without it is no evidence for the status."""
        self.attempts: list[Attempt] = []
        self.final_attempt: Attempt | None = None
        self.request_start_times: dict[str, float] = {}
        """The active time at the start of each in-flight request, by provider id."""

    def begin_attempt(self, provider_id: str, key_id: str = "") -> Attempt:
        attempt = Attempt(provider=provider_id, key_id=key_id, outcome=PENDING, sent=False)
        self.attempts.append(attempt)
        return attempt

    def record_skip(self, provider_id: str, cause: Cause, key_id: str = "") -> Attempt:
        attempt = self.begin_attempt(provider_id, key_id)
        attempt.outcome = cause
        return attempt

    def set_result(self, attempt: Attempt, result: SearchResult | Page | ImageDescription) -> None:
        self.final_attempt = attempt
        # Only the caller has Default's result.
        if attempt.provider == DEFAULT_PROVIDER:
            return
        if isinstance(result, SearchResult):
            attempt.results = len(result.sources)
        elif isinstance(result, Page):
            attempt.characters = len(result.content)

    def get_attempts_before(self, attempt: Attempt) -> list[Attempt]:
        index = next(n for n, candidate in enumerate(self.attempts) if candidate is attempt)
        return self.attempts[:index]

    def get_skipped_before(self, attempt: Attempt) -> tuple[SkippedProvider, ...]:
        return list_skipped_providers(self.get_attempts_before(attempt), attempt.provider)


@asynccontextmanager
async def record_call(
    call: Call,
    ledger: Ledger,
    texts: QueryTextRepository,
    recorder: Recorder,
    clock: Callable[[], datetime],
) -> AsyncIterator[Call]:
    """Record `call` with exactly one outcome, however the block exits."""
    started, outcome, provider = time.monotonic(), str(Cause.UNKNOWN), None
    started_at = clock()
    try:
        yield call
        if call.final_attempt:
            outcome, provider = call.final_attempt.outcome, call.final_attempt.provider
    except CallFailure as failure:
        outcome = failure.cause
        raise
    except SearchdeckError as error:
        outcome = Cause.BAD_INPUT if isinstance(error, InvalidInput) else Cause.BAD_SETTINGS
        raise
    except asyncio.CancelledError:
        outcome = Cause.CANCELLED
        raise
    finally:
        for attempt in call.attempts:
            if not attempt.sent:
                attempt.estimate = 0
        record = CallRecord(
            at=clock(),
            caller=call.caller.name,
            kind=call.kind,
            provider=provider,
            outcome=outcome,
            latency_seconds=time.monotonic() - started,
            attempts=tuple(call.attempts),
            subject=call.subject,
        )
        is_erase_due = False

        def write_record() -> None:
            nonlocal is_erase_due
            texts.store_text(ledger.calls.insert_call(record), record)
            if call.plan:
                observe_call(ledger.observations, call.caller, call.plan, record, started_at)
            is_erase_due = texts.is_erase_due(record.at)

        recorder.enqueue_write(write_record)
        await recorder.flush()
        if is_erase_due:
            # If it cannot finish, the status says so and the next call tries again.
            await asyncio.to_thread(texts.erase_if_due, clock())
