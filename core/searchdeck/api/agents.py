"""Exposes the connections to agents."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from searchdeck.agents.base import ENTRY_NAME, build_standard_entry
from searchdeck.agents.dsh.connection import DshConnection
from searchdeck.agents.dsh.integration import DshIntegration
from searchdeck.agents.dsh.locator import DshLocator
from searchdeck.agents.dsh.session import DshSession
from searchdeck.agents.dsh.status import DshStatus
from searchdeck.agents.formats.json_text import JsonText
from searchdeck.agents.integration import (
    NO_SWITCH_CHANGES,
    AgentChange,
    AgentIntegration,
    EntryTestResult,
    SwitchChanges,
)
from searchdeck.agents.launch import load_launch_spec
from searchdeck.agents.mcp_integration import McpIntegration
from searchdeck.agents.registry import AGENTS, DSH_ID
from searchdeck.agents.setting_edits import Switch
from searchdeck.agents.status import (
    AgentStatus,
    check_search_route,
)
from searchdeck.credentials import CredentialResolver
from searchdeck.errors import InvalidInput, SearchdeckError
from searchdeck.i18n import _
from searchdeck.settings.file import SettingsFile
from searchdeck.status import agent_access
from searchdeck.storage.files import is_present
from searchdeck.storage.paths import Paths
from searchdeck.text import collapse_whitespace
from searchdeck.usage.repositories import Ledger

if TYPE_CHECKING:
    from searchdeck.agents.probe import ProviderAccess
    from searchdeck.status.overview import Overview


class AgentsApi:
    """Connects and disconnects agents, and reports their status."""

    def __init__(
        self,
        paths: Paths,
        settings: SettingsFile,
        dsh: DshLocator,
        keys: CredentialResolver,
        ledger: Ledger,
        read_overview: Callable[[], Overview],
        clock: Callable[[], datetime],
    ) -> None:
        self._paths = paths
        self._settings = settings
        self._dsh = dsh
        self._keys = keys
        self._ledger = ledger
        self._read_overview = read_overview
        self._clock = clock
        self._dsh_integration = DshIntegration(paths, settings, dsh, lambda: read_overview().dsh)
        self._mcp_integrations = [
            McpIntegration(agent, paths, settings) for agent in AGENTS.values()
        ]
        self._integrations = {
            integration.id: integration
            for integration in (self._dsh_integration, *self._mcp_integrations)
        }

    def get_integration(self, agent_id: str) -> AgentIntegration:
        """Return the integration of `agent_id`. Raise `InvalidInput` if there is none."""
        if agent_id not in self._integrations:
            name = collapse_whitespace(agent_id)[:40]
            raise InvalidInput(
                _("Unknown agent “{name}”.").format(name=name),
                _("Choose one of: {names}.").format(names=", ".join(self._integrations)),
            )
        return self._integrations[agent_id]

    def list_statuses(self) -> list[AgentStatus]:
        """Return the status of every supported agent, installed or not, with DSH first."""
        return [self.get_status(agent_id) for agent_id in self._integrations]

    def get_status(self, agent_id: str) -> AgentStatus:
        integration = self.get_integration(agent_id)
        status = replace(
            integration.get_status(), has_default_provider=integration.has_default_provider
        )
        # A damaged history leaves the calls unknown. The header reports it.
        with suppress(SearchdeckError):
            calls = self._ledger.calls.get_caller_stats(integration.caller_name, self._clock())
            return replace(status, calls_this_month=calls.this_month, last_call_at=calls.last_at)
        return status

    def list_connections(self, dsh_status: DshStatus) -> list[AgentStatus]:
        """Return the status of DSH, from `dsh_status`, and of each MCP agent that was connected.

        The files of other agents are not read, and calls are not counted.
        """
        connected = [item for item in self._mcp_integrations if item.was_connected()]
        return [
            self._dsh_integration.build_status(dsh_status),
            *(integration.get_status() for integration in connected),
        ]

    def list_watched_files(self) -> list[Path]:
        """Return the files in which another program can break an MCP agent's connection."""
        return [file for item in self._mcp_integrations for file in item.list_watched_files()]

    def preview_change(
        self, agent_id: str, switches: SwitchChanges = NO_SWITCH_CHANGES
    ) -> AgentChange:
        self._require_valid_switches(agent_id, switches)
        return self.get_integration(agent_id).preview_change(switches)

    def connect(self, agent_id: str = DSH_ID, switches: SwitchChanges = NO_SWITCH_CHANGES) -> None:
        with self._change_connection(agent_id) as integration:
            self._require_valid_switches(agent_id, switches)
            integration.connect(switches)

    def reconnect(self, agent_id: str) -> None:
        """Renew the entry of `agent_id`, and override the agent's settings that block it."""
        with self._change_connection(agent_id) as integration:
            integration.reconnect()

    def reconnect_broken(self) -> None:
        """Reconnect every repairable connection, then raise the first error, if any."""
        errors = []
        for status in self._read_overview().broken_agents:
            try:
                if status.needs_reconnect:
                    self.reconnect(status.id)
            except SearchdeckError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def test_entry(self, agent_id: str) -> EntryTestResult:
        """Start the entry of `agent_id`, and return what it lacks. No provider is contacted."""
        integration = self.get_integration(agent_id)
        result, status = integration.probe_entry(), integration.get_status()
        overview, own_access = self._read_overview(), self.read_provider_access()
        problems = [collapse_whitespace(status.detail)] if status.is_broken_connection else []
        if route_error := check_search_route([self.get_status(agent_id)], overview.settings):
            problems.append(str(route_error))
        access = result.access
        if integration is self._dsh_integration:
            report = self._dsh.get_latest_report(overview.settings)
            access = agent_access.derive_dsh_access(own_access, report, overview)
        if access is None:
            problems.append(
                _("The Searchdeck version in this entry cannot report its keys and proxies.")
            )
        else:
            problems += agent_access.iter_access_gaps(status.name, access, own_access, overview)
        return EntryTestResult(result.tools, tuple(dict.fromkeys(problems)))

    def read_provider_access(self) -> dict[str, ProviderAccess]:
        """Return which keys and proxies this process has for the routed providers."""
        return agent_access.read_provider_access(self._settings.read(), self._keys, self._dsh)

    def disconnect(self, agent_id: str = DSH_ID) -> list[str]:
        """Disconnect `agent_id`, and return a warning if its entry may remain."""
        with self._change_connection(agent_id) as integration:
            return integration.disconnect()

    def disconnect_all(self) -> list[str]:
        """Disconnect every agent, and return a warning for each entry that may remain."""
        # DSH is last, because its failure raises an error instead of returning a warning.
        return [
            warning
            for integration in (*self._mcp_integrations, self._dsh_integration)
            for warning in integration.disconnect_everywhere()
        ]

    def format_generic_entry(self) -> str:
        entry = build_standard_entry(load_launch_spec(self._settings))
        return JsonText().put(b"", ("mcpServers", ENTRY_NAME), entry).decode()

    def create_running_dsh(self, home: Path, profile: str) -> DshSession:
        connection = DshConnection(home, self._paths)
        return DshSession(
            self._paths, self._settings, self._dsh.reports, connection, profile, self._clock
        )

    def _require_valid_switches(self, agent_id: str, switches: SwitchChanges) -> None:
        if switches.get(Switch.EXCLUSIVE) and agent_id in AGENTS:
            agent_access.require_search_route(AGENTS[agent_id], self._read_overview())

    @contextmanager
    def _change_connection(self, agent_id: str) -> Iterator[AgentIntegration]:
        """Yield the integration of `agent_id`, then forget the failures of its earlier entry."""
        yield (integration := self.get_integration(agent_id))
        with suppress(SearchdeckError):
            if is_present(self._paths.ledger):
                self._ledger.observations.delete_for_caller(integration.caller_name)
