"""Tests for the worker process over real pipes, started with the bridge's command."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
import zlib
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import pytest

from searchdeck.errors import Cause
from tests.support.drivers.worker import run_worker
from tests.support.fakes.server import Response
from tests.support.fakes.services.base import HANGING_QUERY
from tests.support.platforms import needs_proc, needs_signals, skip_on_windows, skip_unless_linux
from tests.support.programs import LONG_TESTS_ENABLED, parse_memory_megabytes
from tests.support.waiting import wait_for


@pytest.fixture
def worker_command(api, tavily, dsh_home):
    api.agents.connect()
    config = json.loads((dsh_home / "searchdeck/worker.json").read_bytes())
    return [config["python"], *config["arguments"]]


@pytest.fixture
def bridge(worker_command):
    with run_worker(worker_command) as fake_bridge:
        yield fake_bridge


def test_slow_call_does_not_block_others_and_can_be_canceled(bridge, tavily):
    bridge.send("search", 7, query=HANGING_QUERY)
    (slow_request,) = wait_for(lambda: tavily.requests)
    assert bridge.send_and_receive("search", query="tides")["id"] == 1
    bridge.send("cancel", 7)
    wait_for(slow_request.client_disconnected.is_set)
    bridge.send("ping", 8)
    for id in (7, 8):
        assert bridge.receive() == {"id": id, "type": "heard"}


def test_credential_error_code_is_used_only_when_every_query_would_fail(bridge, api, tavily):
    tavily.queued_responses.extend([tavily.make_error_response(Cause.OUTAGE)] * 2)
    assert bridge.send_and_receive("search", query="tides")["code"] == "WEB_PROVIDER_ERROR"
    api.settings.configure({"use.search": "baidu, tavily"})
    assert bridge.send_and_receive("search", query="tides")["code"] == "WEB_PROVIDER_ERROR"
    api.settings.configure({"use.search": "baidu"})
    assert (
        bridge.send_and_receive("search", query="tides")["code"]
        == "WEB_PROVIDER_CREDENTIAL_MISSING"
    )


def test_locked_ledger_does_not_block_worker_and_state_is_recorded_later(worker_command, api):
    api.settings.configure({"use.search": "default"})
    api.get_overview()
    with closing(sqlite3.connect(api.paths.ledger, isolation_level=None)) as other_connection:
        other_connection.execute("BEGIN IMMEDIATE")
        with run_worker(worker_command) as bridge:
            started = time.monotonic()
            bridge.send("models", providers=[])
            bridge.send("turn_ended", conversation={"provider": "a", "model": "b"})
            assert bridge.send_and_receive("search", query="tides")["to"] == "exa"
            assert time.monotonic() - started < 3
            wait_for(api.paths.worker_log.exists)
            other_connection.execute("ROLLBACK")
            bridge.send("turn_ended")
            wait_for(lambda: api.get_overview().dsh.state == "in_use")


def test_eof_exits_worker_and_records_in_flight_call(bridge, tavily, api):
    bridge.send("search", 7, query=HANGING_QUERY)
    wait_for(lambda: tavily.requests)
    wait_for(lambda: api.get_overview().dsh.state == "in_use")
    bridge.process.stdin.close()
    assert bridge.process.wait(10) == 0
    overview = api.get_overview()
    assert overview.dsh.state == "waiting"
    assert api.usage.get_totals("tavily").calls_this_month == 1


@needs_signals
def test_worker_continues_after_invalid_messages_and_sigint(bridge, tavily):
    bridge.process.stdin.write(b"\xff not json\n[]\n")
    bridge.process.send_signal(signal.SIGINT)
    assert "Reconnect" in bridge.send_and_receive("teleport")["message"]
    assert bridge.send_and_receive("search", query=7)["type"] == "error"
    assert bridge.send_and_receive("search", query="half \ud83d")["type"] == "result"
    assert tavily.searches == [("half", 8)]


@pytest.mark.parametrize("content", ["[use", ""], ids=["mistyped", "caught mid-save"])
def test_last_valid_settings_are_used_when_file_is_invalid(bridge, api, content):
    assert bridge.send_and_receive("search", query="tides")["type"] == "result"
    api.paths.settings.write_text(content)
    assert bridge.send_and_receive("search", query="tides")["type"] == "result"


def test_calls_are_delegated_for_other_profiles_or_disconnected_dsh(bridge, api, tavily, dsh_home):
    (dsh_home / "profiles/desktop").mkdir(parents=True)
    (dsh_home / "profiles/desktop/package.json").write_text("{}")
    api.settings.configure({"dsh.profiles": "desktop"})
    assert bridge.send_and_receive("search", query="tides") == {
        "id": 1,
        "type": "hand_back",
        "to": "exa",
    }
    assert api.get_overview().dsh.state == "waiting"
    api.settings.configure({"dsh.profiles": ""})
    api.agents.disconnect()
    assert bridge.send_and_receive("fetch", url="https://a.example/") == {
        "id": 1,
        "type": "hand_back",
        "to": None,
    }
    assert tavily.requests == []


@needs_proc
def test_oversized_input_is_rejected_with_bounded_memory(bridge, tavily):
    assert bridge.send_and_receive("search", query="tides")["type"] == "result"
    status = Path(f"/proc/{bridge.process.pid}/status")

    def get_peak_megabytes():
        return parse_memory_megabytes(status.read_text(), "VmHWM")

    before = get_peak_megabytes()
    assert (
        "larger than 8 MB" in bridge.send_and_receive("search", query="x" * 100_000_000)["message"]
    )
    compressor = zlib.compressobj(1, wbits=31)
    bomb = b"".join(compressor.compress(bytes(1 << 20)) for _ in range(500)) + compressor.flush()
    tavily.queued_responses.append(Response(bomb, headers={"Content-Encoding": "gzip"}))
    assert "larger than 16 MB" in bridge.send_and_receive("search", query="tides again")["message"]
    assert get_peak_megabytes() - before < 90


@needs_proc
def test_long_run_leaks_no_memory_or_file_descriptors(bridge, tavily, api):
    api.settings.configure({"cache.seconds": 300})
    process = Path(f"/proc/{bridge.process.pid}")

    def search_and_measure(search_count):
        for _batch in range(search_count // 4):
            for id in range(4):
                bridge.send("search", id, query=uuid4().hex)
            assert [bridge.receive()["type"] for _id in range(4)] == ["result"] * 4
            tavily.requests.clear()
        resident = parse_memory_megabytes((process / "status").read_text(), "VmRSS")
        return resident, len(list((process / "fd").iterdir()))

    (early_megabytes, early_files), (megabytes, files) = (
        search_and_measure(1000),
        search_and_measure(50_000 if LONG_TESTS_ENABLED else 2000),
    )
    # SQLite's page cache fills to 2 MB.
    assert megabytes - early_megabytes < 5
    assert files - early_files <= 2


@pytest.mark.parametrize("failure_mode", ["full disk", "directory removed"])
@skip_unless_linux("it limits another process, and moves open files")
def test_search_succeeds_when_ledger_is_unwritable(bridge, api, failure_mode):
    assert bridge.send_and_receive("search", query="tides")["type"] == "result"
    if failure_mode == "full disk":
        import resource

        resource.prlimit(bridge.process.pid, resource.RLIMIT_FSIZE, (0, 0))
    else:
        api.paths.data.rename(api.paths.data.with_name("moved"))
        api.paths.data.write_text("now a file")
    assert bridge.send_and_receive("search", query="more tides")["type"] == "result"


@skip_on_windows("Windows directories have no read-only mode")
def test_read_only_data_directory_is_reported_and_search_succeeds(api, tavily, worker_command):
    # File modes apply to root only when this capability is dropped.
    unprivileged_prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    api.close()
    for path in (*api.paths.data.rglob("*"), api.paths.data):
        path.chmod(0o500 if path.is_dir() else 0o400)
    with run_worker([*unprivileged_prefix, *worker_command]) as bridge:
        assert bridge.send_and_receive("search", query="tides")["type"] == "result"
    status = [*unprivileged_prefix, sys.executable, "-m", "searchdeck", "status"]
    completed_process = subprocess.run(status, capture_output=True, text=True, check=True)
    assert (
        f"Cannot access the usage history in {api.paths.ledger}"
        in completed_process.stdout + completed_process.stderr
    )
    assert len(tavily.searches) == 1


def test_search_of_blocked_site_is_not_delegated(bridge, api):
    api.settings.configure({"use.search": "default", "results.blocked_sites": "a.com"})
    result = bridge.send_and_receive("search", query="tides site:a.com")["result"]
    assert result["sources"] == []
    assert "No search was sent" in result["content"]
