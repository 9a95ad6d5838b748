"""Tests for opening and migrating the data that version 0.1.0 stored."""

import io
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest

from searchdeck.errors import SearchdeckError
from searchdeck.storage.migrations import FORMAT, read_format_version
from tests.support.factories.samples import SAMPLES_DIRECTORY, install_sample
from tests.support.fakes.services.tavily import FakeTavily

SAMPLE_DIRECTORY = SAMPLES_DIRECTORY / "0.1.0"
SAMPLE_ROW_COUNT = 20
SAMPLE_END_TIME = datetime(2027, 1, 5, 12, 0, 1, tzinfo=UTC)

# Pauses at each migration statement that starts with `sys.argv[1]`.
PAUSED_MIGRATION_SCRIPT = """
import sqlite3, sys
from searchdeck.storage.database import Database
from searchdeck.storage.paths import Paths

def pause(statement):
    if statement.strip().startswith(sys.argv[1]):
        print("paused", flush=True)
        sys.stdin.readline()

def connect(*arguments, plain=sqlite3.connect, **options):
    connection = plain(*arguments, **options)
    connection.set_trace_callback(pause)
    # So small that the unfinished work reaches the disk.
    connection.execute("PRAGMA cache_size = 1")
    return connection

sqlite3.connect = connect
with Database(Paths.resolve_for_current_user()).open_reader():
    pass
"""
# Pauses after reading the old format and before acquiring the lock.
CONCURRENT_MIGRATION_SCRIPT = """
from searchdeck.storage import database
from searchdeck.storage.paths import Paths

def hold_file_lock(path, plain=database.hold_file_lock):
    input("paused\\n")
    return plain(path)

database.hold_file_lock = hold_file_lock
with database.Database(Paths.resolve_for_current_user()).open_reader() as connection:
    print(connection.execute("SELECT count(*) FROM call_log").fetchone()[0])
"""


@pytest.fixture(autouse=True)
def stored_by_0_1_0(api, clock):
    clock.fixed = SAMPLE_END_TIME
    install_sample(api, SAMPLE_DIRECTORY)
    set_settings_mtime(api, minutes=-600)


def set_settings_mtime(api, minutes):
    """Set the settings file's modification time to `minutes` after the sample's last call."""
    saved_at = SAMPLE_END_TIME.timestamp() + 60 * minutes
    os.utime(api.paths.settings, (saved_at, saved_at))


def start_python(*arguments, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", *arguments], text=True, **pipes, **options)


def dump_ledger(api):
    with closing(sqlite3.connect(api.paths.ledger)) as connection:
        return read_format_version(connection), list(connection.iterdump())


def assert_history_is_complete(api):
    api.usage.write_csv(stream := io.StringIO())
    header, *rows = (SAMPLE_DIRECTORY / "usage.csv").read_text("utf-8-sig").splitlines()
    assert stream.getvalue().splitlines() == [
        f"{header},estimate,currency",
        *(f"{row},," for row in rows),
    ]
    assert len(api.activity.list_calls(100)) == SAMPLE_ROW_COUNT
    assert api.usage.get_totals("tavily").calls_this_month == 10


def test_all_0_1_0_data_is_loaded(api):
    overview = api.get_overview()
    assert overview.problems == ()
    assert_history_is_complete(api)
    assert [(call.caller, call.provider, call.outcome) for call in api.activity.list_calls(3)] == [
        ("dsh", "tavily", "ok"),
        ("dsh", None, "bad_key"),
        ("dsh", "default", "ok"),
    ]
    keys = overview.settings.saved_keys["tavily"]
    assert [key.label or "" for key in keys] == ["", "工作", ""]
    secrets = [api._credential_store.load(key, may_prompt=False).secret for key in keys]
    assert [secret[-5:] for secret in secrets] == ["ool01", "Pool2", "ool03"]
    assert overview.routes["search"].active_id == "tavily"
    # The reading is 653, and the last search has the same timestamp, so it is subtracted.
    assert overview.providers["tavily"].usage.headline.remaining == 652
    assert api.paths.settings.read_bytes() == (SAMPLE_DIRECTORY / "settings.toml").read_bytes()


def test_new_setting_preserves_every_line_of_old_file(api):
    api.settings.configure({"results.blocked_sites": "spam.example"})
    old_lines = (SAMPLE_DIRECTORY / "settings.toml").read_text("utf-8").splitlines()
    lines = iter(api.paths.settings.read_text("utf-8").splitlines())
    assert all(line in lines for line in old_lines)


async def test_rejected_key_is_still_skipped_after_migration(api):
    with FakeTavily() as tavily:
        tavily.configure_base_url(api, "tavily")
        set_settings_mtime(api, minutes=-600)
        tavily.keys = {"tvly-dev-SecondOfThePool2"}
        assert (await api.calls.search("tides")).provider == "tavily"
    assert [request.bearer for request in tavily.calls] == ["tvly-dev-SecondOfThePool2"]


def test_migrated_outage_is_cleared_by_settings_change(api):
    assert api.get_overview().providers["baidu"].unavailable_reasons["search"].cause == "outage"
    set_settings_mtime(api, minutes=1)
    assert api.get_overview().providers["baidu"].unavailable_reasons == {}


@pytest.mark.parametrize(
    "step",
    [
        "ALTER",
        "CREATE TABLE sums",
        "INSERT INTO cooldowns",
        "CREATE INDEX pending_requests",
        "PRAGMA user_version =",
        "COMMIT",
    ],
)
def test_killed_migration_rolls_back_and_reruns(api, step):
    before = dump_ledger(api)
    with start_python(PAUSED_MIGRATION_SCRIPT, step) as process:
        assert process.stdout.readline() == "paused\n"
        process.kill()
    assert dump_ledger(api) == before
    assert_history_is_complete(api)


def test_concurrent_processes_migrate_once(api):
    processes = [start_python(CONCURRENT_MIGRATION_SCRIPT) for _ in range(4)]
    for process in processes:
        assert process.stdout.readline() == "paused\n"
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [process.communicate()[0] for process in processes] == [f"{SAMPLE_ROW_COUNT}\n"] * 4
    assert_history_is_complete(api)


def test_failed_migration_keeps_old_format_and_is_reported(api):
    with closing(sqlite3.connect(api.paths.ledger)) as connection:
        connection.execute("CREATE TABLE cooldowns (made_by_the_user)")
    before = dump_ledger(api)
    assert "already exists" in api.get_overview().problems[0]
    assert dump_ledger(api) == before


def test_newer_ledger_is_rejected_and_unmodified(api):
    with closing(sqlite3.connect(api.paths.ledger)) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = api.paths.ledger.read_bytes()
    assert "newer version of Searchdeck" in api.get_overview().problems[0]
    with pytest.raises(SearchdeckError, match="newer version of Searchdeck"):
        api.usage.accept_lost_counts()
    api.close()
    assert api.paths.ledger.read_bytes() == before


def test_ledger_upgraded_while_open_is_rejected(api):
    api.get_overview()
    api.usage.accept_lost_counts()
    with closing(sqlite3.connect(api.paths.ledger)) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT + 1}")
    assert "newer version of Searchdeck" in api.get_overview().problems[0]
    with pytest.raises(SearchdeckError, match="newer version of Searchdeck"):
        api.usage.accept_lost_counts()


def test_newer_settings_are_rejected_and_unmodified(api):
    newer = api.paths.settings.read_bytes().replace(b"format = 1", b"format = 2")
    api.paths.settings.write_bytes(newer)
    for action in (api.get_overview, lambda: api.settings.configure({"cache.seconds": 1})):
        with pytest.raises(SearchdeckError, match="newer version of Searchdeck"):
            action()
    assert api.paths.settings.read_bytes() == newer
