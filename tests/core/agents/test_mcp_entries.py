"""Tests for connecting and disconnecting agents that use MCP servers."""

import json
import os
import stat
import sys
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchdeck.agents import claude_code
from searchdeck.agents.formats.document import Document
from searchdeck.agents.formats.json_text import JsonText
from searchdeck.agents.registry import AGENTS
from searchdeck.api import AgentState
from searchdeck.errors import SearchdeckError
from tests.support.fixtures.agent_configs import (
    CONFIG_PATHS,
    OTHER_SERVER_KEY,
    SERVER_SECTIONS,
    install_agent,
    iter_config_samples,
    read_server_entry,
)

parametrize_agents = pytest.mark.parametrize("agent_id", AGENTS)


def is_subsequence(edited, original):
    remaining_bytes = iter(edited)
    return all(byte in remaining_bytes for byte in original)


@parametrize_agents
def test_connect_only_inserts_and_disconnect_restores_original_bytes(api, home, agent_id):
    for original in iter_config_samples(agent_id):
        file = install_agent(home, agent_id, original)
        api.agents.connect(agent_id)
        connected = file.read_bytes()
        assert api.agents.get_status(agent_id).state is AgentState.WAITING, original
        assert is_subsequence(connected, original)
        assert connected.count(b"\r\n") == (connected.count(b"\n") if b"\r\n" in original else 0)
        assert OTHER_SERVER_KEY not in api.agents.preview_change(agent_id).format_text()
        assert len(json.loads(api.paths.agent_undo_records.read_text())[str(file)]["blanks"]) < 16
        api.agents.connect(agent_id)
        assert file.read_bytes() == connected
        api.agents.disconnect(agent_id)
        assert file.read_bytes() == original
        assert not api.paths.agent_undo_records.exists()


@parametrize_agents
def test_disconnect_deletes_file_created_by_connect(api, home, agent_id):
    file = install_agent(home, agent_id)
    before = set(home.rglob("*"))
    api.agents.connect(agent_id)
    assert read_server_entry(file, agent_id)
    api.agents.disconnect(agent_id)
    assert {path for path in home.rglob("*") if "searchdeck" not in path.parts} == before


@parametrize_agents
def test_disconnect_preserves_edits_made_after_connect(api, home, agent_id):
    original = 'model = "old"\n' if agent_id == "codex" else '{\n  "model": "old"\n}\n'
    appended_text = "\n# Mine\n[tui]\nx = 1\n" if agent_id == "codex" else ""
    file = install_agent(home, agent_id, original)
    api.agents.connect(agent_id)
    file.write_bytes(file.read_bytes().replace(b'"old"', b'"new"') + appended_text.encode())
    api.agents.disconnect(agent_id)
    assert file.read_text() == original.replace("old", "new") + appended_text


def test_disconnect_preserves_other_servers_after_agent_rewrites_file(api, home):
    file = install_agent(home, "claude-code", "{}")
    api.agents.connect("claude-code")
    servers = {"a": {"command": "a"}, "searchdeck": read_server_entry(file, "claude-code")}
    file.write_text(json.dumps({"starts": 2, "mcpServers": servers}, indent=2))
    api.agents.disconnect("claude-code")
    del servers["searchdeck"]
    assert file.read_text() == json.dumps({"starts": 2, "mcpServers": servers}, indent=2)


@given(
    other_members=st.dictionaries(
        st.text(), st.none() | st.text() | st.lists(st.integers()), max_size=4
    ),
    position=st.integers(0, 4),
    indent=st.sampled_from([None, 0, 2, "\t"]),
)
def test_entry_is_removed_from_any_position(other_members, position, indent):
    members = list(other_members.items())
    members.insert(position, ("ours!", {"a": 1}))
    content = json.dumps(dict(members), indent=indent).encode()
    remaining_content = (
        Document(content, JsonText(allows_comments=True), "ours!").remove_value(("ours!",)).content
    )
    assert json.loads(remaining_content) == other_members


@parametrize_agents
def test_entry_contains_no_key_or_auto_approval(api, home, tavily, monkeypatch, agent_id):
    monkeypatch.setenv("EXA_API_KEY", "exa-secret")
    file = install_agent(home, agent_id)
    api.agents.connect(agent_id)
    text = file.read_text("utf-8")
    assert not any(word in text for word in (tavily.key, "exa-secret", "trust", "allow", "deny"))
    assert (
        str(api.paths.config)
        in read_server_entry(file, agent_id)[AGENTS[agent_id].variables_key].values()
    )
    mentions_auto_approval = (
        "without confirmation" in api.agents.preview_change(agent_id).format_text()
    )
    assert mentions_auto_approval == (agent_id in {"codex", "opencode"})


@parametrize_agents
def test_entry_update_preserves_user_added_fields(api, home, monkeypatch, agent_id):
    file = install_agent(home, agent_id, "")
    with monkeypatch.context() as patch_context:
        patch_context.setattr(sys, "executable", str(home / "gone/python"))
        patch_context.setenv("DSH_HOME", str(home / "old-dsh"))
        api.agents.connect(agent_id)
    start, added = (
        ("args", "timeout = 9 # mine\n") if agent_id == "codex" else ('"command"', '"timeout": 9,')
    )
    install_agent(home, agent_id, file.read_bytes().decode().replace(start, added + start, 1))
    assert api.agents.get_status(agent_id).needs_reconnect

    diagnosis = api.run_checks()
    assert f"{AGENTS[agent_id].name}: Searchdeck was moved" in diagnosis.format_report()
    api.apply_repairs(diagnosis)
    assert api.agents.get_status(agent_id).state is AgentState.WAITING
    assert added in (text := file.read_bytes().decode())
    assert "old-dsh" not in text
    api.agents.disconnect(agent_id)
    assert file.read_bytes() == b""


@pytest.mark.parametrize(
    ("agent_id", "content", "expected_message"),
    [
        ("claude-code", "{\n// mine\n}", "line 2 has a comment"),
        ("claude-code", "// mine\n{}", "line 1 has a comment"),
        ("gemini", '{"a": 1,\n}', "trailing comma"),
        ("qwen", '{"a": 1 /* open', "line 1"),
        ("qwen", '{"a": NaN}', "a number that is not valid in JSON"),
        ("qwen", "[]", "not a JSON object"),
        ("qwen", "[" * 100_000, "nested too deeply"),
        ("qwen", '{"mcpServers": []}', "mcpServers must be a mapping"),
        ("qwen", '{"mcpServers": {}, "mcpServers": {}}', "mcpServers is defined twice"),
        (
            "qwen",
            '{"mcpServers": {"searchdeck": {"url": "https://a.example"}}}',
            "a different server",
        ),
        ("opencode", "{}".encode("utf-16"), "not valid UTF-8"),
        ("opencode", '{"a": "深色"}'.encode("gbk"), "not valid UTF-8"),
        ("codex", f"a = 1\nkey = {OTHER_SERVER_KEY}\n", "line 2 is not valid TOML"),
        ("codex", 'mcp_servers = ["a"]', "mcp_servers must be a mapping"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_connect_rejects_uneditable_file_with_reason(
    api, home, agent_id, content, expected_message
):
    file = install_agent(home, agent_id, content)
    original = file.read_bytes()
    with pytest.raises(SearchdeckError, match=expected_message) as raised:
        api.agents.connect(agent_id)
    assert OTHER_SERVER_KEY not in str(raised.value)
    api.agents.disconnect(agent_id)
    assert file.read_bytes() == original


@pytest.mark.skipif(sys.platform == "win32", reason="links and modes are POSIX's")
@parametrize_agents
def test_symlink_and_mode_are_preserved_and_read_only_file_is_reported(api, home, agent_id):
    (target := home / "dotfile").write_bytes(b"")
    (link := install_agent(home, agent_id)).symlink_to(target)
    target.chmod(0o440)
    with pytest.raises(SearchdeckError, match="dotfile is read-only"):
        api.agents.connect(agent_id)
    target.chmod(0o640)
    for action in (api.agents.connect, api.agents.disconnect):
        action(agent_id)
        assert link.is_symlink()
        assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_connect_waits_for_claude_code_lock_and_preserves_its_write(api, home, monkeypatch):
    file = install_agent(home, "claude-code", "{}")
    (lock := home / ".claude.json.lock").mkdir()
    monkeypatch.setattr(claude_code, "_LOCK_TIMEOUT_SECONDS", 0)
    with pytest.raises(SearchdeckError, match="Claude Code is saving"):
        api.agents.connect("claude-code")
    assert lock.exists()
    assert file.read_text() == "{}"

    def finish_saving():
        file.write_text('{"starts": 2}')
        lock.rmdir()

    monkeypatch.setattr(claude_code, "_LOCK_TIMEOUT_SECONDS", 60)
    threading.Timer(0.1, finish_saving).start()
    api.agents.connect("claude-code")
    assert json.loads(file.read_text("utf-8")).keys() == {"starts", "mcpServers"}

    lock.mkdir()
    os.utime(lock, (time.time() - 3600,) * 2)
    api.agents.disconnect("claude-code")
    assert file.read_text() == '{"starts": 2}'
    assert not lock.exists()


def test_large_claude_code_config_is_supported(api, home):
    original = json.dumps({"projects": {f"/p{n}": {"history": "x" * 3000} for n in range(1000)}})
    file = install_agent(home, "claude-code", original)
    api.agents.connect("claude-code")
    assert read_server_entry(file, "claude-code")["alwaysLoad"]
    api.agents.disconnect("claude-code")
    assert file.read_text() == original


def test_opencode_json_and_jsonc_files_share_one_entry(api, home):
    plain = install_agent(home, "opencode", "{}")
    api.agents.connect("opencode")
    (commented := plain.with_suffix(".jsonc")).write_text("{}")
    api.agents.connect("opencode")
    assert commented.read_text() == "{}"
    api.agents.disconnect("opencode")
    api.agents.connect("opencode")
    assert plain.read_text() == "{}"
    assert read_server_entry(commented, "opencode")


def test_doctor_does_not_enable_disabled_entry_that_connect_did_not_write(api, home):
    content = '[mcp_servers.searchdeck]\ncommand = "searchdeck"\nargs = ["mcp"]\nenabled = false\n'
    file = install_agent(home, "codex", content)
    assert "is disabled" in (diagnosis := api.run_checks()).format_report()
    assert not diagnosis.format_changes()
    api.agents.connect("codex")
    assert "enabled" not in read_server_entry(file, "codex")


@pytest.mark.parametrize(
    ("agent_id", "variable", "relative_path"),
    [
        ("codex", "CODEX_HOME", "config.toml"),
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("qwen", "QWEN_HOME", "settings.json"),
    ],
)
def test_custom_config_directory_is_used_and_cleaned_by_remove_everything(
    api, home, monkeypatch, agent_id, variable, relative_path
):
    file = home / "elsewhere" / relative_path
    with monkeypatch.context() as patch_context:
        patch_context.setenv(variable, str(home / "elsewhere"))
        with pytest.raises(SearchdeckError, match="was not found"):
            api.agents.connect(agent_id)
        file.parent.mkdir(parents=True)
        api.agents.connect(agent_id)
    assert read_server_entry(file, agent_id)
    assert api.remove_everything(delete_data=True) == []
    assert not file.exists()
    assert not api.paths.data.exists()


def test_remove_everything_reports_corrupt_file_and_continues(api, home):
    files = {agent_id: install_agent(home, agent_id, "") for agent_id in CONFIG_PATHS}
    for agent_id in CONFIG_PATHS:
        api.agents.connect(agent_id)
    files["codex"].write_bytes(files["codex"].read_bytes() + b"= damaged")
    (warning,) = api.remove_everything(delete_data=False)
    assert warning.startswith("Codex may still have Searchdeck's entry.")
    assert [agent_id for agent_id, file in files.items() if file.read_bytes()] == ["codex"]


def test_doctor_reports_missing_provider_but_not_missing_dsh_with_other_agent(api, home, dsh_home):
    dsh_home.rmdir()
    install_agent(home, "qwen")
    api.agents.connect("qwen")
    report = api.run_checks().format_report()
    assert "cannot search: Qwen Code" in report
    assert "was not found" not in report


def test_corrupt_file_is_error_only_for_connected_agent(api, home):
    install_agent(home, "qwen")
    api.agents.connect("qwen")
    for agent_id in ("qwen", "gemini"):
        install_agent(home, agent_id, "{,")
    damaged = [
        finding for finding in api.run_checks().findings if "cannot be edited" in finding.problem
    ]
    assert {finding.problem[:4]: finding.is_fault for finding in damaged} == {
        "Qwen": True,
        "Gemi": False,
    }


def test_cli_omits_dsh_hints_when_only_other_agent_is_connected(cli, api, home, tavily):
    file = install_agent(home, "codex")
    api.agents.connect("codex")
    assert cli("use", "tavily").stderr == ""
    assert cli("status").stdout.startswith("Codex is connected\n")
    file.unlink()
    assert cli("status").stdout.startswith("Codex: Searchdeck's entry was removed")
    api.agents.disconnect("codex")
    assert not api.get_overview().uses_only_other_agents


def test_cli_lists_connects_and_disconnects_agents(cli, home):
    file = install_agent(home, "codex")

    def get_states():
        listed = json.loads(cli("agents", "--json").stdout)["agents"]
        return {agent["id"]: agent["state"] for agent in listed if agent["state"] != "not_found"}

    assert "[mcp_servers.searchdeck]" in cli("connect", "codex", "--dry-run").stdout
    assert get_states() == {"dsh": "found", "codex": "found"}
    connected = cli("connect", "codex")
    assert file.read_text("utf-8") in connected.stdout
    assert "pick a provider" in connected.stderr
    assert get_states() == {"dsh": "found", "codex": "waiting"}
    cli("disconnect", "codex")
    assert not file.exists()
    assert "claude-code" in cli("connect", "claude", status=2).stderr
    entry = json.loads(cli("agents", "--entry").stdout)[SERVER_SECTIONS["qwen"]]["searchdeck"]
    assert entry["args"][-1] == "mcp"
