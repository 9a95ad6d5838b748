"""Tests for `connect --exclusive` and `connect --approve`."""

import json
import tomllib
from itertools import permutations

import pytest

from searchdeck.agents.undo_records import UndoRecordStore
from searchdeck.api import AgentState, Switch
from searchdeck.errors import SearchdeckError
from tests.support.fixtures.agent_configs import (
    CONFIG_PATHS,
    install_agent,
    iter_config_samples,
    read_agent_files,
)

BOTH_SWITCHES = dict.fromkeys(Switch, True)
CLAUDE_SETTINGS = ".claude/settings.json"
parametrize_agents = pytest.mark.parametrize("agent_id", CONFIG_PATHS)


@parametrize_agents
def test_disconnect_restores_every_sample_after_both_switches(api, home, tavily, agent_id):
    for content in (None, *iter_config_samples(agent_id)):
        install_agent(home, agent_id, content)
        if agent_id == "claude-code" and content is not None:
            (home / CLAUDE_SETTINGS).write_bytes(content)
        original_files = read_agent_files(home)
        api.agents.connect(agent_id, BOTH_SWITCHES)
        connected_files = read_agent_files(home)
        api.agents.connect(agent_id)
        assert read_agent_files(home) == connected_files
        status = api.agents.get_status(agent_id)
        assert (status.state, status.switches) == (AgentState.WAITING, set(Switch))
        api.agents.disconnect(agent_id)
        assert read_agent_files(home) == original_files


@pytest.mark.parametrize(
    ("agent_id", "path", "content", "expected_text"),
    [
        (
            "codex",
            CONFIG_PATHS["codex"],
            "\"web_search\"='live'   # sk-secret\r\n[tui]\r\n",
            '"web_search"="disabled"   # sk-secret',
        ),
        (
            "claude-code",
            CLAUDE_SETTINGS,
            '{"permissions": {"ask": ["a", "mcp__searchdeck"], "deny": [\n "Bash(sk-secret)"\n]}}',
            '["a"], "deny": [\n "Bash(sk-secret)", "WebSearch", "WebFetch"\n]',
        ),
        (
            "opencode",
            CONFIG_PATHS["opencode"],
            '{"permission": {"websearch": "ask", "*": "ask", "webfetch": {"sk-secret": "allow"},}}',
            '"websearch*": "deny", "webfetch*": "deny", "searchdeck_*": "allow",}',
        ),
        ("opencode", CONFIG_PATHS["opencode"], '{"permission": "ask"}', '"*": "ask",'),
        (
            "qwen",
            CONFIG_PATHS["qwen"],
            '{"permissions": {"deny": [/* sk-secret */]}}',
            '["web_search", "web_fetch"/* sk-secret */]',
        ),
    ],
)
def test_user_values_are_overridden_and_restored_in_any_order(
    api, home, tavily, agent_id, path, content, expected_text
):
    install_agent(home, agent_id)
    (file := home / path).write_bytes(content.encode())
    for first_switch, second_switch in permutations(Switch):
        api.agents.connect(agent_id, {first_switch: True})
        api.agents.connect(agent_id, {second_switch: True})
        assert expected_text in file.read_text("utf-8")
        assert api.agents.get_status(agent_id).state is AgentState.WAITING
        assert "secret" not in repr(UndoRecordStore(api.paths.agent_undo_records).read_all())
        assert "secret" not in api.agents.preview_change(agent_id).format_text()
        api.agents.connect(agent_id, {first_switch: False})
        assert api.agents.get_status(agent_id).switches == {second_switch}
        api.agents.disconnect(agent_id)
        assert file.read_bytes() == content.encode()


def test_disconnect_keeps_later_edits_and_rules_that_the_user_already_had(api, home, tavily):
    install_agent(home, "claude-code")
    (file := home / CLAUDE_SETTINGS).write_text('{"permissions": {"deny": ["WebFetch"]}}')
    api.agents.connect("claude-code", BOTH_SWITCHES)
    settings = json.loads(file.read_bytes())
    settings["permissions"]["deny"].append("Bash")
    file.write_text(json.dumps(settings | {"model": "new"}, indent=4))
    api.agents.disconnect("claude-code")
    expected = {"permissions": {"deny": ["WebFetch", "Bash"]}, "model": "new"}
    assert json.loads(file.read_bytes()) == expected


def test_reconnect_after_file_replacement_applies_the_switches_again(api, home, tavily):
    file = install_agent(home, "codex", 'web_search = "live"\n')
    api.agents.connect("codex", BOTH_SWITCHES)
    file.write_text(replacement := 'web_search = "cached"\n')
    api.agents.reconnect_broken()
    assert tomllib.loads(file.read_text("utf-8"))["web_search"] == "disabled"
    api.agents.disconnect("codex")
    assert file.read_text() == replacement


def test_lost_override_is_broken_until_its_switch_is_turned_off(api, home, tavily):
    install_agent(home, "claude-code")
    api.agents.connect("claude-code", {Switch.EXCLUSIVE: True})
    (home / CLAUDE_SETTINGS).write_text("{}")
    assert "built-in search was re-enabled" in api.agents.get_status("claude-code").detail
    api.agents.connect("claude-code", {Switch.EXCLUSIVE: False})
    assert api.agents.get_status("claude-code").state is AgentState.WAITING


def test_built_in_fetch_is_off_only_while_searchdeck_offers_one(api, home, tavily):
    for agent_id in ("claude-code", "gemini"):
        install_agent(home, agent_id)
        api.agents.connect(agent_id, {Switch.EXCLUSIVE: True})
    policy = tomllib.loads((home / ".gemini/policies/searchdeck.toml").read_text())
    assert [rule["toolName"] for rule in policy["rule"]] == ["google_web_search"]
    assert "WebFetch" in (home / CLAUDE_SETTINGS).read_text()
    api.settings.configure({"use.fetch": "default"})
    assert [agent.id for agent in api.get_overview().broken_agents] == ["claude-code"]
    api.agents.reconnect_broken()
    settings = json.loads((home / CLAUDE_SETTINGS).read_bytes())
    assert settings == {"permissions": {"deny": ["WebSearch"]}}


@pytest.mark.parametrize(
    ("agent_id", "route", "content", "expected_message"),
    [
        ("codex", "default", "", "Default works only inside"),
        ("codex", "exa,default", "", "Exa"),
        ("gemini", "brave", "{}", "does not pass BRAVE_API_KEY"),
        ("qwen", "brave", '{"mcp": {"excluded": ["search*"]}}', "mcp.excluded"),
    ],
)
def test_exclusive_is_refused_while_the_agent_could_not_search(
    api, cli, services, home, monkeypatch, agent_id, route, content, expected_message
):
    monkeypatch.setenv("BRAVE_API_KEY", services["brave"].key)
    api.settings.configure({"use.search": route.split(",")})
    install_agent(home, agent_id, content)
    original_files = read_agent_files(home)
    assert expected_message in cli("connect", agent_id, "--exclusive", status=1).stderr
    assert read_agent_files(home) == original_files


@pytest.mark.parametrize(
    ("content", "mode", "expected_message"),
    [
        ("{}", 0o400, "read-only"),
        ("{,", 0o600, "not valid JSON"),
        ('{"permissions": {"deny": "Bash"}}', 0o600, "permissions.deny uses a syntax"),
    ],
)
def test_uneditable_settings_file_leaves_every_file_unchanged(
    api, home, tavily, content, mode, expected_message
):
    install_agent(home, "claude-code", "{}")
    (file := home / CLAUDE_SETTINGS).write_text(content)
    file.chmod(mode)
    original_files = read_agent_files(home)
    with pytest.raises(SearchdeckError, match=expected_message):
        api.agents.connect("claude-code", BOTH_SWITCHES)
    assert read_agent_files(home) == original_files
    assert api.agents.get_status("claude-code").state is AgentState.FOUND


def test_value_that_may_be_a_credential_is_not_overridden(api, home, tavily):
    install_agent(home, "codex", 'web_search = "sk-secret-0123"\n')
    with pytest.raises(SearchdeckError, match="web_search uses a syntax"):
        api.agents.connect("codex", BOTH_SWITCHES)
    assert not api.paths.agent_undo_records.exists()


def test_approve_does_not_edit_custom_entry(api, home, tavily):
    entry = {"command": "uvx", "args": ["searchdeck", "mcp"]}
    install_agent(home, "gemini", json.dumps({"mcpServers": {"searchdeck": entry}}))
    with pytest.raises(SearchdeckError, match="trust = true"):
        api.agents.connect("gemini", {Switch.APPROVE: True})


def test_cli_previews_applies_and_turns_off_switches(cli, home, tavily):
    file = install_agent(home, "codex", "")
    assert 'web_search = "disabled"' in cli("connect", "codex", "--exclusive", "--dry-run").stdout
    assert file.read_text() == ""
    output = cli("connect", "codex", "--exclusive", "--approve").stdout
    assert output.index('web_search = "disabled"') < output.index("Connected.")
    cli("connect", "codex", "--no-exclusive")
    assert "web_search" not in file.read_text("utf-8")
    reports = json.loads(cli("agents", "--json").stdout)["agents"]
    assert {report["id"]: report["switches"] for report in reports}["codex"] == ["approve"]
    assert "does not support" in cli("connect", "dsh", "--exclusive", status=2).stderr
