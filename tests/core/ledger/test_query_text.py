"""Tests that query text is stored only during the retention period and is then erased from the
files' raw bytes.
"""

import asyncio
import random
import re
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta

import pytest

from searchdeck.api import RETENTION_DAYS_SETTING
from searchdeck.errors import Cause, SearchdeckError
from searchdeck.ledger.redaction import redact_credentials
from searchdeck.results import Kind
from tests.support.factories.ledger import make_call_record, read_ledger_bytes, record_calls
from tests.support.waiting import wait_until

QUERY = "walrus-merger-memo"
START = datetime(2027, 3, 15, 4, tzinfo=UTC)


@pytest.fixture
def stored_query(api, tavily, clock, run):
    """Record one failed search whose error response contains the query and the key."""
    clock.fixed = START
    api.settings.configure({RETENTION_DAYS_SETTING: 7})
    tavily.queued_responses.append(
        tavily.make_error_response(Cause.REFUSED, f"Bad query {QUERY} for {tavily.key}")
    )
    with pytest.raises(SearchdeckError):
        run(api.calls.search(QUERY))
    assert is_stored(api)


def is_stored(api):
    return QUERY.encode() in read_ledger_bytes(api)


def write_retention_days(api, days):
    text = api.paths.settings.read_text("utf-8")
    api.paths.settings.write_text(text.replace("days = 7", f"days = {days}"), "utf-8")


@contextmanager
def hold_ledger_open(api, *statements):
    script = (
        "import sqlite3, sys; c = sqlite3.connect(sys.argv[1], isolation_level=None);"
        "[c.execute(s).fetchall() for s in sys.argv[2:]]; print(flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", script, str(api.paths.ledger), *statements]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield


async def test_query_text_is_not_stored_by_default(api, tavily):
    tavily.queued_responses.append(tavily.make_error_response(Cause.REFUSED, f"Bad query {QUERY}"))
    with suppress(SearchdeckError):
        await api.calls.search(QUERY)
    await api.calls.search(QUERY)
    assert [call.subject for call in api.activity.list_calls(5)] == [None, None]
    assert not is_stored(api)


def test_service_error_detail_is_stored_with_key_redacted(api, tavily, stored_query):
    (call,) = api.activity.list_calls(5)
    assert call.subject == QUERY
    assert f"Bad query {QUERY} for [key]" in call.attempts[0].detail
    assert tavily.key.encode() not in read_ledger_bytes(api)


def test_config_set_erases_text_while_other_process_has_ledger_open(api, stored_query, cli):
    with hold_ledger_open(api, "SELECT * FROM call_texts"):
        cli("config", "set", RETENTION_DAYS_SETTING, "0")
        assert not is_stored(api)
    (call,) = api.activity.list_calls(5)
    assert call.outcome == "refused"
    assert call.subject is None
    assert call.attempts[0].detail is None


@pytest.mark.parametrize("erase_reason", ["edited", "expired"])
@pytest.mark.parametrize("trigger", ["status", "call", "turn"])
async def test_next_operation_erases_expired_or_disabled_text(
    api, stored_query, clock, erase_reason, trigger
):
    if erase_reason == "edited":
        write_retention_days(api, 0)
    else:
        clock.fixed = START + timedelta(days=7, seconds=1)
    assert api.activity.list_calls(5)[0].subject is None
    if trigger == "status":
        assert api.get_overview().problems == ()
    elif trigger == "call":
        await api.calls.search("tides")
    else:
        await api.calls.prepare_call(Kind.SEARCH, None, 0)
    assert not is_stored(api)


@pytest.mark.parametrize(
    "statements",
    [("BEGIN", "SELECT * FROM call_texts"), ("BEGIN IMMEDIATE",)],
    ids=["read", "write"],
)
def test_blocked_erase_is_reported_and_retried(api, stored_query, cli, statements):
    with hold_ledger_open(api, *statements):
        with pytest.raises(
            SearchdeckError, match=r"was saved.*could not be deleted yet.*retries automatically"
        ):
            api.settings.configure({RETENTION_DAYS_SETTING: 0})
        changed_at = (marker := api.paths.data / "usage.changed").stat().st_mtime_ns
        assert "could not be deleted yet" in " ".join(api.get_overview().problems)
        assert marker.stat().st_mtime_ns == changed_at, "the window would reload without end"
        assert api.activity.list_calls(5)[0].subject is None
        assert is_stored(api)
    assert cli("activity").stderr == ""
    assert not is_stored(api)
    assert api.get_overview().problems == ()


def test_extending_retention_needs_no_erase(api, stored_query):
    with hold_ledger_open(api, "BEGIN IMMEDIATE"):
        api.settings.configure({RETENTION_DAYS_SETTING: 30})
    assert api.activity.list_calls(1)[0].subject == QUERY


async def test_in_flight_call_stores_no_text_after_retention_is_disabled(api, tavily):
    api.settings.configure({RETENTION_DAYS_SETTING: 7})
    release = tavily.block_next_call()
    search = asyncio.create_task(api.calls.search(QUERY))
    await wait_until(lambda: tavily.calls)
    api.settings.configure({RETENTION_DAYS_SETTING: 0})
    release.set()
    await search
    assert not is_stored(api)


async def test_invalid_retention_setting_neither_erases_nor_stores_text(api, stored_query):
    write_retention_days(api, "oops")
    await api.calls.search("second-query")
    assert [call.subject for call in api.activity.list_calls(5)] == [None, QUERY]


def test_expired_text_leaves_no_bytes_among_retained_rows(api, clock):
    api.settings.configure({RETENTION_DAYS_SETTING: 30})
    rng = random.Random(1)
    days = [rng.randrange(12) for _ in range(3000)]
    record_calls(
        api,
        (
            make_call_record(
                START - timedelta(days=day), f"day{day:02}! " * rng.choice([1, 9, 700])
            )
            for day in days
        ),
    )
    clock.fixed = START + timedelta(hours=2)
    for retention_days in (9, 6, 3, 1):
        api.settings.configure({RETENTION_DAYS_SETTING: retention_days})
        assert set(map(int, re.findall(rb"day(\d\d)!", read_ledger_bytes(api)))) == set(
            range(retention_days)
        )
    with closing(sqlite3.connect(api.paths.ledger)) as connection:
        assert connection.execute("SELECT count(*) FROM call_texts").fetchone() == (days.count(0),)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://ann:hunter2@wiki.example/a", "https://***@wiki.example/a"),
        ("https://ann:hun/te#r@2@wiki.example/", "https://***@wiki.example/"),
        ("https://ann@mail.example:hunter 2@wiki.example/", "https://***@wiki.example/"),
        ("ann:hunter2@wiki.example/a", "***@wiki.example/a"),
        ("https://hunter2@wiki.example/a", "https://***@wiki.example/a"),
        ("https://a.example/?q=1&Password=hunter2&n=2", "https://a.example/?q=1&Password=***&n=2"),
        ("https://a.example/#access_token=hunter2", "https://a.example/#access_token=***"),
        (
            "https://a.example/?to=https%3A%2F%2Fann%3Ahunter2%40b.example",
            "https://a.example/?to=https%3A%2F%2F***%40b.example",
        ),
        ("https://a.example:8443/@ann/post?monkey=1", None),
        ("https://a.example/@ann/pkg@1.0", None),
    ],
)
async def test_url_password_is_never_stored(api, tavily, url, expected):
    api.settings.configure({RETENTION_DAYS_SETTING: 7})
    with suppress(SearchdeckError):
        await api.calls.fetch(url)
    assert api.activity.list_calls(1)[0].subject == (expected or url)
    assert b"hunter" not in read_ledger_bytes(api)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("refused postgres://app:hunter2@db:5432/x why", "refused postgres://***@db:5432/x why"),
        ("401 with tvly-dev-0123456789abcdefghij", "401 with ***"),
        ("Authorization: Bearer abcdefgh.ijklmnop", "Authorization: Bearer ***"),
        ("commit " + "0a1b" * 10 + " site:a.example npm:react@18", None),
    ],
)
def test_credentials_in_query_or_error_detail_are_redacted(text, expected):
    assert redact_credentials(text) == (expected or text)
