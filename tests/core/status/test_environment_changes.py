"""Tests the status after keys, the ledger or variables differ from what the settings imply."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.results import Kind
from tests.support.calls import claim_alerts
from tests.support.drivers.desktop import Desktop
from tests.support.drivers.worker import run_worker
from tests.support.fixtures.agent_configs import install_agent
from tests.support.platforms import moves_open_files
from tests.support.waiting import wait_for


def read_search_report(cli):
    return json.loads(cli("status", "--json").stdout)["search"]


def test_settings_copied_without_keyring_items_fail_before_any_call(tmp_path, services, cli):
    with Desktop(tmp_path) as desktop:
        collection = desktop.start_keyring()
        for provider_id in ("brave", "exa"):
            cli("key", "set", provider_id, stdin=services[provider_id].key)
        cli("use", "brave", "exa")
        for item in collection.get_all_items():
            item.delete()
        report = read_search_report(cli)
    assert (report["health"], report["answering"]) == ("failing", None)
    assert report["remedy"] == "Replace key"


def test_settings_copied_without_key_file_fail_before_any_call(api, tavily, baidu, cli):
    api.settings.configure({"use.search": "tavily, baidu"})
    api.paths.key_file.unlink()
    report = read_search_report(cli)
    assert (report["health"], report["remedy"]) == ("failing", "Replace key")


def test_doctor_reports_key_variable_that_gemini_does_not_pass(
    api, home, services, cli, monkeypatch
):
    monkeypatch.setenv("EXA_API_KEY", services["exa"].key)
    api.settings.configure({"use.search": "exa"})
    for agent_id in ("codex", "gemini"):
        install_agent(home, agent_id)
        api.agents.connect(agent_id)
    output = cli("doctor", status=1).stdout
    assert "Gemini CLI does not pass EXA_API_KEY" in output
    assert "Codex does not pass" not in output
    api.settings.save_provider("exa", Draft(pasted=services["exa"].key))
    assert not any("does not pass" in finding.problem for finding in api.run_checks().findings)


def test_doctor_reports_fallback_without_key_while_route_is_ok(api, tavily):
    api.settings.configure({"use.search": "tavily, exa"})
    assert api.get_overview().routes[Kind.SEARCH].health == "ok"
    findings = [finding for finding in api.run_checks().findings if "Exa" in finding.problem]
    assert [(finding.problem, finding.is_fault) for finding in findings] == [
        ("A fallback is unavailable. Exa has no key.", False)
    ]


@moves_open_files
def test_running_worker_stays_live_after_ledger_is_moved(api, tavily, dsh_home):
    (dsh_home / "profiles/web").mkdir(parents=True)
    (dsh_home / "profiles/web/package.json").write_text("{}")
    api.agents.connect()
    config = json.loads((dsh_home / "searchdeck/worker.json").read_bytes())
    with run_worker([config["python"], *config["arguments"]]) as bridge:
        wait_for(lambda: api.get_overview().dsh.is_live)
        api.paths.ledger.rename(api.paths.ledger.with_name("moved.sqlite3"))
        assert api.get_overview().dsh.is_live
        bridge.send_and_receive("search", query="tides")
        # The default provider "exa" is known only from the worker's report.
        wait_for(
            lambda: "exa" in api.get_overview().providers["default"].captions[Kind.SEARCH].lower()
        )


@pytest.fixture
def capped_primary(api, tavily, baidu):
    api.settings.configure({"use.search": "tavily, baidu", "providers.tavily.daily_cap": 100})
    api.get_overview()


def assert_failing_without_cap_advice(route):
    # Baidu may bill, so it does not take over from a provider that cannot be counted.
    assert (route.health, route.active_id) == ("failing", None)
    assert route.remedy.action == "open_doctor"
    assert "Raise the cap" not in route.next_step


async def test_locked_ledger_fails_capped_primary_and_notifies_once(api, capped_primary):
    await api.calls.search("tides")
    with closing(sqlite3.connect(api.paths.ledger, isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        assert_failing_without_cap_advice(api.get_overview().routes[Kind.SEARCH])
        assert claim_alerts(api)[0].startswith("Search is unavailable.")
        assert claim_alerts(api) == []
    assert claim_alerts(api) == ["Search has recovered. Searching with Tavily."]
    assert claim_alerts(api) == []


def test_full_disk_fails_capped_primary(api, capped_primary, monkeypatch):
    full_disk = shutil.disk_usage(api.paths.data)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: full_disk)
    assert_failing_without_cap_advice(api.get_overview().routes[Kind.SEARCH])
