"""Locates the DSH home that the settings select."""

from functools import cache
from pathlib import Path

from searchdeck.agents.dsh.connection import DshConnection
from searchdeck.agents.dsh.home import DshHome, find_home
from searchdeck.agents.dsh.relays import is_sent_to_relay
from searchdeck.agents.dsh.reports import DshReport, DshReportRepository
from searchdeck.errors import SearchdeckError
from searchdeck.providers.options import CallOptions
from searchdeck.settings.sections import Settings
from searchdeck.storage.database import Database
from searchdeck.storage.paths import Paths


class DshLocator:
    """Returns the selected DSH home, its connection and its workers' reports."""

    def __init__(self, paths: Paths, database: Database, fixed_home: Path | None) -> None:
        """A worker passes `fixed_home`: it serves the DSH that started it, whatever the
        settings.
        """
        self.reports = DshReportRepository(database, paths)

        @cache
        def find(configured_home: str) -> tuple[DshHome, DshConnection]:
            directory = fixed_home or find_home(configured_home)
            return DshHome(directory), DshConnection(directory, paths)

        self._find = find
        self._has_dsh_environment = fixed_home is not None

    def get_home(self, settings: Settings) -> DshHome:
        return self._find(settings.dsh.home)[0]

    def get_connection(self, settings: Settings) -> DshConnection:
        return self._find(settings.dsh.home)[1]

    def is_relay_key(self, settings: Settings, options: CallOptions, variable: str) -> bool:
        """Return whether the key in `variable` belongs to a relay. An error gives True."""
        try:
            report = None if self._has_dsh_environment else self.get_latest_report(settings)
            reported_hosts = report.deepseek_hosts if report else ()
            return is_sent_to_relay(variable, options, self.get_home(settings), reported_hosts)
        except SearchdeckError:
            return True

    def get_latest_report(self, settings: Settings) -> DshReport | None:
        reports = self.reports.list_reports(self.get_home(settings).path)
        return next(
            (report for report in reports if settings.dsh.is_profile_enabled(report.profile)), None
        )
