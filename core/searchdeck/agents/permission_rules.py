"""The `permissions` lists that Claude Code and Qwen Code share."""

import operator
from collections.abc import Iterator
from pathlib import Path

from searchdeck.agents.base import ENTRY_NAME
from searchdeck.agents.setting_edits import (
    Block,
    EditAction,
    SettingEdit,
    SettingsView,
    iter_denylist_blocks,
)

_SECTION = "permissions"
_SERVER_RULE = f"mcp__{ENTRY_NAME}"
_SEARCH_RULES = (_SERVER_RULE, f"{_SERVER_RULE}__*", f"{_SERVER_RULE}__web_search")


def build_deny_edit(file: Path, tool_name: str) -> SettingEdit:
    """Return the edit to `file` that removes the built-in tool `tool_name`."""
    return SettingEdit(file, (_SECTION, "deny"), tool_name, EditAction.ADD_ITEM)


def list_allow_edits(file: Path) -> list[SettingEdit]:
    """Return the edits to `file` that approve Searchdeck's tools."""
    # A rule under `ask` takes precedence over one under `allow`.
    rules = (*_SEARCH_RULES, f"{_SERVER_RULE}__web_fetch")
    return [
        *(SettingEdit(file, (_SECTION, "ask"), rule, EditAction.REMOVE_ITEM) for rule in rules),
        SettingEdit(file, (_SECTION, "allow"), _SERVER_RULE, EditAction.ADD_ITEM),
    ]


def iter_deny_rule_blocks(view: SettingsView, file: Path) -> Iterator[Block]:
    """Yield a block for each rule in `file` that denies Searchdeck's search."""
    for rule in _SEARCH_RULES:
        edit = SettingEdit(file, (_SECTION, "deny"), rule, EditAction.REMOVE_ITEM)
        yield from iter_denylist_blocks(view, edit, operator.eq)
