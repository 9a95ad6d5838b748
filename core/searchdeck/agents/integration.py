"""Defines the interface through which every agent is connected, disconnected and inspected."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, ClassVar

from msgspec import Struct

from searchdeck.agents.setting_edits import SettingEdit, Switch
from searchdeck.agents.status import AgentStatus
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _, join_names

if TYPE_CHECKING:
    from searchdeck.agents.probe import ProbeResult

type SwitchChanges = Mapping[Switch, bool]
"""The switches to turn on or off. The others keep their state."""

NO_SWITCH_CHANGES: SwitchChanges = MappingProxyType({})


class AgentChange(Struct, frozen=True):
    """What Connect writes, and what the user should know about it."""

    file: Path
    entry: str
    notes: tuple[str, ...] = ()
    edits: tuple[SettingEdit, ...] = ()
    """The agent's own settings that are overridden until Disconnect."""

    def format_edits(self) -> str:
        """Return `edits` under the path of each file, or "" if there are none."""
        lines_by_file: dict[Path, list[str]] = {}
        for edit in self.edits:
            heading = _("Overridden in {path} until Disconnect:").format(path=edit.file)
            lines_by_file.setdefault(edit.file, [heading]).append(f"  {edit.format_text()}")
        return "\n\n".join("\n".join(lines) for lines in lines_by_file.values())

    def format_text(self) -> str:
        heading = _("Searchdeck's entry in {path}:").format(path=self.file)
        return "\n\n".join(filter(None, [heading, self.entry, self.format_edits(), *self.notes]))


class EntryTestResult(Struct, frozen=True):
    """The tools that an agent's entry serves, and what would make their calls fail."""

    tools: tuple[str, ...]
    problems: tuple[str, ...]

    def format_text(self) -> str:
        heading = _("The server started and offers {tools}.").format(tools=join_names(self.tools))
        return "\n".join([heading, *self.problems])


class AgentIntegration(ABC):
    """The operations on one agent, whether it loads the bridge or the MCP server."""

    id: str
    name: str
    caller_name: str
    """The name under which the ledger records the agent's calls."""
    has_default_provider: ClassVar[bool]
    """Whether calls can be delegated to the agent's own search and fetch."""
    keeps_tools_until_restart: ClassVar[bool]
    """Whether a running agent still calls Searchdeck after Disconnect."""

    @abstractmethod
    def was_connected(self) -> bool:
        """Return whether Connect ran with no Disconnect since, whatever the entry's state."""

    @abstractmethod
    def get_status(self) -> AgentStatus:
        """Return the status without call counts. An unreadable file gives the state `BROKEN`."""

    @abstractmethod
    def preview_change(self, switches: SwitchChanges = NO_SWITCH_CHANGES) -> AgentChange:
        """Return what `connect` writes for `switches`, without writing it."""

    @abstractmethod
    def connect(self, switches: SwitchChanges = NO_SWITCH_CHANGES) -> None:
        """Add or renew Searchdeck's entry in the agent's configuration, and apply `switches`."""

    def reconnect(self) -> None:
        """Renew the entry, and override the agent's settings that block it."""
        self.connect()

    @abstractmethod
    def probe_entry(self) -> ProbeResult:
        """Start the entry as the agent would, and return what it reports. No tool is called."""

    def build_missing_entry_error(self) -> SearchdeckError:
        return SearchdeckError(
            _("{agent} has no entry for Searchdeck.").format(agent=self.name),
            _("Click Connect."),
            command=f"searchdeck connect {self.id}",
        )

    @abstractmethod
    def disconnect(self) -> list[str]:
        """Remove Searchdeck's entry, and return a warning if one may remain."""

    def disconnect_everywhere(self) -> list[str]:
        """Remove the entry from every file that Connect has edited, and return warnings."""
        return self.disconnect()

    @abstractmethod
    def format_connect_message(self) -> str:
        """Return the text that `searchdeck connect` prints after it succeeds."""

    @abstractmethod
    def format_disconnect_message(self) -> str:
        """Return the text that `searchdeck disconnect` prints after it succeeds."""

    @abstractmethod
    def format_start_hint(self) -> str:
        """Return the sentence that tells the user what to do after first-run setup."""
