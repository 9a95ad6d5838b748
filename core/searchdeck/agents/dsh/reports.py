"""What workers report about their DSH, and which workers are running."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from searchdeck.agents.dsh.bridge_directory import BridgeDirectory
from searchdeck.agents.dsh.layout import list_profile_directories
from searchdeck.agents.liveness import LivenessLock
from searchdeck.errors import SearchdeckError
from searchdeck.providers.dsh_environment import ModelCatalog
from searchdeck.providers.services.glm.options import BASE_URL_VARIABLE
from searchdeck.results import Kind
from searchdeck.settings.key import KeyMetadata
from searchdeck.storage.database import Database
from searchdeck.storage.paths import Paths

STOCK_DEFAULTS: dict[Kind, str | None] = {Kind.SEARCH: "deepseek-official", Kind.FETCH: "http"}
"""The oldest supported DSH's provider ids, used until a worker reports the actual ones."""
PIN_VARIABLES = ("DSH_WEB_SEARCH_PROVIDER", "DSH_WEB_FETCH_PROVIDER")
WATCHED_VARIABLES = (*PIN_VARIABLES, BASE_URL_VARIABLE)


class DshReport(Struct, frozen=True):
    """What a worker observed inside one DSH profile. The field names are a stored format."""

    profile: str
    defaults: dict[Kind, str | None]
    """DSH's own provider ids. None means that it had no pin."""
    environment_keys: dict[str, tuple[KeyMetadata, ...]] = {}
    """The keys found in DSH's variables, by the variable's name."""
    variables: dict[str, str] = {}
    """Fingerprints of the watched variables that are set."""
    catalogue: ModelCatalog | None = None
    proxy: str | None = None
    """The system proxy's URL in DSH's environment. Empty means no proxy."""
    deepseek_hosts: tuple[str, ...] = ()
    """The hosts with which DSH's variables replace DeepSeek's."""
    stock: dict[Kind, str | None] | None = None
    """The provider ids that this DSH comes with."""


def fingerprint_variable(variable: str) -> str | None:
    value = os.environ.get(variable.lower()) or os.environ.get(variable)
    # Twelve bits reveal nothing useful about a password in the value.
    return f"{zlib.crc32(os.fsencode(value)) & 0xFFF:03x}" if value else None


class DshReportRepository:
    """The reports and liveness locks through which workers describe their DSH to others."""

    def __init__(self, database: Database, paths: Paths) -> None:
        self._database = database
        self._paths = paths

    def list_reports(self, home: Path) -> list[DshReport]:
        """Return each profile's latest report, newest first. Reports outlive their workers."""
        with self._database.open_reader() as connection:
            query = "SELECT report FROM hosts WHERE dsh_home = ? ORDER BY seen_at DESC"
            rows = connection.execute(query, (str(home),)).fetchall()
        return [msgspec.json.decode(report, type=DshReport) for (report,) in rows]

    def get_report(self, home: Path, profile: str) -> DshReport | None:
        with suppress(SearchdeckError):
            return next(
                (report for report in self.list_reports(home) if report.profile == profile), None
            )
        return None

    def get_defaults(self, home: Path, profile: str) -> dict[Kind, str | None]:
        report = self.get_report(home, profile)
        return report.defaults if report else self.get_stock_providers(home)

    def get_stock_providers(self, home: Path) -> dict[Kind, str | None]:
        with suppress(SearchdeckError):
            return next(
                (report.stock for report in self.list_reports(home) if report.stock), STOCK_DEFAULTS
            )
        return STOCK_DEFAULTS

    def store(self, home: Path, report: DshReport, now: datetime) -> None:
        row = (str(home), report.profile, now.timestamp(), msgspec.json.encode(report).decode())
        with self._database.begin_transaction() as connection:
            connection.execute("REPLACE INTO hosts VALUES (?, ?, ?, ?)", row)

    def list_live_profiles(self, home: Path) -> set[str]:
        """Return the profiles of `home` that have a running worker."""
        # A ledger that was replaced has no reports, so the profile directories are probed too.
        profiles = {report.profile for report in self.list_reports(home)}
        profiles.update(directory.name for directory in list_profile_directories(home))
        # Every status read probes these locks, so a probe does not wait.
        return {
            profile
            for profile in profiles
            for lock in LivenessLock.list_for_workers(self._paths, _build_lock_name(home, profile))
            if lock.is_running(timeout_seconds=0)
        }

    def list_profiles_started_since_connect(self, home: Path) -> set[str]:
        """Return the profiles of `home` whose worker has reported since the last Connect."""
        connected_at = 0.0
        # Every Connect writes this file, and an update of the bridge does not.
        with suppress(OSError):
            connected_at = BridgeDirectory(home).digest_file.stat().st_mtime
        with self._database.open_reader() as connection:
            query = "SELECT profile FROM hosts WHERE dsh_home = ? AND seen_at >= ?"
            return {row[0] for row in connection.execute(query, (str(home), connected_at))}

    @contextmanager
    def register_worker(self, home: Path, profile: str) -> Iterator[None]:
        """Mark this process as a running worker of `profile`, whose report must be stored."""
        name = _build_lock_name(home, profile)
        own_lock = LivenessLock.create_for_worker(self._paths, name)
        try:
            # The transaction keeps a starting worker from deleting a file that another has
            # created but not yet locked. Its commit makes the window refresh.
            with self._database.begin_transaction():
                for lock in LivenessLock.list_for_workers(self._paths, name):
                    lock.delete_if_idle(timeout_seconds=0)
                own_lock.acquire()
            yield
        finally:
            own_lock.release()
            own_lock.delete_if_idle()
            # Unlike `touch`, this creates no file after Remove everything.
            with suppress(OSError):
                os.utime(self._database.change_marker)


def _build_lock_name(home: Path, profile: str) -> str:
    return f"{home}\0{profile}"
