"""Screenshots of the Agents tab."""

from PySide6.QtWidgets import QApplication

from searchdeck.results import Kind
from tests.support.drivers.mcp_client import McpClient
from tests.support.fixtures.agent_configs import install_agent
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until


async def capture_screens(session):
    save_key(session.api, "tavily", use_for=[Kind.SEARCH])
    home, agents = session.dsh_home.parent, session.api.agents
    for agent_id in ("codex", "claude-code", "opencode"):
        install_agent(home, agent_id)
    install_agent(home, "qwen", '{"theme": "dark",}')
    agents.connect("codex")
    agents.connect("claude-code")
    with McpClient() as codex:
        codex.open("codex-mcp-client")
        codex.call("web_search", query="tides")
        rows = session.window.show_tab("agents").rows
        await wait_until(rows["codex"].isVisible)
        await session.capture("agents")
    session.driver.click(rows["opencode"].change_button)
    await session.capture(
        "agent-change", dialog := await wait_until(QApplication.activeModalWidget)
    )
    dialog.reject()
