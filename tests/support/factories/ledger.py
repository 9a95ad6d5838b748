"""Factories that fill the ledger without calling a service."""

import sqlite3
import subprocess
import sys
from contextlib import closing

from searchdeck.ledger.calls import Attempt, CallRecord, CallRepository
from searchdeck.ledger.query_text import QueryTextRepository
from searchdeck.ledger.requests import RequestRecord
from searchdeck.results import Caller, DelegationResult
from searchdeck.settings.file import SettingsFile
from searchdeck.storage.database import Database


async def _accept_delegation(_request):
    return DelegationResult()


DELEGATING_CALLER = Caller(name="dsh", may_prompt=False, delegate=_accept_delegation)


def search_with_default(calls):
    return calls.search("tides", "default", caller=DELEGATING_CALLER)


def make_request_record(at, provider, key_id, outcome, latency_seconds):
    return RequestRecord(
        at=at,
        provider=provider,
        key_id=key_id,
        kind="search",
        origin="dsh",
        outcome=outcome,
        latency_seconds=latency_seconds,
        cost=1,
    )


def make_call_record(at, subject, *attempts, caller="dsh", kind="search"):
    """Return a call record with the outcome of the last of `attempts`, which default to one
    successful Tavily attempt.
    """
    attempts = attempts or (make_attempt("tavily", results=8),)
    last_attempt = attempts[-1]
    return CallRecord(
        at=at,
        caller=caller,
        kind=kind,
        provider=last_attempt.provider if last_attempt.outcome in {"ok", "cached"} else None,
        outcome=last_attempt.outcome,
        latency_seconds=sum(attempt.latency_seconds or 0 for attempt in attempts),
        attempts=attempts,
        subject=subject,
    )


def make_attempt(provider, outcome="ok", latency_seconds=0.7, **fields):
    sent = latency_seconds is not None and outcome != "cached"
    return Attempt(
        provider=provider, outcome=outcome, sent=sent, latency_seconds=latency_seconds, **fields
    )


def record_calls(api, calls):
    """Write `calls` to the ledger through a separate connection, as another process would."""
    with closing(Database(api.paths)) as database, database.begin_transaction():
        texts = QueryTextRepository(database, SettingsFile(api.paths, api.settings.schema))
        for call in calls:
            texts.store_text(CallRepository(database).insert_call(call), call)


def read_ledger_bytes(api):
    """Return the bytes of the ledger and its write-ahead log.

    A subprocess reads them, because closing the files here would release this process's locks.
    """
    script = "import sys; [sys.stdout.buffer.write(open(p, 'rb').read()) for p in sys.argv[1:]]"
    files = [path for path in api.paths.data.glob("usage.sqlite3*") if path.name[-4:] != "-shm"]
    command = [sys.executable, "-S", "-c", script, *files]
    return subprocess.run(command, capture_output=True, check=True).stdout


def as_version_0_1_0(api, provider_id, outcome, cost, count=1):
    """Insert `count` requests with only the columns that version 0.1.0 stored."""
    key_id = api.get_overview().providers[provider_id].usage.key_id
    row = (api.now().timestamp(), provider_id, key_id, outcome, cost)
    with closing(sqlite3.connect(api.paths.ledger)) as ledger, ledger:
        ledger.executemany(
            "INSERT INTO requests"
            " (at, provider, key_id, outcome, cost, kind, origin, latency_seconds)"
            " VALUES (?, ?, ?, ?, ?, 'search', 'dsh', 1)",
            [row] * count,
        )
