"""Tests for the doctor's checks and repairs."""

import json
import os

import pytest

from searchdeck.errors import SearchdeckError
from tests.support.drivers.dsh import (
    BUILT_IN_RESULT_URL,
    dump_config,
    make_plugin_row,
    write_profile_patch,
)
from tests.support.fixtures.patch_files import USER_ROW
from tests.support.sandbox import reserve_closed_port, save_key

UNRESOLVED_PIN = "- id: web # mine\n  config: {searchProvider: tavily, fetchProvider: http}\n"


@pytest.fixture(autouse=True)
def without_a_proxy(monkeypatch):
    monkeypatch.delenv("HTTPS_PROXY")


def get_problem_text(api):
    return " ".join(finding.problem for finding in api.run_checks().findings)


def test_healthy_home_reports_provider_of_each_profile(api, tavily, dsh_home, cli):
    write_profile_patch(dsh_home, "[]")
    (dsh_home / "profiles/web").mkdir()
    (dsh_home / "profiles/web/cordis.patch.yml").write_text("[]")
    api.settings.configure({"dsh.profiles": "sdk"})
    api.agents.connect()
    output = cli("doctor").stdout
    assert "Profile sdk · search: Tavily, through Searchdeck" in output
    assert "Profile web · search: DeepSeek search, billed · fetch: Built-in fetch" in output
    assert "No problems found" in output


@pytest.mark.parametrize(
    "content",
    [b"", b"# only a comment", f"# mine\n[]\n{USER_ROW}".encode(), USER_ROW.encode("utf-16")],
    ids=["empty", "comments", "appended", "utf-16"],
)
def test_patch_that_prevents_dsh_startup_is_backed_up_and_repaired(api, dsh_home, cli, content):
    (patch := write_profile_patch(dsh_home, "")).write_bytes(content)
    with pytest.raises(AssertionError):
        dump_config(dsh_home)
    assert "none (DSH cannot start)" in cli("doctor", status=1).stdout
    assert patch.read_bytes() == content
    cli("doctor", "--fix")
    assert ("searchMaxResults: 5" in dump_config(dsh_home)) == (len(content) > 20)
    assert [path.read_bytes() for path in patch.parent.glob("*.backup")] == [content]


@pytest.mark.parametrize("text", ["- id: a\n\tconfig: {}\n", "- id: a\n  id: b\n", "id: a\n"])
def test_ambiguous_patch_error_is_reported_without_repair(api, dsh_home, text):
    write_profile_patch(dsh_home, text)
    with pytest.raises(AssertionError):
        dump_config(dsh_home)
    assert "DSH cannot start" in get_problem_text(api)
    assert api.run_checks().repairs == []


def test_pin_is_unresolved_only_if_no_plugin_could_provide_it(api, dsh_home):
    patch = write_profile_patch(dsh_home, UNRESOLVED_PIN + make_plugin_row("competitor"))
    assert "no installed plugin provides" not in get_problem_text(api)
    patch.write_text(UNRESOLVED_PIN)
    diagnosis = api.run_checks()
    assert '+  config: {searchProvider: "deepseek-official"' in diagnosis.format_changes()
    patch.write_text(f"{UNRESOLVED_PIN}# edited meanwhile\n")
    with pytest.raises(SearchdeckError, match="changed after"):
        api.apply_repairs(diagnosis)

    manifest = {
        "dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "dsh-web-search-providers"]}}
    }
    patch.with_name("package.json").write_text(json.dumps(manifest))
    assert "no installed plugin provides" not in get_problem_text(api)
    assert "also loads the search plugin dsh-web-search-providers" in get_problem_text(api)


@pytest.mark.parametrize(
    ("name", "corrupt_file", "expected_text"),
    [
        ("bridge.mjs", lambda path: path.unlink(), "bridge is missing"),
        ("provider_pin.mjs", lambda path: path.write_text("// old"), "bridge is outdated"),
        (
            "worker.json",
            lambda path: path.write_text(path.read_text().replace('"python":"', '"python":"gone')),
            "no longer exists",
        ),
    ],
)
def test_repair_rewrites_missing_or_outdated_bridge(
    api, dsh_home, name, corrupt_file, expected_text
):
    api.agents.connect()
    corrupt_file(dsh_home / "searchdeck" / name)
    assert expected_text in get_problem_text(api)
    api.apply_repairs(api.run_checks())
    assert get_problem_text(api) == ""


def test_environment_problems_are_reported_without_sensitive_data(api, dsh_home, home, monkeypatch):
    save_key(api, "tavily")
    api.agents.connect()
    api.paths.settings.write_text(api.paths.settings.read_text().replace('"file"', '"keyring"'))
    (dsh_home / "searchdeck/problem.json").write_text('{"cause": "unsupported", "detail": "0.1.5"}')
    (dsh_home / "profiles/web").mkdir(parents=True)
    (dsh_home / "profiles/web/cordis.patch.yml").write_text('- apiKey: "hunter2\n')
    monkeypatch.setenv("DSH_WEB_SEARCH_PROVIDER", "exa")
    with reserve_closed_port() as address:
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:hunter2@{address}")
        report = api.run_checks().format_report()
    for expected_text in (
        "keyring is unavailable",
        "not supported (0.1.5)",
        "DSH_WEB_SEARCH_PROVIDER is set",
        "proxy is unreachable",
    ):
        assert expected_text in report
    assert os.path.normpath("$DSH_HOME/profiles/web") in report
    assert not any(sensitive_text in report for sensitive_text in ("hunter2", "tvly-", home.name))


def test_doctor_runs_with_corrupt_settings(api, cli):
    api.paths.config.mkdir()
    api.paths.settings.write_text("[use")
    findings = json.loads(cli("doctor", "--json", status=1).stdout)["findings"]
    assert "is invalid" in findings[0]["problem"]


@pytest.mark.parametrize(
    "row",
    [
        "{id: agent-default-model, name: '@deepseek-ai/dsh-agent-default-model'}",
        "{id: web-search-providers, name: dsh-web-search-providers, config: {}}",
        "{insert: [{id: clock, name: '@deepseek-ai/dsh-tool-fs-search', disabled: false}]}",
        "{insert: [{id: exa, name: '@deepseek-ai/dsh-web-search-exa', config: {apiKey: a}}]}",
    ],
    ids=["from DSH's settings", "left by the plugin", "DSH's own package", "another provider"],
)
def test_unresolved_pin_is_detected_despite_unrelated_rows(dsh_home, cli, start_dsh, row):
    write_profile_patch(dsh_home, f"- {row}\n{UNRESOLVED_PIN}")
    assert "pinned to “tavily”" in cli("doctor", status=1).stdout
    cli("doctor", "--fix")
    assert BUILT_IN_RESULT_URL in start_dsh().search("tides").text


def test_pin_of_optional_dsh_provider_is_valid_while_it_is_loaded(api, dsh_home):
    pin = UNRESOLVED_PIN.replace("tavily", "exa")
    row = "- insert: [{id: exa, name: '@deepseek-ai/dsh-web-search-exa'}]\n"
    patch = write_profile_patch(dsh_home, row + pin)
    assert "no installed plugin provides" not in get_problem_text(api)
    patch.write_text(pin)
    assert "no installed plugin provides" in get_problem_text(api)


@pytest.mark.parametrize(
    ("change", "missing"),
    [("disabled: true", ["web_search", "web_fetch"]), ("config: {fetch: false}", ["web_fetch"])],
)
def test_disabled_web_tools_are_reported(tavily, dsh_home, cli, start_dsh, change, missing):
    write_profile_patch(dsh_home, f"- {{id: tool-web, {change}}}")
    assert {"web_search", "web_fetch"} - start_dsh().get_offered_tools() == set(missing)
    expected_text = f"Profile sdk has these tools disabled: {', '.join(missing)}"
    assert expected_text in cli("connect").stdout
    output = cli("doctor", status=1).stdout
    assert expected_text in output
    assert "fetch: none (tool disabled)" in output
    assert ("search: Tavily" in output) == (len(missing) == 1)


def test_disabled_web_tools_are_not_reported_for_preset_profile(api, dsh_home):
    patch = write_profile_patch(dsh_home, "- {id: tool-web, disabled: true}")
    manifest = {"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-web-app"]}}}
    patch.with_name("package.json").write_text(json.dumps(manifest))
    api.agents.connect()
    assert get_problem_text(api) == ""


def test_disabled_default_provider_is_not_reported_as_billed(api, dsh_home, cli, start_dsh):
    write_profile_patch(dsh_home, "- {id: web-search-deepseek, disabled: true}")
    expected_text = "Default has no search provider"
    assert expected_text in cli("connect").stdout
    assert start_dsh().search("tides").error_code == "WEB_PROVIDER_CONFIGURED_MISSING"
    for output in (cli("doctor", status=1).stdout, cli("status").stdout):
        assert expected_text in output
        assert "billed" not in output
    save_key(api, "tavily")
    cli("use", "tavily")
    assert "No problems found" in cli("doctor").stdout
    assert api.get_overview().providers["default"].captions["search"] == "Disabled in DSH"


@pytest.mark.parametrize(("profile_names", "state"), [("sdk, skd", "waiting"), ("skd", "broken")])
def test_nonexistent_configured_profile_is_reported(api, dsh_home, cli, profile_names, state):
    write_profile_patch(dsh_home, "[]")
    api.agents.connect()
    api.settings.configure({"dsh.profiles": profile_names})
    for output in (cli("doctor", status=1).stdout, cli("status").stdout):
        assert "no profile named “skd”" in output
    assert api.get_overview().dsh.state == state


def test_status_parses_no_yaml_for_an_ordinary_profile(api, dsh_home, cli):
    write_profile_patch(dsh_home, f"{UNRESOLVED_PIN}- {{id: hmr, disabled: false}}")
    api.agents.connect()
    api.settings.configure({"dsh.profiles": "sdk"})
    imports = cli("status", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "msgspec" in imports
    assert "ruamel" not in imports


@pytest.mark.parametrize("corruption", ["directory", "too large", "UTF-16"])
def test_unreadable_env_file_is_reported(api, tavily, dsh_home, corruption):
    api.agents.connect()
    if corruption == "directory":
        (dsh_home / ".env").mkdir()
    elif corruption == "UTF-16":
        (dsh_home / ".env").write_text("EXA_API_KEY=abc", "utf-16")
    else:
        (dsh_home / ".env").write_text("#" * 3_000_000)
    (finding,) = api.run_checks().findings
    assert finding.is_fault
    assert str(dsh_home / ".env") in finding.problem
