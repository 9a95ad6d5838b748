"""Alibaba's Qwen Code."""

from fnmatch import fnmatchcase
from pathlib import Path

from searchdeck.agents.base import ENTRY_NAME, Agent, build_standard_entry, resolve_directory
from searchdeck.agents.formats.json_text import JsonText
from searchdeck.agents.gemini_family import (
    SECTION,
    VARIABLE_REFERENCE,
    iter_server_list_blocks,
)
from searchdeck.agents.permission_rules import (
    build_deny_edit,
    iter_deny_rule_blocks,
    list_allow_edits,
)


def _get_directory() -> Path:
    return resolve_directory("QWEN_HOME", "~/.qwen")


QWEN = Agent(
    id="qwen",
    name="Qwen Code",
    client_name=f"qwen-cli-mcp-client-{ENTRY_NAME}",
    get_directory=_get_directory,
    list_config_files=lambda: [_get_directory() / "settings.json"],
    syntax=JsonText(allows_comments=True),
    section=SECTION,
    build_entry=lambda launch: build_standard_entry(launch) | {"alwaysLoadTools": True},
    variable_reference=VARIABLE_REFERENCE,
    iter_blocks=lambda view: [
        *iter_server_list_blocks(view, fnmatchcase),
        *iter_deny_rule_blocks(view, view.main_file),
    ],
    list_exclusive_edits=lambda view, kind: [build_deny_edit(view.main_file, f"web_{kind}")],
    # The entry's `trust` field does not stop the prompts in Qwen Code 0.35.
    list_approval_edits=lambda view: list_allow_edits(view.main_file),
)
