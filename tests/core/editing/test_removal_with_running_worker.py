"""Tests that a running worker recreates no file after Remove everything."""

import json

import pytest

from tests.support.drivers.worker import run_worker
from tests.support.fakes.services.base import HANGING_QUERY
from tests.support.platforms import moves_open_files
from tests.support.waiting import wait_for


def send_nothing(_bridge):
    pass


def send_search(bridge):
    assert bridge.send_and_receive("search", query="tides")["type"] == "hand_back"
    bridge.send("handed_back", kind="search", outcome="ok", latency_seconds=1)


def send_host_updates(bridge):
    bridge.send("host", profile="web", defaults={"search": "exa", "fetch": "http"})
    bridge.send("models", providers=[])
    bridge.send("turn_ended")
    bridge.send_and_receive("turn")


@moves_open_files
@pytest.mark.parametrize("has_call_in_flight", [False, True])
@pytest.mark.parametrize("send_messages", [send_nothing, send_search, send_host_updates])
def test_running_worker_recreates_no_file_after_remove_everything(
    api, tavily, dsh_home, send_messages, has_call_in_flight
):
    (user_file := api.paths.data / "notes.txt").write_text("It keeps the folder there.")
    api.agents.connect()
    config = json.loads((dsh_home / "searchdeck/worker.json").read_bytes())
    with run_worker([config["python"], *config["arguments"]]) as bridge:
        wait_for(lambda: api.get_overview().dsh.state == "in_use")
        if has_call_in_flight:
            bridge.send("search", 7, query=HANGING_QUERY)
            wait_for(lambda: tavily.requests)
        api.remove_everything(delete_data=True)
        send_messages(bridge)
    assert list(api.paths.data.rglob("*")) == [user_file]
