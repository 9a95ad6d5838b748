"""opencode."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from searchdeck.agents.base import ENTRY_NAME, Agent, LaunchSpec, resolve_directory
from searchdeck.agents.formats.json_text import JsonText
from searchdeck.agents.setting_edits import SettingEdit, SettingsView
from searchdeck.agents.variables import CLIENT_VARIABLE

_CLIENT_NAME = "opencode"
_VARIABLES_KEY = "environment"
_PERMISSION_KEY = "permission"


def _get_directory() -> Path:
    """Return the configuration directory, which follows XDG on Windows and macOS too."""
    return resolve_directory("XDG_CONFIG_HOME", "~/.config") / "opencode"


def _build_entry(launch: LaunchSpec) -> dict[str, Any]:
    # Version 2 reports the client name "cli", and hides tools behind Code Mode by default.
    variables = {CLIENT_VARIABLE: _CLIENT_NAME, **launch.directory_variables}
    return {
        "type": "local",
        "command": launch.command,
        _VARIABLES_KEY: variables,
        "codemode": False,
    }


def _list_permission_edits(view: SettingsView, tool_pattern: str, action: str) -> list[SettingEdit]:
    """Return the edits that make `action` the rule for `tool_pattern`. The last match decides."""
    file, rules = view.main_file, view.get_value(_PERMISSION_KEY)
    edit = SettingEdit(file, (_PERMISSION_KEY, tool_pattern), action)
    if isinstance(rules, str):
        return [SettingEdit(file, (_PERMISSION_KEY,), {"*": rules}), edit]
    if not isinstance(rules, dict) or tool_pattern not in rules:
        return [edit]
    later_patterns = list(rules)[list(rules).index(tool_pattern) + 1 :]
    is_overruled = any(fnmatchcase(tool_pattern, pattern) for pattern in later_patterns)
    if is_overruled or isinstance(rules[tool_pattern], dict):
        # The user's rule stays, and an equivalent pattern is appended after it.
        return [SettingEdit(file, (_PERMISSION_KEY, f"{tool_pattern}*"), action)]
    return [edit]


OPENCODE = Agent(
    id="opencode",
    name="opencode",
    client_name=_CLIENT_NAME,
    get_directory=_get_directory,
    list_config_files=lambda: [
        _get_directory() / "opencode.jsonc",
        _get_directory() / "opencode.json",
    ],
    merges_files=True,
    syntax=JsonText(
        allows_comments=True, allows_trailing_comma=True, ordered_section=_PERMISSION_KEY
    ),
    section="mcp",
    subsection="servers",
    build_entry=_build_entry,
    variables_key=_VARIABLES_KEY,
    variable_reference=r"\{env:(?P<name>\w+)\}",
    list_exclusive_edits=lambda view, kind: _list_permission_edits(view, f"web{kind}", "deny"),
    list_approval_edits=lambda view: _list_permission_edits(view, f"{ENTRY_NAME}_*", "allow"),
    runs_tools_without_approval=True,
)
