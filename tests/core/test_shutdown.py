"""The MCP server and the worker record in-flight calls, however they are told to exit."""

import json
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.drivers.mcp_client import McpClient
from tests.support.fakes.services.base import HANGING_QUERY
from tests.support.platforms import needs_signals
from tests.support.waiting import wait_for

LOCK_SECONDS = 5


@pytest.fixture(params=["mcp", "worker"])
def busy_process(request, api, tavily, dsh_home):
    """Yield a server process that has one search in flight."""
    command = None
    if request.param == "worker":
        api.agents.connect()
        config = json.loads((dsh_home / "searchdeck/worker.json").read_bytes())
        command = [config["python"], *config["arguments"]]
    api.get_overview()
    with McpClient(command) as client:
        if command:
            client.notify("host", profile="web", defaults={"search": "exa", "fetch": None})
            client.send("search", query=HANGING_QUERY)
        else:
            client.send("tools/call", name="web_search", arguments={"query": HANGING_QUERY})
        wait_for(lambda: tavily.calls)
        yield client.process


def assert_call_is_recorded(api):
    assert [call.outcome for call in api.activity.list_calls(9)] == ["cancelled"]
    assert api.usage.get_totals("tavily").calls_this_month == 1


@needs_signals
@pytest.mark.parametrize("signal_name", ["SIGHUP", "SIGTERM"])
def test_termination_signal_records_the_call_in_flight(api, busy_process, signal_name):
    busy_process.send_signal(getattr(signal, signal_name))
    assert busy_process.wait(30) == 0
    assert_call_is_recorded(api)


@needs_signals
def test_exit_waits_for_a_locked_ledger_despite_further_signals(api, tavily, busy_process):
    with closing(sqlite3.connect(api.paths.ledger, isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        busy_process.stdin.close()
        wait_for(tavily.calls[0].client_disconnected.is_set)
        for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            busy_process.send_signal(signal_number)
        with pytest.raises(subprocess.TimeoutExpired):
            busy_process.wait(LOCK_SECONDS)
    assert busy_process.wait(30) == 0
    assert_call_is_recorded(api)
