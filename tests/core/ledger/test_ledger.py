"""Tests for the ledger's local-time totals, CSV export and handling of an unusable database."""

import io
import sqlite3
import time
from contextlib import closing
from datetime import UTC, date, datetime

import pytest

from searchdeck.errors import SearchdeckError
from searchdeck.ledger.requests import RequestRepository
from searchdeck.ledger.totals import TotalsRepository
from searchdeck.storage.database import Database
from tests.support.factories.ledger import make_request_record
from tests.support.platforms import ON_WINDOWS


@pytest.fixture
def beijing_time_zone(monkeypatch):
    if ON_WINDOWS:
        pytest.skip("a running process cannot change its zone there")
    monkeypatch.setenv("TZ", "CST-8")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def test_daily_and_monthly_totals_use_local_time(api, beijing_time_zone):
    with closing(Database(api.paths)) as database:
        ledger = RequestRepository(database)
        for hour, outcome, latency in [
            (15, "ok", 9),
            (16, "ok", 1),
            (17, "ok", 2),
            (18, "timeout", 30),
            (19, "cancelled", 5),
        ]:
            timestamp = datetime(2027, 2, 28, hour, tzinfo=UTC)
            ledger.insert_request(make_request_record(timestamp, "tavily", "k", outcome, latency))
        totals = TotalsRepository(database).get_totals(["tavily"], datetime(2027, 3, 2, tzinfo=UTC))
    assert totals.calls_this_month == 4
    assert totals.failed_this_month == 1
    assert totals.median_latency_seconds == 1.5
    assert [(daily_total.day, daily_total.calls) for daily_total in totals.days[-3:]] == [
        (date(2027, 2, 28), 1),
        (date(2027, 3, 1), 4),
        (date(2027, 3, 2), 0),
    ]


@pytest.mark.parametrize("zone", ["CST-8", "NST3:30NDT,M3.2.0,M11.1.0", "UTC0"])
def test_csv_has_local_times_with_utc_offset(api, beijing_time_zone, monkeypatch, zone):
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    timestamps = [datetime(2027, month, 1, 0, 0, 59, 900_000, tzinfo=UTC) for month in (1, 7)]
    for timestamp in timestamps:
        api._ledger.requests.insert_request(make_request_record(timestamp, "tavily", "k", "ok", 1))
    api.usage.write_csv(stream := io.StringIO())
    assert [line.partition(",")[0] for line in stream.getvalue().splitlines()[1:]] == [
        timestamp.astimezone().isoformat(timespec="seconds") for timestamp in timestamps
    ]


def corrupt_ledger(path):
    path.write_bytes(b"not a database " * 100)


def set_newer_format(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("break_ledger", "reason"), [(corrupt_ledger, "not a database"), (set_newer_format, "newer")]
)
async def test_unusable_ledger_is_reported_and_unmodified_and_search_succeeds(
    api, tavily, break_ledger, reason
):
    api.close()
    break_ledger(api.paths.ledger)
    before = api.paths.ledger.read_bytes()
    assert (await api.calls.search("tides")).sources
    overview = api.get_overview()
    (problem,) = overview.problems
    assert reason in problem
    with pytest.raises(SearchdeckError, match=reason):
        api.usage.get_totals("tavily")
    assert api.paths.ledger.read_bytes() == before
