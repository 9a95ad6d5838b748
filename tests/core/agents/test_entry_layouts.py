"""Entries that the user wrote, and the other files and layouts that agents read."""

import json
import os
import sys
import tomllib

import pytest

from searchdeck.api import AgentState
from searchdeck.errors import SearchdeckError
from tests.support.drivers.mcp_client import McpClient
from tests.support.fixtures.agent_configs import (
    CONFIG_PATHS,
    OTHER_SERVER_KEY,
    SERVER_SECTIONS,
    install_agent,
    read_server_entry,
)

WRAPPED_COMMAND = ["op", "run", "--env-file=keys.env", "--", "searchdeck", "mcp"]


def install_entry(home, agent_id, command, variables):
    if agent_id == "codex":
        lines = [f"command = {json.dumps(command[0])}", f"args = {json.dumps(command[1:])}"]
        lines += [f'env.{name} = "{value}"' for name, value in variables.items()]
        return install_agent(home, agent_id, "\n".join(["[mcp_servers.searchdeck]", *lines, ""]))
    entry = {"command": command[0], "args": command[1:], "env": variables}
    if agent_id == "opencode":
        entry = {"type": "local", "command": command, "environment": variables}
    return install_agent(
        home, agent_id, json.dumps({SERVER_SECTIONS[agent_id]: {"searchdeck": entry}})
    )


@pytest.mark.parametrize("agent_id", CONFIG_PATHS)
@pytest.mark.parametrize(
    ("command", "variables"),
    [
        (WRAPPED_COMMAND, {"TAVILY_API_KEY": OTHER_SERVER_KEY}),
        (["uvx", "searchdeck", "mcp"], {}),
        (["sh", "-c", "exec searchdeck mcp"], {}),
        (["searchdeck", "mcp"], {"TAVILY_API_KEY": OTHER_SERVER_KEY}),
    ],
)
def test_custom_entry_is_never_edited(api, home, agent_id, command, variables):
    file = install_entry(home, agent_id, command, variables)
    original = file.read_bytes()
    api.agents.connect(agent_id)
    assert file.read_bytes() == original
    assert api.agents.get_status(agent_id).state is AgentState.WAITING
    preview = api.agents.preview_change(agent_id).format_text()
    assert "custom entry" in preview
    assert OTHER_SERVER_KEY not in preview
    with pytest.raises(SearchdeckError, match="custom entry"):
        api.agents.disconnect(agent_id)
    (warning,) = api.remove_everything(delete_data=False)
    assert str(file) in warning
    assert file.read_bytes() == original


def test_doctor_reports_but_keeps_custom_entry_with_missing_program(api, home):
    file = install_entry(home, "qwen", [str(home / "op"), *WRAPPED_COMMAND[1:]], {})
    original = file.read_bytes()
    diagnosis = api.run_checks()
    assert "does not exist" in diagnosis.format_report()
    assert not diagnosis.format_changes()
    assert file.read_bytes() == original


def test_connect_refuses_disabled_custom_entry(api, home):
    file = install_entry(home, "codex", WRAPPED_COMMAND, {})
    file.write_text(original := file.read_text() + "enabled = false\n")
    with pytest.raises(SearchdeckError, match="is disabled"):
        api.agents.connect("codex")
    assert file.read_text() == original


def test_claude_code_legacy_file_gets_the_entry(api, home):
    default_file = install_agent(home, "claude-code")
    (legacy_file := home / ".claude/.config.json").write_text('{"numStartups": 3}')
    api.agents.connect("claude-code")
    assert read_server_entry(legacy_file, "claude-code")["args"][-1] == "mcp"
    assert not default_file.exists()
    api.agents.disconnect("claude-code")
    assert legacy_file.read_text() == '{"numStartups": 3}'


def test_entry_in_file_that_claude_code_ignores_is_not_counted_but_is_removed(api, home):
    default_file = install_agent(home, "claude-code", "{}")
    api.agents.connect("claude-code")
    (legacy_file := home / ".claude/.config.json").write_text("{}")
    assert not api.agents.get_status("claude-code").is_connected
    api.agents.connect("claude-code")
    assert read_server_entry(legacy_file, "claude-code")
    api.agents.disconnect("claude-code")
    assert default_file.read_text() == legacy_file.read_text() == "{}"


def test_opencode_2_entry_is_recognized_enabled_and_removed(api, home):
    entry = {"type": "local", "command": ["searchdeck", "mcp"], "disabled": True}
    servers = {"notes": {"type": "local", "command": ["notes"]}, "searchdeck": entry}
    file = install_agent(home, "opencode", json.dumps({"mcp": {"servers": servers}}))
    assert api.agents.get_status("opencode").is_disabled
    api.agents.connect("opencode")
    assert api.agents.get_status("opencode").state is AgentState.WAITING
    assert json.loads(file.read_bytes())["mcp"].keys() == {"servers"}
    api.agents.disconnect("opencode")
    assert json.loads(file.read_bytes()) == {"mcp": {"servers": {"notes": servers["notes"]}}}


def test_opencode_entries_in_both_layouts_are_removed(api, home):
    entry = {"type": "local", "command": ["searchdeck", "mcp"]}
    section = {"searchdeck": entry, "servers": {"searchdeck": entry}}
    file = install_agent(home, "opencode", json.dumps({"mcp": section}))
    api.agents.disconnect("opencode")
    assert "searchdeck" not in file.read_text()


def test_opencode_is_identified_by_its_entry_whatever_its_client_name(api, home, tavily):
    file = install_agent(home, "opencode")
    api.agents.connect("opencode")
    entry = read_server_entry(file, "opencode")
    with McpClient(entry["command"], env=os.environ | entry["environment"]) as client:
        client.open("cli")
        assert api.agents.get_status("opencode").state is AgentState.RUNNING
        client.call("web_search", query="tides")
        client.process.stdin.close()
        client.process.wait(60)
    assert api.agents.get_status("opencode").calls_this_month == 1


@pytest.mark.parametrize(
    "original",
    [
        "mcp_servers = {}",
        'mcp_servers = { a = { command = "x,}", args = ["#", \'{\'] } } # mine, }\r\nb = 1\r\n',
        '"mcp_servers"={a.command="x",b={command="y"}}\n[tui]\nx = 1\n',
    ],
)
def test_codex_inline_table_is_connected_renewed_and_restored(api, home, monkeypatch, original):
    file = install_agent(home, "codex", original)
    with monkeypatch.context() as earlier:
        earlier.setattr(sys, "executable", str(home / "gone/python"))
        earlier.setenv("DSH_HOME", str(home / "old-dsh"))
        api.agents.connect("codex")
    api.agents.connect("codex")
    assert api.agents.get_status("codex").state is AgentState.WAITING
    assert "old-dsh" not in file.read_text("utf-8")
    connected = tomllib.loads(file.read_text("utf-8"))
    assert "HTTPS_PROXY" in connected["mcp_servers"].pop("searchdeck")["env_vars"]
    assert connected == tomllib.loads(original)
    api.agents.disconnect("codex")
    assert file.read_bytes() == original.encode()


@pytest.mark.parametrize(
    "original",
    [
        '[mcp_servers]\nsearchdeck = { command = "searchdeck", args = ["mcp"] }\na.command = "a"\n',
        '[mcp_servers]\nsearchdeck.command="searchdeck"\nsearchdeck.args = ["mcp"]\na.command="a"',
        'mcp_servers = {a.command = "a", searchdeck = {command = "searchdeck", args = ["mcp"]}}',
    ],
)
def test_codex_entry_in_inline_or_dotted_form_is_renewed_and_removed(api, home, original):
    file = install_agent(home, "codex", original)
    api.agents.connect("codex")
    assert read_server_entry(file, "codex")["omit_tools_from"] == ["deferred"]
    api.agents.disconnect("codex")
    assert tomllib.loads(file.read_text()) == {"mcp_servers": {"a": {"command": "a"}}}
