"""Tests the MCP server with Windows quoting, pipes and locks."""

from searchdeck.api import AgentState
from tests.support.drivers.mcp_client import McpClient
from tests.support.fixtures.agent_configs import install_agent, read_server_entry
from tests.support.waiting import wait_for


def test_config_entry_starts_server_that_searches_and_reports_running(api, home, tavily):
    file = install_agent(home, "codex", 'model = "gpt"\r\n')
    api.agents.connect("codex")
    entry = read_server_entry(file, "codex")
    with McpClient([entry["command"], *entry["args"]]) as client:
        client.open("codex-mcp-client")
        assert "About 潮汐" in client.call("web_search", query="潮汐")
        assert api.agents.get_status("codex").state is AgentState.RUNNING
    wait_for(lambda: api.agents.get_status("codex").state is AgentState.CONNECTED)
    api.agents.disconnect("codex")
    assert file.read_bytes() == b'model = "gpt"\r\n'
