"""Google's Gemini CLI."""

import operator
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from searchdeck.agents.base import (
    ENTRY_NAME,
    Agent,
    LaunchSpec,
    build_standard_entry,
    resolve_directory,
)
from searchdeck.agents.formats.json_text import JsonText
from searchdeck.agents.gemini_family import (
    SECTION,
    VARIABLE_REFERENCE,
    iter_server_list_blocks,
)
from searchdeck.agents.setting_edits import Block, SettingEdit, SettingsView
from searchdeck.agents.variables import CERTIFICATE_VARIABLES
from searchdeck.i18n import N_, _
from searchdeck.results import Kind

_MAX_POLICY_PRIORITY = 999
_SECRET_NAME = re.compile(r"(?i)KEY|TOKEN|SECRET|PASSW(OR)?D|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT")
_URL_WITH_PASSWORD = re.compile(r"(?i)https?://[^:\s]+:[^@\s]+@")


def _get_directory() -> Path:
    return resolve_directory("GEMINI_CLI_HOME", "~") / ".gemini"


def _build_entry(launch: LaunchSpec) -> dict[str, Any]:
    # Gemini CLI withholds variables that look secret unless the entry references them by name. Keys
    # and proxies are not referenced, because `gemini mcp add` would write their values into the
    # file.
    references = {name: f"${name}" for name in CERTIFICATE_VARIABLES}
    return build_standard_entry(launch) | {"env": references | launch.directory_variables}


def _passes_variable(name: str, value: str) -> bool:
    return not (_SECRET_NAME.search(name) or _URL_WITH_PASSWORD.search(value))


def _iter_blocks(view: SettingsView) -> Iterator[Block]:
    yield from iter_server_list_blocks(view, operator.eq)
    file, key_path = _get_directory() / "mcp-server-enablement.json", (ENTRY_NAME, "enabled")
    if view.read_value(file, key_path) is False:
        reason = _("Searchdeck is disabled in {file}.").format(file=file.name)
        yield Block(reason, SettingEdit(file, key_path, value=True))


def _list_exclusive_edits(_view: SettingsView, kind: Kind) -> list[SettingEdit]:
    # Denying the built-in web_fetch would hide Searchdeck's, which has the same name.
    if kind is Kind.FETCH:
        return []
    rule = {"toolName": "google_web_search", "decision": "deny", "priority": _MAX_POLICY_PRIORITY}
    return [SettingEdit(_get_directory() / "policies" / f"{ENTRY_NAME}.toml", ("rule",), [rule])]


GEMINI = Agent(
    id="gemini",
    name="Gemini CLI",
    client_name="gemini-cli-mcp-client",
    get_directory=_get_directory,
    list_config_files=lambda: [_get_directory() / "settings.json"],
    syntax=JsonText(allows_comments=True),
    section=SECTION,
    build_entry=_build_entry,
    passes_variable=_passes_variable,
    variable_reference=VARIABLE_REFERENCE,
    iter_blocks=_iter_blocks,
    list_exclusive_edits=_list_exclusive_edits,
    list_approval_edits=lambda view: [
        SettingEdit(view.main_file, (SECTION, ENTRY_NAME, "trust"), value=True)
    ],
    passes_key_variables=False,
    advice=N_(
        "Gemini CLI loads Searchdeck only in trusted folders. It does not pass on keys or proxies"
        " with a password, so set those in Searchdeck."
    ),
)
