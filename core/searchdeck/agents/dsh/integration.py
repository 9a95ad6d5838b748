"""Implements `AgentIntegration` for DSH."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, override

from searchdeck.agents.dsh.connection import DshConnection
from searchdeck.agents.dsh.home import find_home
from searchdeck.agents.dsh.locator import DshLocator
from searchdeck.agents.dsh.status import DshState, DshStatus
from searchdeck.agents.integration import (
    NO_SWITCH_CHANGES,
    AgentChange,
    AgentIntegration,
    SwitchChanges,
)
from searchdeck.agents.registry import DSH_ID, DSH_NAME
from searchdeck.agents.status import AgentState, AgentStatus, get_dsh_agent_status
from searchdeck.errors import InvalidInput, SearchdeckError
from searchdeck.i18n import _
from searchdeck.results import DSH, Kind
from searchdeck.settings.file import SettingsFile
from searchdeck.storage.paths import Paths

if TYPE_CHECKING:
    from searchdeck.agents.probe import ProbeResult


class DshIntegration(AgentIntegration):
    """Connects the DSH home that the settings select, by installing the bridge."""

    id = DSH_ID
    name = DSH_NAME
    caller_name = DSH.name
    has_default_provider = True
    keeps_tools_until_restart = False

    def __init__(
        self,
        paths: Paths,
        settings: SettingsFile,
        locator: DshLocator,
        read_dsh_status: Callable[[], DshStatus],
    ) -> None:
        self._paths = paths
        self._settings = settings
        self._locator = locator
        self._read_dsh_status = read_dsh_status

    @override
    def was_connected(self) -> bool:
        with suppress(SearchdeckError):
            return self._get_connection().was_connected()
        return False

    @override
    def get_status(self) -> AgentStatus:
        try:
            return self.build_status(self._read_dsh_status())
        except SearchdeckError as error:
            return AgentStatus(
                id=self.id, name=self.name, state=AgentState.BROKEN, detail=str(error)
            )

    def build_status(self, dsh_status: DshStatus) -> AgentStatus:
        """Return the status for `dsh_status`, which the caller has already read."""
        connection = self._get_connection()
        has_entry = dsh_status.state not in {DshState.NOT_FOUND, DshState.NOT_CONNECTED}
        if dsh_status.state is DshState.BROKEN:
            has_entry = dsh_status.needs_reconnect or connection.was_connected()
        return get_dsh_agent_status(dsh_status, connection.patch_file, has_entry=has_entry)

    @override
    def preview_change(self, switches: SwitchChanges = NO_SWITCH_CHANGES) -> AgentChange:
        from searchdeck.agents.dsh.patch import BRIDGE_ROW

        _reject_switches(switches)
        return AgentChange(file=self._get_connection().patch_file, entry=f"- {BRIDGE_ROW}")

    @override
    def connect(self, switches: SwitchChanges = NO_SWITCH_CHANGES) -> None:
        _reject_switches(switches)
        self._get_connection().connect()

    @override
    def probe_entry(self) -> ProbeResult:
        from searchdeck.agents.probe import ProbeResult, require_ready_worker

        connection = self._get_connection()
        if (command := connection.read_worker_command()) is None:
            raise self.build_missing_entry_error()
        require_ready_worker(command, os.environ, connection.home)
        # The worker has no tool list: it serves DSH's own two tools.
        return ProbeResult(tools=tuple(f"web_{kind}" for kind in Kind))

    @override
    def disconnect(self) -> list[str]:
        """Remove the bridge. Return a warning if damaged settings make DSH's home uncertain."""
        warnings = []
        try:
            connection = self._get_connection()
        except SearchdeckError:
            home = find_home(self._settings.recover_record().dsh_home)
            connection = DshConnection(home, self._paths)
            warning = _(
                "The settings could not be fully read, so {path} was used as the DeepSeek Harness"
                " directory. If that is wrong, set DSH_HOME and disconnect again."
            )
            warnings.append(warning.format(path=home))
        reports = self._locator.reports
        connection.disconnect(lambda profile: reports.get_defaults(connection.home, profile))
        return warnings

    @override
    def format_connect_message(self) -> str:
        dsh_status = self._read_dsh_status()
        return f"{dsh_status.headline}\n{dsh_status.detail}"

    @override
    def format_disconnect_message(self) -> str:
        return _("Disconnected. DeepSeek Harness uses its own search and fetch.")

    @override
    def format_start_hint(self) -> str:
        return _("Start or restart DeepSeek Harness, then run a search.")

    def _get_connection(self) -> DshConnection:
        return self._locator.get_connection(self._settings.read())


def _reject_switches(switches: SwitchChanges) -> None:
    if switches:
        raise InvalidInput(
            _("DeepSeek Harness does not support --exclusive or --approve."),
            _("Searchdeck already serves its built-in web_search and web_fetch."),
        )
