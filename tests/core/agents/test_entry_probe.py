"""Tests for the Test of an agent's entry."""

import json
import sys

import pytest

from searchdeck.agents import probe
from searchdeck.api import AgentState
from searchdeck.errors import SearchdeckError
from tests.support.drivers.desktop import Desktop
from tests.support.fixtures.agent_configs import CONFIG_PATHS, install_agent


def connect_agent(api, home, agent_id):
    file = install_agent(home, agent_id)
    api.agents.connect(agent_id)
    return file


def install_custom_entry(home, script, **fields):
    entry = {"command": sys.executable, "args": ["-c", script, "searchdeck", "mcp"], **fields}
    install_agent(home, "qwen", json.dumps({"mcpServers": {"searchdeck": entry}}))


@pytest.mark.parametrize("agent_id", ["dsh", *CONFIG_PATHS])
def test_working_entry_lists_tools_and_sends_no_request(api, home, tavily, agent_id):
    if agent_id != "dsh":
        install_agent(home, agent_id)
    api.agents.connect(agent_id)
    result = api.agents.test_entry(agent_id)
    assert (result.tools, result.problems) == (("web_search", "web_fetch"), ())
    assert tavily.requests == []
    status = api.agents.get_status(agent_id)
    assert (status.state, status.calls_this_month) == (AgentState.WAITING, 0)


def test_key_variable_is_named_only_for_agents_that_withhold_it(
    api, cli, services, home, monkeypatch
):
    for agent_id in ("codex", "gemini", "qwen"):
        connect_agent(api, home, agent_id)
    monkeypatch.setenv("MY_BRAVE_KEY", key := services["brave"].key)
    api.settings.configure({"use.search": "brave", "providers.brave.api_key_env": "MY_BRAVE_KEY"})
    assert "web_search" in cli("agents", "--test", "qwen").stdout
    for agent_id in ("codex", "gemini"):
        output = cli("agents", "--test", agent_id, status=1).stdout
        assert "does not pass MY_BRAVE_KEY" in output
        assert key not in output
    api.agents.connect("codex")
    assert api.agents.test_entry("codex").problems == ()


def test_withheld_proxy_is_named_without_its_password(api, home, tavily, monkeypatch):
    api.settings.configure({"providers.tavily.base_url": "https://tavily.example"})
    monkeypatch.setenv("HTTPS_PROXY", "http://ada:hunter2@127.0.0.1:9")
    for agent_id in ("codex", "gemini"):
        connect_agent(api, home, agent_id)
    assert api.agents.test_entry("codex").problems == ()
    (problem,) = api.agents.test_entry("gemini").problems
    assert "127.0.0.1:9" in problem
    assert "hunter2" not in problem


def test_unreachable_keyring_is_named(api, cli, services, home, tmp_path):
    with Desktop(tmp_path) as desktop:
        desktop.start_keyring()
        cli("key", "set", "tavily", stdin=services["tavily"].key)
        cli("use", "tavily")
        file = connect_agent(api, home, "codex")
        cli("agents", "--test", "codex")
        # Without these two variables, the server cannot find the session bus.
        content = file.read_text("utf-8").replace("DBUS_SESSION_BUS_ADDRESS", "UNUSED")
        file.write_text(content.replace("XDG_RUNTIME_DIR", "UNUSED_TOO"), "utf-8")
        output = cli("agents", "--test", "codex", status=1).stdout
    assert "is missing DBUS_SESSION_BUS_ADDRESS" in output
    assert "no usable key for Tavily" in output


def test_key_that_a_custom_entry_supplies_is_found(api, services, home, monkeypatch):
    api.settings.configure({"use.search": "brave"})
    script = "import sys; del sys.argv[1]; from searchdeck.__main__ import main; main()"
    install_custom_entry(home, script, env={"BRAVE_API_KEY": "${VAULT_VALUE}"})
    (problem,) = api.agents.test_entry("qwen").problems
    assert "no usable key for Brave" in problem
    monkeypatch.setenv("VAULT_VALUE", services["brave"].key)
    assert api.agents.test_entry("qwen").problems == ()


@pytest.mark.parametrize(
    ("script", "expected_message"),
    [
        ("import sys; print('[sk-secret'); sys.exit('sk-secret')", "exited with status 1"),
        ("import time; time.sleep(60)", "did not respond"),
    ],
)
def test_failing_entry_is_reported_without_its_output(
    api, home, monkeypatch, script, expected_message
):
    if "sleep" in script:
        monkeypatch.setattr(probe, "_TIMEOUT_SECONDS", 0.2)
    install_custom_entry(home, script)
    with pytest.raises(SearchdeckError, match=expected_message) as raised:
        api.agents.test_entry("qwen")
    assert "sk-secret" not in str(raised.value)


def test_missing_entry_and_missing_program_are_reported(api, home, monkeypatch):
    install_agent(home, "codex")
    with pytest.raises(SearchdeckError, match="no entry"):
        api.agents.test_entry("codex")
    with monkeypatch.context() as patch_context:
        patch_context.setattr(sys, "executable", str(home / "gone/python"))
        api.agents.connect("codex")
    with pytest.raises(SearchdeckError, match="could not be started"):
        api.agents.test_entry("codex")
