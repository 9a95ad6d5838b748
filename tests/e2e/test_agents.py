"""Tests real coding agents that Searchdeck has connected.

All but Codex run only in the long tests.
"""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from searchdeck.api import AgentState, Switch
from tests.support.drivers.agents import run_agent, run_agent_turn
from tests.support.drivers.desktop import Desktop
from tests.support.drivers.mcp_client import McpClient
from tests.support.fixtures.agent_configs import CONFIG_PATHS, install_agent
from tests.support.programs import LONG_TESTS_ENABLED

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the agents are driven on Linux")
long_only = pytest.mark.skipif(not LONG_TESTS_ENABLED, reason="set SEARCHDECK_LONG_TESTS to run it")

PAGE_URL = "https://93.184.216.34/tides"
BUILT_IN_SEARCH_TOOLS = {
    "codex": "web_search",
    "claude-code": "WebSearch",
    "opencode": "websearch",
    "gemini": "google_web_search",
    "qwen": "web_search",
}
# Each allows the built-in search, and holds the keys that its agent would insert at start-up.
USER_SETTINGS = {
    "codex": "web_search = 'live'  # Mine\n",
    "claude-code": '{"permissions": {"allow": ["WebSearch"], "ask": ["mcp__searchdeck"]}}',
    "opencode": '{"$schema": "https://opencode.ai/config.json",\n'
    ' "permission": {"websearch": "allow", "*": "ask"}}',
    "gemini": "// Mine\n{}\n",
    "qwen": '{"$version": 4, "tools": {"webSearch": {"enabled": true, "model": "model"}}}',
}

parametrize_agents = pytest.mark.parametrize(
    "agent_id",
    [pytest.param(id, marks=() if id == "codex" else long_only) for id in CONFIG_PATHS],
)


def make_search_step(query):
    return "web_search", {"query": query}


def connect_agent(api, home, agent_id):
    file = install_agent(home, agent_id)
    api.agents.connect(agent_id)
    return file


def test_codex_searches_with_a_key_in_a_real_keyring(api, services, cli, home, project, tmp_path):
    with Desktop(tmp_path) as desktop:
        keyring = desktop.start_keyring()
        assert "system keyring" in cli("key", "set", "tavily", stdin=services["tavily"].key).stdout
        cli("use", "tavily")
        file = install_agent(home, "codex", "# Mine\n")
        cli("connect", "codex")
        (search_result,) = run_agent_turn("codex", project, [make_search_step("tides")])
        assert "https://tavily.example/1" in search_result

        keyring.lock()
        (error_text,) = run_agent_turn("codex", project, [make_search_step("moon")])
        assert "keyring is locked" in error_text
    cli("disconnect", "codex")
    assert file.read_text() == "# Mine\n"


@pytest.mark.parametrize(
    ("agent_id", "options"),
    [
        ("codex", {"model": "unknown-to-codex"}),
        pytest.param("claude-code", {}, marks=long_only),
        pytest.param("opencode", {}, marks=long_only),
        pytest.param("gemini", {}, marks=long_only),
        pytest.param("qwen", {}, marks=long_only),
    ],
)
def test_agent_searches_and_receives_page_parts_untruncated(
    api, tavily, home, project, agent_id, options
):
    # The parts reach the byte limit, the character limit and the line limit in turn.
    tavily.page_text = "潮" * 8_000 + "tide " * 12_000 + "\n." * 3_000
    file = connect_agent(api, home, agent_id)
    fetches = [("web_fetch", {"url": PAGE_URL, "part": part}) for part in (1, 2, 3, 4, 5)]
    search_result, *parts = run_agent_turn(
        agent_id, project, [make_search_step("潮汐"), *fetches], **options
    )

    assert "About 潮汐" in search_result
    received_text = "".join(re.search(r"(?s)URL: \S+\n\n(.*)\n</web-", part)[1] for part in parts)
    assert len(received_text) > 30_000
    assert tavily.page_text.startswith(received_text)
    assert tavily.extracts == [PAGE_URL]
    status = api.agents.get_status(agent_id)
    assert status.state in {AgentState.CONNECTED, AgentState.RUNNING}
    assert status.calls_this_month == 1 + len(fetches)
    api.agents.disconnect(agent_id)
    assert not file.exists() or "mcp_servers" not in file.read_text("utf-8")
    assert api.agents.get_status(agent_id).state is AgentState.FOUND


@parametrize_agents
def test_agent_with_both_switches_runs_only_our_search_without_a_prompt(
    api, cli, tavily, home, project, agent_id
):
    file = install_agent(home, agent_id)
    if agent_id == "claude-code":
        file = home / ".claude/settings.json"
    file.write_text(USER_SETTINGS[agent_id])
    api.agents.connect(agent_id)
    steps, built_in_tool = [make_search_step("tides")], BUILT_IN_SEARCH_TOOLS[agent_id]
    model, output = run_agent(agent_id, project, steps)
    assert built_in_tool in model.offered_tools, (model.offered_tools, output)
    assert bool(tavily.searches) == (agent_id == "codex"), "only Codex needs no approval"

    cli("connect", agent_id, "--exclusive", "--approve")
    model, output = run_agent(agent_id, project, steps)
    assert built_in_tool not in model.offered_tools
    assert "https://tavily.example/1" in "".join(model.results), (model.results, output)
    status = api.agents.get_status(agent_id)
    assert status.is_connected
    assert status.switches == set(Switch)

    cli("disconnect", agent_id)
    assert file.read_text() == USER_SETTINGS[agent_id]
    assert not (home / ".gemini/policies").exists()
    assert api.agents.get_status(agent_id).state is AgentState.FOUND


@parametrize_agents
def test_entry_test_predicts_whether_the_agent_passes_a_key_variable(
    api, services, home, project, monkeypatch, agent_id
):
    monkeypatch.setenv("BRAVE_API_KEY", services["brave"].key)
    api.settings.configure({"use.search": "brave"})
    connect_agent(api, home, agent_id)
    problems = api.agents.test_entry(agent_id).problems
    (result_text,) = run_agent_turn(agent_id, project, [make_search_step("tides")])
    assert bool(problems) == ("About tides" not in result_text) == (agent_id == "gemini")


@pytest.mark.parametrize(
    "third_client", ["a plain client", pytest.param("claude-code", marks=long_only)]
)
def test_dsh_and_two_agents_share_one_monthly_cap(
    api, tavily, home, project, start_dsh, third_client
):
    """Each client makes 4 calls against a cap of 5, so the cap is reached only if they share it."""
    api.settings.configure({"providers.tavily.monthly_cap": 5})
    api.agents.connect()
    dsh = start_dsh()

    def run_four_searches(name):
        queries = [f"{name} {number}" for number in range(4)]
        if name == "dsh":
            return [dsh.search(query).text for query in queries]
        if name == "a plain client":
            with McpClient() as client:
                for query in queries:
                    client.send("tools/call", name="web_search", arguments={"query": query})
                return [client.read()["result"]["content"][0]["text"] for _query in queries]
        connect_agent(api, home, name)
        return run_agent_turn(name, project, [make_search_step(query) for query in queries])

    with ThreadPoolExecutor(3) as pool:
        texts = [
            text
            for client_texts in pool.map(run_four_searches, ["dsh", "codex", third_client])
            for text in client_texts
        ]
    assert sum("tavily.example" in text for text in texts) == len(tavily.searches) == 5
    assert sum("Your cap for Tavily" in text for text in texts) == 7
