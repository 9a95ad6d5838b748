"""Tests the bridge in the real DSH."""

import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from searchdeck.agents.dsh.status import DshState
from searchdeck.errors import Cause
from searchdeck.results import Kind
from tests.support.drivers.dsh import BUILT_IN_RESULT_URL, make_plugin_row, write_profile_patch
from tests.support.fakes.server import DROP, HANG
from tests.support.fakes.services.base import HANGING_QUERY
from tests.support.platforms import ON_WINDOWS, needs_proc
from tests.support.programs import LONG_TESTS_ENABLED
from tests.support.waiting import wait_for

TERMINATION_SIGNALS = (
    [signal.SIGTERM] if ON_WINDOWS else [signal.SIGKILL, signal.SIGTERM, signal.SIGINT]
)
COMPETING_PLUGIN_PATCH = (
    make_plugin_row("competitor")
    + "- {id: web, config: {searchProvider: competitor, fetchProvider: competitor}}\n"
)


@pytest.fixture(autouse=True)
def connected_dsh(api):
    api.agents.connect()


def get_worker_pid(api):
    (lock,) = api.paths.locks.glob("worker-*.lock")
    return int(lock.name.split("-")[1])


def edit_bridge_config(dsh_home, **changes):
    path = dsh_home / "searchdeck/worker.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


def test_four_queries_and_large_page_are_relayed_intact(start_dsh, tavily):
    dsh = start_dsh()
    assert dsh.search("a", "b", "c", "潮汐").error_code is None
    assert sorted(query for query, _count in tavily.searches) == ["a", "b", "c", "潮汐"]
    tavily.page_text = "潮\u2028汐 " * 700_000
    assert "潮\u2028汐 潮" in dsh.fetch("https://tides.example/").text
    tavily.pages = []
    assert "No results" in dsh.search("nothing").text


def test_failures_map_to_dsh_error_codes(start_dsh, tavily, api):
    dsh = start_dsh()
    tavily.queued_responses.extend(
        [DROP, tavily.make_error_response(Cause.SPENT, f"{tavily.key} is used up")]
    )
    assert dsh.search("tides").error_code == "WEB_PROVIDER_ERROR"
    spent = dsh.search("tides")
    assert spent.error_code == "WEB_PROVIDER_ERROR"
    assert "[key] is used up" in spent.text
    assert "pick another provider" in spent.text
    status = api.get_overview().dsh
    assert status.state == DshState.FAILING
    assert "is used up" in status.detail

    assert dsh.fetch("ftp://tides.example/").error_code == "WEB_INVALID_URL"
    api.settings.set_primary("baidu", Kind.SEARCH)
    assert dsh.search("tides").error_code == "WEB_PROVIDER_CREDENTIAL_MISSING"
    assert api.get_overview().dsh.headline == "DeepSeek Harness cannot search with Baidu"
    assert dsh.deepseek.built_in_search_count == 0


def test_private_url_is_delegated_to_built_in_fetch(start_dsh, tavily):
    assert start_dsh().fetch(f"{tavily.url}/private").error_code == "WEB_BLOCKED_URL"
    assert tavily.requests == []


def test_an_abort_in_dsh_cancels_the_http_request(start_dsh, tavily, dsh_home):
    write_profile_patch(dsh_home, "- {id: tool-web, config: {searchTimeoutMs: 3000}}")
    dsh = start_dsh()
    assert dsh.search(HANGING_QUERY).error_code
    wait_for(tavily.requests[0].client_disconnected.is_set)
    assert dsh.search("tides").error_code is None


def test_crashed_worker_fails_pending_calls_and_restarts(start_dsh, tavily, api):
    dsh = start_dsh()
    tavily.queued_responses.append(HANG)
    with ThreadPoolExecutor() as pool:
        in_flight = pool.submit(dsh.search, "tides")
        wait_for(lambda: tavily.requests)
        os.kill(get_worker_pid(api), TERMINATION_SIGNALS[0])
    termination = "exit status 15" if ON_WINDOWS else "SIGKILL"
    assert f"worker stopped during this call ({termination})" in in_flight.result().text
    assert in_flight.result().error_code == "WEB_PROVIDER_ERROR"
    assert api.get_overview().dsh.state == DshState.WAITING
    assert "tavily.example" in dsh.search("tides").text
    assert dsh.deepseek.built_in_search_count == 0


@pytest.mark.parametrize("termination", [*TERMINATION_SIGNALS, "end of input"])
def test_worker_exits_when_dsh_terminates(start_dsh, api, termination):
    dsh = start_dsh()
    wait_for(lambda: api.get_overview().dsh.state == DshState.IN_USE)
    if termination == "end of input":
        dsh.process.stdin.close()
    else:
        dsh.process.send_signal(termination)
    # Windows kills the worker together with DSH, so the worker cannot delete its lock file.
    wait_for(lambda: ON_WINDOWS or not list(api.paths.locks.glob("worker-*.lock")))
    wait_for(lambda: api.get_overview().dsh.state == DshState.WAITING)


@pytest.mark.parametrize(
    ("break_config", "reason"),
    [
        (lambda home: edit_bridge_config(home, python=f"{sys.executable}-gone"), "ENOENT"),
        (lambda home: edit_bridge_config(home, arguments=["-m", "gone"]), "No module named gone"),
        (lambda home: (home / "searchdeck/worker.json").write_text("{"), "worker.json"),
        (lambda home: (home / "searchdeck/worker.json").unlink(), "worker.json"),
    ],
    ids=["moved", "uninstalled", "damaged", "missing"],
)
def test_bridge_delegates_with_notice_when_worker_cannot_start(
    start_dsh, tavily, api, dsh_home, break_config, reason
):
    break_config(dsh_home)
    dsh = start_dsh()
    text = dsh.search("tides").text
    assert BUILT_IN_RESULT_URL in text
    assert "own search answered, because Searchdeck could not start" in text
    assert reason in text
    assert api.get_overview().dsh.state == DshState.OUTDATED
    api.agents.connect()
    text = dsh.search("tides").text
    assert "tavily.example" in text
    assert "Searchdeck" not in text


def test_delegation_notice_appears_in_pages_and_errors_until_disconnect(
    start_dsh, tavily, api, dsh_home
):
    write_profile_patch(
        dsh_home, COMPETING_PLUGIN_PATCH.replace("searchProvider: competitor", "searchProvider: x")
    )
    edit_bridge_config(dsh_home, arguments=["-m", "gone"])
    dsh = start_dsh()
    assert "own fetch answered, because" in dsh.fetch("https://tides.example/").text
    failed = dsh.search("tides")
    assert failed.error_code == "WEB_PROVIDER_CONFIGURED_MISSING"
    assert "Searchdeck could not start" in failed.text
    api.agents.disconnect()
    text = dsh.fetch("https://tides.example/").text
    assert "Fetched by the competitor" in text
    assert "Searchdeck" not in text


@pytest.mark.parametrize("route", ["tavily", "tavily, default"])
def test_private_url_is_not_delegated_to_previous_fetch_plugin(
    start_dsh, tavily, api, dsh_home, route
):
    write_profile_patch(dsh_home, COMPETING_PLUGIN_PATCH)
    api.settings.configure({"use.fetch": route})
    dsh = start_dsh()
    urls = f"{tavily.url}/private", tavily.url.replace("//", "//me:secret@")
    assert [dsh.fetch(url).error_code for url in urls] == ["WEB_BLOCKED_URL"] * 2
    assert tavily.requests == []
    api.settings.configure({"use.fetch": "default"})
    assert "Fetched by the competitor" in dsh.fetch(urls[0]).text


def test_private_url_fails_with_reason_when_built_in_fetch_is_disabled(start_dsh, tavily, dsh_home):
    write_profile_patch(
        dsh_home, f"{COMPETING_PLUGIN_PATCH}- {{id: web-fetch-http, disabled: true}}\n"
    )
    failed = start_dsh().fetch(f"{tavily.url}/private")
    assert failed.error_code == "WEB_PROVIDER_ERROR"
    assert "may be private" in failed.text
    assert "built-in fetch is disabled" in failed.text


@pytest.mark.parametrize("timeout_ms", [500, 25_000], ids=["cancelled", "waiting"])
@needs_proc
def test_unresponsive_worker_is_replaced(start_dsh, tavily, api, dsh_home, timeout_ms):
    timeout_patch = f"- {{id: tool-web, config: {{fetchTimeoutMs: {timeout_ms}}}}}"
    write_profile_patch(dsh_home, timeout_patch)
    dsh = start_dsh()
    dsh.search("tides")
    frozen_pid = get_worker_pid(api)
    os.kill(frozen_pid, signal.SIGSTOP)
    try:
        failed = dsh.fetch("https://tides.example/")
        assert failed.error_code
        assert ("stopped answering" in failed.text) == (timeout_ms > 500)
        wait_for(lambda: not Path(f"/proc/{frozen_pid}").exists())
    except BaseException:
        with suppress(ProcessLookupError):
            os.kill(frozen_pid, signal.SIGCONT)
        raise
    assert "tavily.example" in dsh.search("more tides").text
    assert dsh.deepseek.built_in_search_count == 0


def test_slow_provider_does_not_restart_worker(start_dsh, tavily, api, dsh_home):
    write_profile_patch(dsh_home, "- {id: tool-web, config: {searchTimeoutMs: 18000}}")
    api.settings.configure({"providers.tavily.timeout_seconds": 40})
    dsh = start_dsh()
    dsh.search("tides")
    original_pid = get_worker_pid(api)
    assert "Its worker" not in dsh.search(HANGING_QUERY).text
    assert dsh.fetch("https://tides.example/").error_code is None
    assert get_worker_pid(api) == original_pid


def delay_worker_start(dsh_home, seconds):
    arguments = json.loads((dsh_home / "searchdeck/worker.json").read_bytes())["arguments"]
    code = f"import time; time.sleep({seconds}); import searchdeck.worker.__main__ as m; m.main()"
    edit_bridge_config(dsh_home, arguments=["-c", code, *arguments[-3:]])


def test_bridge_waits_for_slow_worker_start(start_dsh, tavily, dsh_home):
    delay_worker_start(dsh_home, 18)
    assert "tavily.example" in start_dsh().search("tides").text


def test_first_request_offers_tools_after_slow_worker_start(start_dsh, glm, dsh_home):
    delay_worker_start(dsh_home, 6)
    assert "zai_vision" in start_dsh().get_offered_tools()


@pytest.mark.skipif(not LONG_TESTS_ENABLED, reason="it takes over a minute")
def test_worker_start_times_out(start_dsh, tavily, dsh_home):
    write_profile_patch(dsh_home, "- {id: tool-web, config: {searchTimeoutMs: 80000}}")
    delay_worker_start(dsh_home, 100)
    assert "could not start (it stopped answering)" in start_dsh().search("tides").text


def test_dsh_uses_built_in_search_when_bridge_file_is_missing(start_dsh, tavily, dsh_home):
    (dsh_home / "searchdeck/bridge.mjs").unlink()
    assert BUILT_IN_RESULT_URL in start_dsh().search("tides").text


@pytest.mark.parametrize("minimum_version", ["0.2.1-rc.10", "0.2.1", "0.10.0"])
def test_bridge_is_inactive_on_unsupported_dsh_version(
    start_dsh, tavily, api, dsh_home, minimum_version
):
    original = (config := dsh_home / "searchdeck/worker.json").read_bytes()
    edit_bridge_config(dsh_home, oldest_dsh=minimum_version)
    assert BUILT_IN_RESULT_URL in start_dsh().search("tides").text
    config.write_bytes(original)
    status = api.get_overview().dsh
    assert "not supported (0.2.1-rc.2)" in status.headline
    assert "Nothing was changed" in status.detail


def test_default_and_disconnect_restore_previous_plugin(start_dsh, tavily, api, dsh_home):
    write_profile_patch(dsh_home, COMPETING_PLUGIN_PATCH)
    api.settings.set_primary("default", Kind.FETCH)
    dsh = start_dsh()
    assert "tavily.example" in dsh.search("tides").text
    assert "Fetched by the competitor" in dsh.fetch("https://tides.example/").text
    api.settings.set_primary("default", Kind.SEARCH)
    assert "competitor.example" in dsh.search("tides").text
    assert "competitor" in api.get_overview().providers["default"].captions[Kind.SEARCH]
    api.settings.set_primary("tavily", Kind.SEARCH)
    api.agents.disconnect()
    assert "competitor.example" in dsh.search("tides").text


def test_plugin_that_overwrites_pin_becomes_default(start_dsh, tavily, api, dsh_home):
    write_profile_patch(dsh_home, make_plugin_row("competitor"))
    dsh = start_dsh()
    assert dsh.call("competitor_takes_over").text == "searchdeck"
    assert "tavily.example" in dsh.search("tides").text
    api.settings.set_primary("default", Kind.SEARCH)
    assert "competitor.example" in dsh.search("tides").text


def test_default_works_on_a_dsh_with_no_pin(start_dsh, dsh_home):
    disabling_row = "- {id: web-deepseek-api, disabled: true}\n"
    write_profile_patch(dsh_home, f"{disabling_row}- {{id: web, config: {{}}}}\n")
    assert BUILT_IN_RESULT_URL in start_dsh().search("tides").text


def test_stored_searchdeck_pin_is_not_used_as_default_and_disconnect_removes_it(
    start_dsh, api, dsh_home
):
    profile = write_profile_patch(dsh_home, COMPETING_PLUGIN_PATCH)
    start_dsh().search("the worker learns the default")
    profile.write_text(
        COMPETING_PLUGIN_PATCH.replace("searchProvider: competitor", "searchProvider: searchdeck")
    )
    assert "competitor.example" in start_dsh().search("tides").text
    api.agents.disconnect()
    assert "competitor.example" in start_dsh().search("tides").text


def test_hot_reloading_dsh_applies_connect_and_disconnect_immediately(
    start_dsh, tavily, api, dsh_home
):
    api.agents.disconnect()
    write_profile_patch(dsh_home, "- {id: hmr, disabled: false}")
    dsh = start_dsh()
    assert BUILT_IN_RESULT_URL in dsh.search("tides").text
    api.agents.connect()
    wait_for(lambda: api.get_overview().dsh.state == DshState.IN_USE)
    assert "tavily.example" in dsh.search("tides").text
    api.agents.disconnect()
    wait_for(lambda: not list(api.paths.locks.glob("worker-*.lock")))
    assert BUILT_IN_RESULT_URL in dsh.search("tides").text


def test_key_only_in_dsh_environment_is_ready_and_has_quota(start_dsh, services, api):
    api.settings.set_primary("tavily", Kind.SEARCH)
    dsh = start_dsh({"TAVILY_API_KEY": services["tavily"].key, "SEARCHDECK_HOME": "elsewhere"})
    assert "tavily.example" in dsh.search("tides").text
    state = api.get_overview().providers["tavily"]
    assert state.is_ready is True
    assert state.key_description == "Key from DSH's environment"
    assert wait_for(lambda: api.get_overview().providers["tavily"].usage.headline).remaining == 659


def test_key_missing_from_dsh_environment_is_reported(start_dsh, services, api, monkeypatch):
    api.settings.set_primary("tavily", Kind.SEARCH)
    start_dsh().search("tides")
    monkeypatch.setenv("TAVILY_API_KEY", services["tavily"].key)
    assert "started without TAVILY_API_KEY" in api.get_overview().dsh.detail


def test_worker_ignores_project_env_file_and_modules(start_dsh, services, api, project):
    (project / ".env").write_text(f"TAVILY_API_KEY={services['tavily'].key}\n")
    (project / "msgspec.py").write_text("raise SystemExit")
    api.settings.set_primary("tavily", Kind.SEARCH)
    assert start_dsh().search("tides").error_code == "WEB_PROVIDER_CREDENTIAL_MISSING"
