"""Fills a ledger with years of heavy use."""

import random
import time
from contextlib import closing

from searchdeck.settings.key import Key
from searchdeck.storage.database import Database
from tests.support.fakes.services import FAKE_SERVICES

CALLS_PER_MONTH = 5_000
_MONTH_SECONDS = 30 * 86_400
# Logs each request after a rowid as a call with one attempt.
_INSERT_CALLS_SQL = """
INSERT INTO call_log (at, caller, kind, provider, outcome, latency_seconds, attempts)
SELECT at, origin, kind, CASE outcome WHEN 'ok' THEN provider END, outcome, latency_seconds,
    json_array(json_object(
        'provider', provider, 'outcome', outcome, 'sent', json('true'),
        'key_id', key_id, 'latency_seconds', latency_seconds
    ))
FROM requests WHERE rowid > ? ORDER BY rowid
"""


def add_history(paths, months, calls_per_month=CALLS_PER_MONTH):
    """Insert `calls_per_month` requests for each of `months`, which are offsets back from now."""
    rng, now = random.Random(1), time.time()
    key_ids = {id: Key(FAKE_SERVICES[id].key).id for id in ("tavily", "baidu")}
    rows = (
        (
            now - (month + rng.random()) * _MONTH_SECONDS,
            provider := rng.choice(["tavily", "tavily", "baidu"]),
            key_ids[provider],
            rng.choice(["ok"] * 19 + ["timeout"]),
            rng.uniform(0.3, 3),
        )
        for month in months
        for _ in range(calls_per_month)
    )
    with closing(Database(paths)) as database, database.begin_transaction() as connection:
        (last_rowid,) = connection.execute("SELECT max(rowid) FROM requests").fetchone()
        connection.executemany(
            "INSERT INTO requests"
            " (at, provider, key_id, outcome, latency_seconds, kind, origin, cost)"
            " VALUES (?, ?, ?, ?, ?, 'search', 'dsh', 1)",
            sorted(rows),
        )
        connection.execute(_INSERT_CALLS_SQL, (last_rowid or 0,))
