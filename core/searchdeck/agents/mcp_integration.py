"""Implements `AgentIntegration` for the agents that load Searchdeck's MCP server."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, override

from msgspec.structs import replace

from searchdeck.agents.base import Agent
from searchdeck.agents.connection import AgentConnection, ConnectRequest
from searchdeck.agents.entry_environment import build_entry_command, build_entry_environment
from searchdeck.agents.entry_faults import iter_entry_faults, iter_switch_faults
from searchdeck.agents.integration import (
    NO_SWITCH_CHANGES,
    AgentChange,
    AgentIntegration,
    SwitchChanges,
)
from searchdeck.agents.launch import load_launch_spec
from searchdeck.agents.setting_edits import Switch
from searchdeck.agents.status import AgentState, AgentStatus, describe_connect_change
from searchdeck.agents.stored_entry import Ownership
from searchdeck.errors import SearchdeckError, append_command_hint
from searchdeck.i18n import _, join_sentences
from searchdeck.results import Kind
from searchdeck.settings.file import SettingsFile
from searchdeck.settings.sections import DEFAULT_PROVIDER
from searchdeck.storage.installation import reject_translocated_app
from searchdeck.storage.paths import Paths

if TYPE_CHECKING:
    from searchdeck.agents.probe import ProbeResult


class McpIntegration(AgentIntegration):
    """Connects `agent` with an MCP server entry in its configuration file."""

    has_default_provider = False
    keeps_tools_until_restart = True

    def __init__(self, agent: Agent, paths: Paths, settings: SettingsFile) -> None:
        self.id = agent.id
        self.name = agent.name
        self.caller_name = agent.client_name
        self._agent = agent
        self._paths = paths
        self._settings = settings
        self._connection = AgentConnection(agent, paths)

    def list_watched_files(self) -> list[Path]:
        """Return the files in which another program can break an existing connection."""
        return self._connection.list_read_files() if self.was_connected() else []

    @override
    def was_connected(self) -> bool:
        return self._connection.was_connected()

    @override
    def get_status(self) -> AgentStatus:
        status = self._read_status()
        if status.is_broken_connection:
            # A connection also looks broken while another process connects or disconnects it.
            with suppress(SearchdeckError), self._connection.hold_lock():
                status = self._read_status()
        return status

    @override
    def preview_change(self, switches: SwitchChanges = NO_SWITCH_CHANGES) -> AgentChange:
        self._connection.require_connectable()
        request = self._build_request(switches)
        notes = []
        if self._agent.runs_tools_without_approval or Switch.APPROVE in request.switches:
            note = _(
                "{agent} runs these tools without confirmation. Your caps and budgets still apply."
            )
            notes.append(note.format(agent=self.name))
        if self._agent.advice:
            notes.append(_(self._agent.advice))
        stored_entry = self._connection.read_entry()
        if stored_entry is not None and stored_entry.ownership is Ownership.CUSTOM:
            entry = _("Your custom entry already starts Searchdeck, so it was not changed.")
        else:
            entry = self._connection.format_entry(request.launch)
        return AgentChange(
            file=self._connection.get_config_file(),
            entry=entry,
            notes=tuple(notes),
            edits=tuple(item.edit for item in self._connection.preview_overrides(request)),
        )

    @override
    def connect(self, switches: SwitchChanges = NO_SWITCH_CHANGES) -> None:
        reject_translocated_app()
        self._connection.connect(self._build_request(switches))

    @override
    def reconnect(self) -> None:
        reject_translocated_app()
        self._connection.connect(self._build_request(NO_SWITCH_CHANGES)._replace(unblocks=True))

    @override
    def probe_entry(self) -> ProbeResult:
        from searchdeck.agents.probe import probe_mcp_server

        self._connection.require_connectable()
        if (entry := self._connection.read_entry()) is None:
            raise self.build_missing_entry_error()
        return probe_mcp_server(
            build_entry_command(self._agent, entry),
            build_entry_environment(self._agent, entry),
            Path.home() / str(entry.fields.get("cwd", "")),
        )

    @override
    def disconnect(self) -> list[str]:
        self._connection.disconnect()
        return []

    @override
    def disconnect_everywhere(self) -> list[str]:
        try:
            self._connection.disconnect(everywhere=True)
        except SearchdeckError as error:
            warning = _("{agent} may still have Searchdeck's entry. {reason}")
            return [warning.format(agent=self.name, reason=error)]
        return []

    @override
    def format_connect_message(self) -> str:
        status = self.get_status()
        if status.state is AgentState.BROKEN:
            message = _("The entry was written, but {agent} will not load it: {reason}")
        elif status.state is AgentState.WAITING:
            message = _("Connected. Start or restart {agent} to load Searchdeck.")
        else:
            message = _("{agent} is connected.")
        lines = [message.format(agent=self.name, reason=status.detail)]
        if status.needs_reconnect:
            lines.append(
                append_command_hint(_("The doctor can fix this."), "searchdeck doctor --fix")
            )
        return "\n".join(lines)

    @override
    def format_disconnect_message(self) -> str:
        message = _("Disconnected. If {agent} is running, it keeps the tools until you restart it.")
        return message.format(agent=self.name)

    @override
    def format_start_hint(self) -> str:
        return _("Start or restart {agent} to load Searchdeck.").format(agent=self.name)

    def _build_request(self, changes: SwitchChanges) -> ConnectRequest:
        stored = self._connection.get_switches()
        if changes.get(Switch.EXCLUSIVE) and (blocks := self._connection.list_blocks()):
            raise SearchdeckError(
                blocks[0].reason, _("Unblock Searchdeck before you turn off the built-in search.")
            )
        return ConnectRequest(
            launch=load_launch_spec(self._settings),
            switches=frozenset(
                switch for switch in Switch if changes.get(switch, switch in stored)
            ),
            offers_fetch=self._offers_fetch(),
        )

    def _offers_fetch(self) -> bool:
        with suppress(SearchdeckError):
            route = self._settings.read_or_last_good().get_route(Kind.FETCH)
            return set(route) != {DEFAULT_PROVIDER}
        return False

    def _read_status(self) -> AgentStatus:
        connection = self._connection
        was_connected = connection.was_connected()
        broken = AgentStatus(
            id=self.id,
            name=self.name,
            state=AgentState.BROKEN,
            has_entry=was_connected,
            switches=connection.get_switches(),
        )
        try:
            if not connection.is_installed():
                return AgentStatus(id=self.id, name=self.name, state=AgentState.NOT_FOUND)
            connection.require_connectable()
            entry, file = connection.read_entry(), connection.get_config_file()
        except SearchdeckError as error:
            return replace(broken, detail=str(error))
        if entry is None and was_connected:
            detail = _("Searchdeck's entry was removed from {file}.").format(file=file.name)
            return replace(broken, detail=detail, needs_reconnect=True)
        if entry is None:
            return replace(broken, state=AgentState.FOUND, detail=describe_connect_change(file))
        faults = [
            *iter_entry_faults(connection, entry, self._paths),
            *iter_switch_faults(connection, offers_fetch=self._offers_fetch()),
        ]
        if faults:
            return replace(
                broken,
                detail=join_sentences(dict.fromkeys(fault.reason for fault in faults)),
                has_entry=True,
                needs_reconnect=any(fault.is_repairable for fault in faults),
                is_disabled=not was_connected and any(fault.is_block for fault in faults),
            )
        if connection.liveness.is_running():
            state, detail = AgentState.RUNNING, ""
        elif connection.liveness.has_started():
            state, detail = AgentState.CONNECTED, ""
        else:
            state, detail = AgentState.WAITING, _("Start or restart it to load Searchdeck")
        return replace(broken, state=state, detail=detail, has_entry=True)
