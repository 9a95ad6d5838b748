"""OpenAI's Codex."""

import re
from pathlib import Path
from typing import Any

from searchdeck.agents.base import (
    ENTRY_NAME,
    Agent,
    LaunchSpec,
    build_standard_entry,
    resolve_directory,
)
from searchdeck.agents.formats.toml_text import TomlText
from searchdeck.agents.setting_edits import SettingEdit, SettingsView
from searchdeck.results import Kind

_SECTION = "mcp_servers"
_FORWARDED_VARIABLES_KEY = "env_vars"
_INHERITED_VARIABLES = re.compile(
    r"HOME|PATH|USER|LOGNAME|SHELL|TERM|TZ|LANG|LC_ALL|TMPDIR|SSL_CERT_FILE"
    r"|PATHEXT|COMSPEC|SYSTEMROOT|SYSTEMDRIVE|USERNAME|USERPROFILE|(LOCAL)?APPDATA|TE?MP"
)


def _get_directory() -> Path:
    return resolve_directory("CODEX_HOME", "~/.codex")


def _build_entry(launch: LaunchSpec) -> dict[str, Any]:
    # Without these keys, Codex hides the tools behind a tool search and forwards few variables.
    return build_standard_entry(launch) | {
        "omit_tools_from": ["deferred"],
        _FORWARDED_VARIABLES_KEY: launch.forwarded_variables,
    }


def _list_exclusive_edits(view: SettingsView, kind: Kind) -> list[SettingEdit]:
    # Codex has no built-in fetch.
    return [SettingEdit(view.main_file, ("web_search",), "disabled")] if kind is Kind.SEARCH else []


def _list_approval_edits(view: SettingsView) -> list[SettingEdit]:
    key_path = (_SECTION, ENTRY_NAME, "default_tools_approval_mode")
    return [SettingEdit(view.main_file, key_path, "approve")]


CODEX = Agent(
    id="codex",
    name="Codex",
    client_name="codex-mcp-client",
    get_directory=_get_directory,
    list_config_files=lambda: [_get_directory() / "config.toml"],
    syntax=TomlText(),
    section=_SECTION,
    build_entry=_build_entry,
    forwarded_variables_key=_FORWARDED_VARIABLES_KEY,
    passes_variable=lambda name, _value: bool(_INHERITED_VARIABLES.fullmatch(name)),
    list_exclusive_edits=_list_exclusive_edits,
    list_approval_edits=_list_approval_edits,
    runs_tools_without_approval=True,
)
