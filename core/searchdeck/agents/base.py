"""The declaration of an agent that loads MCP servers."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from msgspec import Struct

from searchdeck.agents.formats.document import KeyPath, Syntax
from searchdeck.agents.setting_edits import Block, SettingEdit, SettingsView
from searchdeck.results import Kind
from searchdeck.storage.files import is_present

ENTRY_NAME = "searchdeck"


class LaunchSpec(Struct, frozen=True):
    """The command and environment with which an agent starts the MCP server."""

    command: list[str]
    directory_variables: dict[str, str]
    """Variables with fixed values, so that the server uses this process's directories."""
    forwarded_variables: list[str]
    """The names of the variables that the agent must pass on to the server."""


class Agent(Struct, frozen=True, kw_only=True):
    """An MCP client, and the location and format of its configuration."""

    id: str
    name: str
    client_name: str
    """The `clientInfo.name` that the agent sends to the server."""
    get_directory: Callable[[], Path]
    """Returns the directory that the agent creates at its first start."""
    list_config_files: Callable[[], list[Path]]
    """Returns the files in order of precedence. The last is created if none exists."""
    merges_files: bool = False
    """Whether it reads all of `files`. Otherwise it reads only the first that exists."""
    syntax: Syntax
    section: str
    subsection: str | None = None
    """A key of `section` under which it also reads servers, with precedence."""
    build_entry: Callable[[LaunchSpec], dict[str, Any]]
    iter_blocks: Callable[[SettingsView], Iterable[Block]] = lambda _view: ()
    """Yields the agent's settings that prevent it from loading the entry."""
    list_exclusive_edits: Callable[[SettingsView, Kind], list[SettingEdit]]
    """Returns the edits that turn off the agent's built-in tool for a kind of call."""
    list_approval_edits: Callable[[SettingsView], list[SettingEdit]]
    """Returns the edits with which the agent runs Searchdeck's tools without a prompt."""
    variables_key: str = "env"
    forwarded_variables_key: str | None = None
    """The entry's list of the variables to pass on, if the agent passes few by default."""
    passes_variable: Callable[[str, str], bool] = lambda _name, _value: True
    """Returns whether a server inherits a variable that its entry does not name."""
    variable_reference: str | None = None
    """The pattern that it expands in an entry, with the groups `name` and optionally `default`."""
    passes_key_variables: bool = True
    """Whether the server that it starts receives the variables that hold keys."""
    runs_tools_without_approval: bool = False
    advice: str = ""
    """Anything else that its users must know after Connect."""
    lock_config: Callable[[Path], AbstractContextManager[object]] = nullcontext
    """Returns a context manager that prevents the agent from saving the file."""

    @property
    def key_path(self) -> KeyPath:
        return self.section, ENTRY_NAME

    @property
    def entry_paths(self) -> list[KeyPath]:
        """Return each key path at which the agent reads an entry, in order of precedence."""
        nested = [(self.section, self.subsection, ENTRY_NAME)] if self.subsection else []
        return [*nested, self.key_path]

    def get_active_files(self) -> list[Path]:
        """Return the files that the agent reads, or else the one that Connect creates."""
        files = self.list_config_files()
        existing = [file for file in files if is_present(file)] or files[-1:]
        return existing if self.merges_files else existing[:1]


def resolve_directory(variable: str, default: str) -> Path:
    """Return the directory in the environment variable `variable`, or else `default`."""
    value = os.environ.get(variable, "")
    return Path(value if value.strip() else default).expanduser().absolute()


def build_standard_entry(launch: LaunchSpec) -> dict[str, Any]:
    """Return the `command`, `args` and `env` entry that most MCP clients accept."""
    program, *arguments = launch.command
    variables = {"env": launch.directory_variables} if launch.directory_variables else {}
    return {"command": program, "args": arguments, **variables}
