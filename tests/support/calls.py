"""Helpers that call the core API and return the part of the result that tests compare."""

import csv
import io
import sqlite3
from contextlib import closing, contextmanager, suppress

from searchdeck.errors import CallFailure, Cause


async def search_and_get_provider(api, query="tides"):
    """Search for `query` and return the ID of the provider that responded."""
    return (await api.calls.search(query)).provider


def claim_alerts(api):
    return api.usage.claim_alerts(api.get_overview())


async def try_search(api, query="tides", **kwargs):
    with suppress(CallFailure):
        return await api.calls.search(query, **kwargs)


async def is_capped(api):
    await try_search(api, "is there room?")
    return Cause.CAPPED in {attempt.outcome for attempt in api.activity.list_calls(1)[0].attempts}


@contextmanager
def lock_ledger(api):
    api.get_overview()
    with closing(sqlite3.connect(api.paths.ledger, isolation_level=None)) as other_connection:
        other_connection.execute("BEGIN EXCLUSIVE")
        yield


def get_recorded_costs(api):
    api.usage.write_csv(stream := io.StringIO())
    return [row["cost"] for row in csv.DictReader(stream.getvalue().splitlines())]


async def search_and_get_urls(api, query="tides", **arguments):
    return [source.url for source in (await api.calls.search(query, **arguments)).sources]
