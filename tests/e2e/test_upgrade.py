"""Tests in-place upgrades while the real DSH runs."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from searchdeck_resources import BRIDGE_DIRECTORY
from tests.support.drivers.dsh import BUILT_IN_RESULT_URL
from tests.support.drivers.installation import Installation, extract_release_0_2_0
from tests.support.factories.samples import install_0_1_0_bridge
from tests.support.fakes.services.tavily import FakeTavily
from tests.support.fixtures.patch_files import USER_ROW
from tests.support.waiting import wait_for


def read_bridge_modules(directory):
    return {path.name: path.read_bytes() for path in directory.glob("*.mjs")}


def list_worker_locks(home):
    return {lock.name for lock in home.glob("searchdeck/locks/worker-*.lock")}


def test_running_0_2_0_worker_is_replaced_and_data_is_preserved(
    home, dsh_home, start_dsh, tmp_path
):
    def run_json_command(*command):
        return json.loads(installation.run(*command, "--json"))

    installation = Installation(home / "app", extract_release_0_2_0(tmp_path / "0.2.0"))
    (patch := dsh_home / "cordis.patch.yml").write_text(USER_ROW)
    (settings := home / "searchdeck/settings.toml").parent.mkdir()
    with FakeTavily() as tavily:
        settings.write_text(
            '# Mine\n[use]\nsearch = ["tavily"]\nfetch = ["tavily"]\n[providers.tavily]\n'
            f'base_url = "{tavily.url}"\nmonthly_cap = 4  # the boss says\n'
        )
        installation.run("key", "set", "tavily", stdin=f"tvly-dev-revoked,{tavily.key}")
        installation.run("connect")
        dsh = start_dsh()
        assert "tavily.example" in dsh.search("before").text
        original_contents = {path: path.read_bytes() for path in (patch, settings)}
        old_locks = wait_for(lambda: list_worker_locks(home))
        wait_for(lambda: run_json_command("activity")["calls"])
        history = installation.run("usage", "--csv")

        installation.install()
        # This command migrates the ledger while the 0.2.0 worker has it open.
        assert installation.run("usage", "--csv").count("\n") == history.count("\n")
        dsh.run_turn_in_new_session()
        wait_for(lambda: list_worker_locks(home) and not list_worker_locks(home) & old_locks)
        assert "tavily.example" in dsh.search("first by the new worker").text
        assert "tavily.example" in dsh.search("second by the new worker").text
        wait_for(
            lambda: (
                read_bridge_modules(dsh_home / "searchdeck")
                == read_bridge_modules(BRIDGE_DIRECTORY)
            )
        )
        assert {path: path.read_bytes() for path in original_contents} == original_contents
        assert run_json_command("status")["dsh"]["state"] == "in_use"
        assert "High water" in dsh.fetch("https://tides.example/").text
        assert dsh.fetch(f"{tavily.url}/private").error_code == "WEB_BLOCKED_URL"
        assert "4 calls per month" in dsh.search("one too many").text
        installation.run("use", "tavily", "default")
        assert BUILT_IN_RESULT_URL in dsh.search("handed back").text

    def get_search_providers():
        calls = run_json_command("activity")["calls"]
        providers = [call["provider"] for call in calls if call["kind"] == "search"]
        return [provider for provider in providers if provider]

    wait_for(lambda: get_search_providers() == ["default", "tavily", "tavily", "tavily"])
    rows = installation.run("usage", "--csv").splitlines()
    for earlier, now in zip(history.splitlines(), rows, strict=False):
        assert now.startswith(earlier)
    assert len(rows) > len(history.splitlines())
    installation.run("disconnect")
    assert patch.read_text() == USER_ROW
    assert not (dsh_home / "searchdeck").exists()


def test_stored_0_1_0_bridge_serves_calls_and_is_updated(api, tavily, dsh_home, start_dsh):
    api.agents.connect()
    install_0_1_0_bridge(api, dsh_home)
    dsh = start_dsh()
    assert "tavily.example" in dsh.search("tides").text
    api.settings.configure({"use.search": "default"})
    assert BUILT_IN_RESULT_URL in dsh.search("delegated").text
    wait_for(
        lambda: [call.provider for call in api.activity.list_calls(5)] == ["default", "tavily"]
    )
    assert read_bridge_modules(dsh_home / "searchdeck") == read_bridge_modules(BRIDGE_DIRECTORY)
    assert api.get_overview().dsh.state == "in_use"


@pytest.mark.parametrize("provider_id", ["tavily", "default"])
def test_upgraded_worker_finishes_pending_call_before_replacement(
    home, api, tavily, start_dsh, monkeypatch, provider_id
):
    installation = Installation(home / "app")
    installation.run("connect")
    api.settings.configure({"use.search": provider_id})
    dsh = start_dsh()
    service = tavily if provider_id == "tavily" else dsh.deepseek
    request_received, may_respond, original_handler = (
        threading.Event(),
        threading.Event(),
        service.handle_request,
    )

    def delay_search_response(request):
        if request.path.startswith("/search"):
            request_received.set()
            may_respond.wait(60)
        return original_handler(request)

    monkeypatch.setattr(service, "handle_request", delay_search_response)
    with ThreadPoolExecutor() as pool:
        in_flight = pool.submit(dsh.search, "tides")
        wait_for(request_received.is_set)
        old = wait_for(lambda: list_worker_locks(home))
        installation.install()
        protocol = installation.packages / "searchdeck/worker/protocol.py"
        protocol.write_text(protocol.read_text().replace("Searchdeck: {failure}", "New: {failure}"))
        dsh.run_turn_in_new_session()
        assert list_worker_locks(home) == old
        may_respond.set()
    assert in_flight.result().error_code is None
    wait_for(lambda: list_worker_locks(home) and not list_worker_locks(home) & old)
    assert api.usage.get_totals(provider_id).calls_this_month == 1
    assert "New: " in dsh.fetch("ftp://tides.example/").text
    assert api.get_overview().dsh.state == "in_use"
