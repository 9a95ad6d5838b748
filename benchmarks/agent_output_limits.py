"""Measures the longest tool result that each pinned agent passes to its model unchanged.

Run it as `python -m benchmarks.agent_output_limits [AGENT ...]`.
"""

import json
import sys
import tempfile
from pathlib import Path

from searchdeck.agents.base import LaunchSpec
from searchdeck.agents.registry import AGENTS
from tests.support.drivers.agents import run_agent_turn
from tests.support.fixtures.agent_configs import install_agent
from tests.support.sandbox import enter_sandbox

_LENGTHS = [1_000 * size for size in (11, 12, 25, 28, 29, 39, 40, 47, 48, 50, 51, 52)]
_CODEX_MODELS = ("unknown-to-codex", "gpt-5.5")
_SERVER_SCRIPT = """
import json, sys
tool = {"name": "web_search", "description": "Search", "annotations": {"readOnlyHint": True}}
tool["inputSchema"] = {"type": "object", "properties": {"query": {"type": "string"}}}
for request in map(json.loads, sys.stdin):
    response = {"error": {"code": -32601, "message": "Method not found"}}
    if request["method"] == "initialize":
        response = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}}
        response["result"]["serverInfo"] = {"name": "searchdeck", "version": "0"}
    elif request["method"] == "tools/list":
        response = {"result": {"tools": [tool]}}
    elif request["method"] == "tools/call":
        text = "tide." * (int(request["params"]["arguments"]["query"]) // 5)
        response = {"result": {"content": [{"type": "text", "text": text}]}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **response}), flush=True)
"""


def measure_intact_lengths(agent_id, **options):
    """Return the lengths in `_LENGTHS` at which an ASCII result reaches the model whole."""
    agent = AGENTS[agent_id]
    with tempfile.TemporaryDirectory() as directory, enter_sandbox(Path(directory)) as home:
        (script := home / "server.py").write_text(_SERVER_SCRIPT)
        (project := home / "project").mkdir()
        entry = agent.build_entry(LaunchSpec([sys.executable, str(script)], {}, []))
        install_agent(home, agent_id, agent.syntax.put(b"", agent.key_path, entry))
        steps = [("web_search", {"query": str(length)}) for length in _LENGTHS]
        results = run_agent_turn(agent_id, project, steps, **options)
    pairs = zip(_LENGTHS, results, strict=True)
    return [length for length, text in pairs if "tide." * (length // 5) in text]


def main():
    for agent_id in sys.argv[1:] or AGENTS:
        variants = [{"model": model} for model in _CODEX_MODELS] if agent_id == "codex" else [{}]
        for options in variants:
            intact_lengths = measure_intact_lengths(agent_id, **options)
            report = {
                "longest_whole": max(intact_lengths, default=None),
                "shortest_cut": min(set(_LENGTHS) - set(intact_lengths), default=None),
            }
            print(json.dumps({"agent": agent_id, **options, **report}), flush=True)


if __name__ == "__main__":
    main()
