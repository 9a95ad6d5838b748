"""Tests for replacing a running worker after an upgrade."""

import json
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from searchdeck.storage.migrations import FORMAT
from searchdeck.worker.upgrade_monitor import UpgradeMonitor
from tests.support.drivers.installation import Installation
from tests.support.drivers.worker import run_worker
from tests.support.waiting import wait_for, wait_until


@pytest.fixture
def start_worker(api, tavily, dsh_home):
    @contextmanager
    def start():
        config = json.loads((dsh_home / "searchdeck/worker.json").read_bytes())
        with run_worker([config["python"], *config["arguments"]]) as bridge:
            bridge.send("host", profile="web", defaults={})
            assert not is_replaced(bridge)
            yield bridge

    api.agents.connect()
    return start


def is_replaced(bridge):
    """Send a `turn` message and return whether the worker sends `replaced` before its result."""
    messages = [bridge.send_and_receive("turn")["type"]]
    while messages[-1] != "result":
        messages.append(bridge.receive()["type"])
    return "replaced" in messages


def set_newer_settings_format(api):
    text = api.paths.settings.read_text()
    api.paths.settings.write_text(text.replace("format = 1", "format = 2"))


def set_newer_ledger_format(api):
    with closing(sqlite3.connect(api.paths.ledger)) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT + 1}")


def test_newer_settings_format_replaces_worker_and_next_worker_reports_error(
    start_worker, api, dsh_home
):
    with start_worker() as bridge:
        set_newer_settings_format(api)
        wait_for(lambda: is_replaced(bridge))
    config = json.loads((dsh_home / "searchdeck/worker.json").read_bytes())
    with run_worker([config["python"], *config["arguments"]]) as bridge:
        bridge.send("host", profile="web", defaults={})
        assert "newer version of Searchdeck" in bridge.send_and_receive("turn")["message"]
        assert (
            "newer version of Searchdeck"
            in bridge.send_and_receive("search", query="tides")["message"]
        )


def test_newer_ledger_format_replaces_worker_only_once(start_worker, api):
    with start_worker() as bridge:
        wait_for(lambda: api.get_overview().dsh.state == "in_use")
        set_newer_ledger_format(api)
        wait_for(lambda: is_replaced(bridge))
    with start_worker() as bridge:
        assert not is_replaced(bridge)


def test_upgrade_into_new_directory_replaces_worker(start_worker, home):
    """The Windows installer switches directories this way.

    Python does not read a `._pth` file with this name.
    """
    (installation := Installation(home / "app")).run("connect")
    (pth_file := Path(installation.python).with_name("setup._pth")).write_text("0.2.0")
    with start_worker() as bridge:
        pth_file.write_text("0.3.0")
        wait_for(lambda: is_replaced(bridge))


def test_worker_is_not_replaced_while_new_code_fails_to_start(start_worker, api, home):
    with start_worker() as bridge:
        (installation := Installation(home / "moved")).run("connect")
        (installation.packages / "searchdeck/errors.py").unlink()
        wait_for(lambda: is_replaced(bridge) or api.paths.worker_log.exists())
        assert "failed to start" in api.paths.worker_log.read_text()
        assert bridge.send_and_receive("search", query="tides")["type"] == "result"
        installation.install()
        wait_for(lambda: is_replaced(bridge))


def test_worker_is_not_replaced_during_pending_sign_in(start_worker, api):
    with start_worker() as bridge:
        assert (
            bridge.send_and_receive("command", name="dsh-glm-login", typed="")["type"] == "result"
        )
        set_newer_ledger_format(api)
        assert not is_replaced(bridge)
        bridge.send_and_receive("command", name="dsh-glm-logout", typed="")
        wait_for(lambda: is_replaced(bridge))


def test_settings_change_or_reconnect_does_not_replace_worker(start_worker, api):
    with start_worker() as bridge:
        api.settings.configure({"cache.seconds": 5})
        api.agents.connect()
        assert not is_replaced(bridge)
        api.paths.settings.write_text("format = [")
        assert not is_replaced(bridge)


def test_delegated_call_reported_just_before_exit_is_recorded(start_worker, api):
    api.settings.configure({"use.search": "default"})
    with start_worker() as bridge:
        params = {
            "outcome": "ok",
            "instead_of": bridge.send_and_receive("search", query="tides")["instead_of"],
        }
        message = json.dumps({"method": "handed_back", "params": params})
        bridge.process.communicate(f"{message}\n".encode())
    assert [(call.provider, call.outcome) for call in api.activity.list_calls(5)] == [
        ("default", "ok")
    ]


async def test_upgrade_is_detected_by_polling_without_turn_message(api, dsh_home, monkeypatch):
    monkeypatch.setattr("searchdeck.worker.upgrade_monitor._CHECK_INTERVAL_SECONDS", 0.01)
    api.agents.connect()
    api.get_overview()
    dsh, messages = api.agents.create_running_dsh(dsh_home, "web"), []
    assert not dsh.is_upgrade_ready()
    monitor = UpgradeMonitor(lambda: False, messages.append)
    monitor.watch(dsh)
    set_newer_ledger_format(api)
    assert await wait_until(lambda: messages) == [{"type": "replaced"}]
    monitor.stop()
