"""Reproduces the command and environment with which an agent starts an entry."""

import os
import re

from searchdeck.agents.base import Agent
from searchdeck.agents.stored_entry import StoredEntry


def build_entry_command(agent: Agent, entry: StoredEntry) -> list[str]:
    """Return the command of `entry`, with variable references expanded as `agent` does."""
    return [_expand_references(agent, word) for word in entry.command]


def build_entry_environment(agent: Agent, entry: StoredEntry) -> dict[str, str]:
    """Return the variables that `entry` would receive if `agent` had this process's environment."""
    key = agent.forwarded_variables_key
    forwarded_names = entry.get_list(key) if key else []
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name in forwarded_names or agent.passes_variable(name, value)
    }
    return inherited | {
        name: _expand_references(agent, str(value)) for name, value in entry.variables.items()
    }


def _expand_references(agent: Agent, text: str) -> str:
    def get_value(match: re.Match[str]) -> str:
        return os.environ.get(match["name"], match.groupdict().get("default") or "")

    return re.sub(agent.variable_reference, get_value, text) if agent.variable_reference else text
