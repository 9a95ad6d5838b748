"""The entry named `searchdeck` in an agent's config file, and who owns it."""

import re
from collections.abc import Callable
from enum import Enum, auto
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from searchdeck.agents.base import ENTRY_NAME, Agent
from searchdeck.agents.formats.document import KeyPath
from searchdeck.agents.variables import CLIENT_VARIABLE
from searchdeck.storage.installation import DIRECTORY_VARIABLES, build_launch_command

DISABLING_FIELDS = {"enabled": False, "disabled": True}
"""Each field that disables an entry, with the value that does so."""

_MODULE_ARGUMENTS = ["-m", "searchdeck", "mcp"]
# The interpreter options of `build_launch_command`, in every release.
_GENERATED_OPTIONS = (["-I", "-X", "utf8"], ["-E", "-P", "-X", "utf8"])


class Ownership(Enum):
    """Decides whether Connect and Disconnect may edit an entry."""

    MANAGED = auto()
    """Connect wrote it, or it is a plain `searchdeck mcp` that Connect can reproduce."""
    CUSTOM = auto()
    """It starts Searchdeck through the user's own command or with the user's own variables."""
    FOREIGN = auto()
    """It is another server with the same name."""


class StoredEntry(NamedTuple):
    """The entry at `key_path` in `file`."""

    file: Path
    key_path: KeyPath
    command: list[str]
    variables: dict[str, Any]
    is_turned_off: bool
    fields: dict[str, Any]

    def get_list(self, key: str) -> list[Any]:
        """Return the list in the field `key`, or [] if the field holds none."""
        return value if isinstance(value := self.fields.get(key), list) else []

    @property
    def is_incomplete(self) -> bool:
        """Whether the command is what remains of Connect's after some of its words were deleted."""
        program, *arguments = build_launch_command("mcp")
        if self.command[:1] != [program]:
            return self.command == arguments
        runs_module = self.command[-len(_MODULE_ARGUMENTS) :] == _MODULE_ARGUMENTS
        return not runs_module and set(self.command[1:]) < set(arguments)

    @property
    def is_ours(self) -> bool:
        """Return whether the entry starts Searchdeck, whoever wrote it."""
        return self.ownership is not Ownership.FOREIGN

    @property
    def ownership(self) -> Ownership:
        if self.is_incomplete:
            return Ownership.MANAGED
        if not re.search(rf"(?is){ENTRY_NAME}.*\smcp$", " ".join(self.command)):
            return Ownership.FOREIGN
        program, *arguments = self.command
        if any(arguments == options + _MODULE_ARGUMENTS for options in _GENERATED_OPTIONS):
            return Ownership.MANAGED
        # PureWindowsPath splits at both kinds of separator.
        name = PureWindowsPath(program).name.lower().removesuffix(".exe")
        is_direct = (name == ENTRY_NAME and arguments == ["mcp"]) or (
            name.startswith("python") and arguments == _MODULE_ARGUMENTS
        )
        is_plain = self.variables.keys() <= {CLIENT_VARIABLE, *DIRECTORY_VARIABLES}
        return Ownership.MANAGED if is_direct and is_plain else Ownership.CUSTOM


def find_entries(
    agent: Agent, file: Path, get_value: Callable[[KeyPath], Any]
) -> list[StoredEntry]:
    """Return the entries of `file`, which `get_value` reads, in order of precedence."""
    entries = []
    for key_path in agent.entry_paths:
        if (value := get_value(key_path)) is None:
            continue
        fields = value if isinstance(value, dict) else {}
        parts = (fields.get("command", []), fields.get("args", []))
        words = [word for part in parts for word in (part if isinstance(part, list) else [part])]
        variables = fields.get(agent.variables_key)
        entry = StoredEntry(
            file=file,
            key_path=key_path,
            command=list(map(str, words)),
            variables=variables if isinstance(variables, dict) else {},
            is_turned_off=any(fields.get(key) is flag for key, flag in DISABLING_FIELDS.items()),
            fields=fields,
        )
        entries.append(entry)
    return entries
