"""The agents that connect through MCP. DSH connects through its bridge instead."""

from searchdeck.agents.claude_code import CLAUDE_CODE
from searchdeck.agents.codex import CODEX
from searchdeck.agents.gemini import GEMINI
from searchdeck.agents.opencode import OPENCODE
from searchdeck.agents.qwen import QWEN

DSH_ID = "dsh"
DSH_NAME = "DeepSeek Harness"

AGENTS = {agent.id: agent for agent in (CODEX, CLAUDE_CODE, OPENCODE, GEMINI, QWEN)}
AGENT_IDS = (DSH_ID, *AGENTS)
