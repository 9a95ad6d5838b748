"""Tests for opening and migrating the data that version 0.2.0 stored."""

import io
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import msgspec
import pytest

from searchdeck.errors import SearchdeckError
from searchdeck.ledger.calls import CallRecord
from searchdeck.storage.migrations import FORMAT, migrate_database, read_format_version
from tests.support.factories.samples import SAMPLES_DIRECTORY, install_sample
from tests.support.fakes.services.tavily import FakeTavily

SAMPLE_DIRECTORY = SAMPLES_DIRECTORY / "0.2.0"
SAMPLE_END_TIME = datetime(2027, 1, 3, 11, 40, 1, tzinfo=UTC)
RETAINED_TABLES = ("call_log", "call_texts", "cooldowns", "draws", "readings", "sums", "tallies")


@pytest.fixture(autouse=True)
def stored_by_0_2_0(api, clock):
    clock.fixed = SAMPLE_END_TIME
    install_sample(api, SAMPLE_DIRECTORY)


def read_rows(connection, table):
    return connection.execute(f"SELECT * FROM {table}").fetchall()


def test_migration_preserves_rows_and_drops_objects_for_0_1_0(api):
    with closing(sqlite3.connect(api.paths.ledger)) as connection:
        expected_rows = {table: read_rows(connection, table) for table in RETAINED_TABLES}
        expected_rows["requests"] = read_rows(connection, "calls")
        migrate_database(connection)
        assert read_format_version(connection) == FORMAT
        for table, rows in expected_rows.items():
            assert rows, table
            # A later migration may append columns.
            assert [row[: len(rows[0])] for row in read_rows(connection, table)] == rows, table
        names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    assert not names & {"calls", "holds", "log_old_request", "workers"}


def test_csv_and_activity_match_output_of_0_2_0(api):
    api.usage.write_csv(stream := io.StringIO())
    expected_csv = (SAMPLE_DIRECTORY / "usage.csv").read_text("utf-8-sig")
    assert stream.getvalue().splitlines() == expected_csv.splitlines()
    expected_calls = msgspec.json.decode(
        (SAMPLE_DIRECTORY / "activity.json").read_bytes(), type=list[CallRecord]
    )
    assert api.activity.list_calls(100) == expected_calls


def test_settings_keys_quota_and_spending_are_loaded(api):
    overview = api.get_overview()
    assert overview.problems == ()
    keys = overview.settings.saved_keys["tavily"]
    assert [key.label or "" for key in keys] == ["", "工作", ""]
    secrets = [api._credential_store.load(key, may_prompt=False).secret for key in keys]
    assert [secret[-5:] for secret in secrets] == ["ool01", "Pool2", "ool03"]
    # The reading is 653, and the last search has the same timestamp, so it is subtracted.
    assert overview.providers["tavily"].usage.headline.remaining == 652
    spending = {money.currency: money.amount for money in overview.spending.total}
    assert spending["CNY"] == pytest.approx(0.072)
    assert api.paths.settings.read_bytes() == (SAMPLE_DIRECTORY / "settings.toml").read_bytes()


async def test_stored_and_new_requests_count_toward_cap(api):
    # Eight stored requests of this month count: seven successes and one outage.
    with FakeTavily() as tavily:
        tavily.configure_base_url(api, "tavily")
        tavily.keys = {"tvly-dev-SecondOfThePool2"}
        api.settings.configure({"providers.tavily.monthly_cap": 9})
        await api.calls.search("the last one", "tavily")
        with pytest.raises(SearchdeckError, match="9 calls per month"):
            await api.calls.search("one too many", "tavily")


def test_disconnect_restores_agent_file_from_stored_undo_record(api, home):
    (agent_file := home / ".qwen/settings.json").parent.mkdir()
    agent_file.write_bytes((SAMPLE_DIRECTORY / "qwen-connected.json").read_bytes())
    (record,) = json.loads((SAMPLE_DIRECTORY / "agents.json").read_bytes()).values()
    (api.paths.data / "agents.json").write_text(json.dumps({str(agent_file): record}))
    api.agents.disconnect("qwen")
    assert agent_file.read_bytes() == (SAMPLE_DIRECTORY / "qwen-original.json").read_bytes()
