"""Tests the status of a provider whose key is only in the environment of one MCP agent."""

import json
import os

import pytest

from searchdeck.api import Switch
from searchdeck.errors import SearchdeckError
from searchdeck.results import Kind
from tests.support.drivers.mcp_client import McpClient
from tests.support.fixtures.agent_configs import install_agent

CODEX, GEMINI = "codex-mcp-client", "gemini-cli-mcp-client"


@pytest.fixture
def key_variables(api, services):
    api.settings.configure({"use.search": "exa", "providers.exa.base_url": services["exa"].url})
    return {"EXA_API_KEY": services["exa"].key}


def search_over_mcp(client_name, variables, search_count=1, *, fails=False):
    with McpClient(env=os.environ | variables) as client:
        client.open(client_name)
        for search_number in range(search_count):
            client.call("web_search", query=f"tides {search_number}", fails=fails)


def get_route(api):
    return api.get_overview().routes[Kind.SEARCH]


def test_route_is_ok_while_agent_has_key(api, cli, key_variables):
    assert get_route(api).health == "failing"
    search_over_mcp(CODEX, key_variables)
    report = json.loads(cli("status", "--json").stdout)["search"]
    assert (report["health"], report["verified"]) == ("ok", True)
    search_over_mcp(CODEX, {}, fails=True)
    assert get_route(api).health == "failing"


def test_agent_without_key_is_named(api, key_variables):
    search_over_mcp(CODEX, key_variables)
    search_over_mcp(GEMINI, {}, 3, fails=True)
    assert (get_route(api).health, get_route(api).affected_caller) == ("failing", GEMINI)


def test_rejection_of_agent_key_is_reported(api, services, key_variables):
    search_over_mcp(CODEX, key_variables)
    services["exa"].keys.clear()
    search_over_mcp(CODEX, key_variables, fails=True)
    assert (get_route(api).health, get_route(api).cause) == ("failing", "bad_key")


def test_exclusive_is_allowed_only_for_agent_with_key(api, home, key_variables):
    search_over_mcp(CODEX, key_variables)
    for agent_id in ("codex", "claude-code"):
        install_agent(home, agent_id, None)
    with pytest.raises(SearchdeckError, match="key for Exa is visible only to Codex"):
        api.agents.connect("claude-code", {Switch.EXCLUSIVE: True})
    api.agents.connect("codex", {Switch.EXCLUSIVE: True})
    assert api.agents.get_status("codex").switches == {Switch.EXCLUSIVE}
