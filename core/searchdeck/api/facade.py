"""Opens the stores and passes each sub-API the ones that it uses."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from searchdeck.agents.dsh.locator import DshLocator
from searchdeck.agents.registry import AGENTS
from searchdeck.api.activity import ActivityApi
from searchdeck.api.agents import AgentsApi
from searchdeck.api.first_run import FirstRunApi
from searchdeck.api.settings import SettingsApi
from searchdeck.api.usage import UsageApi
from searchdeck.credentials import CredentialResolver
from searchdeck.desktop import launcher
from searchdeck.editing.editor import Editor
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import set_language
from searchdeck.ledger.query_text import QueryTextRepository
from searchdeck.limits.proxy_scope import resolve_provider_proxy
from searchdeck.providers.registry import build_settings_schema
from searchdeck.settings.credential_store import CredentialStore
from searchdeck.settings.file import SettingsFile
from searchdeck.status.overview import Overview, read_overview
from searchdeck.storage.database import Database
from searchdeck.storage.files import is_present
from searchdeck.storage.paths import Paths
from searchdeck.usage.repositories import Ledger

if TYPE_CHECKING:
    from searchdeck.api.backups import BackupsApi
    from searchdeck.api.calls import CallsApi
    from searchdeck.doctor.report import Diagnosis
    from searchdeck.importing.plan import ImportPlan


class CoreApi:
    """What every front end calls: `calls`, `settings`, `usage`, `activity`, `agents`, and more.

    Its methods, and the first use of `calls`, can block on a file, a lock or a keyring prompt, so
    a GUI runs them on another thread. The coroutines of `calls` do not block.
    """

    def __init__(
        self,
        paths: Paths | None = None,
        dsh_home: Path | None = None,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self.paths = paths or Paths.resolve_for_current_user()
        self.now = clock
        self._settings_file = SettingsFile(self.paths, build_settings_schema())
        self._credential_store = CredentialStore(self.paths)
        database = Database(self.paths)
        self._dsh = DshLocator(self.paths, database, dsh_home)
        self._ledger = Ledger(database, clock, partial(resolve_provider_proxy, self._dsh))
        self._keys = CredentialResolver(self._credential_store, self._dsh)
        self._editor = Editor(
            self.paths, self._settings_file, self._credential_store, self._ledger.cooldowns
        )
        self._texts = QueryTextRepository(self._ledger.database, self._settings_file)
        self.settings = SettingsApi(
            self._editor, self._dsh, lambda: self._texts.apply_retention_setting(clock())
        )
        self.activity = ActivityApi(self._ledger.activity, self._texts, self._settings_file, clock)
        self.usage = UsageApi(self._ledger, clock)
        self.agents = AgentsApi(
            self.paths,
            self._settings_file,
            self._dsh,
            self._keys,
            self._ledger,
            self.get_overview,
            clock,
        )
        self.first_run = FirstRunApi(self.settings, self.agents, lambda: self.calls)

    @cached_property
    def calls(self) -> CallsApi:
        from searchdeck.api.calls import CallsApi

        return CallsApi(self._editor, self._ledger, self._dsh, self._keys, self.now)

    @cached_property
    def backups(self) -> BackupsApi:
        from searchdeck.api.backups import BackupsApi

        return BackupsApi(self._editor, self._keys, self.agents)

    def close(self) -> None:
        self._ledger.database.close()

    def get_overview(self) -> Overview:
        """Return the current `Overview`. Raise if the settings are damaged."""
        erase_error = self.activity.erase_expired()
        overview = read_overview(
            self.settings.read(), self._ledger, self._dsh, self._keys, self.now()
        )
        connections = self.agents.list_connections(overview.dsh)
        overview = replace(
            overview,
            other_agents=tuple(
                agent.name for agent in connections if agent.is_connected and agent.id in AGENTS
            ),
            broken_agents=tuple(agent for agent in connections if agent.is_broken_connection),
        )
        return (
            replace(overview, problems=(*overview.problems, str(erase_error)))
            if erase_error
            else overview
        )

    def apply_language(self) -> None:
        """Translate all subsequent text into the configured language."""
        language = "system"
        with suppress(SearchdeckError):
            language = self.settings.get_effective().desktop.language
        set_language(language)

    def clear_deleted_settings(self) -> None:
        """Drop the last good settings if their file and the recovery record are both deleted.

        The worker must not call it: there, default settings would mean DSH's billed search.
        """
        if not any(map(is_present, (self.paths.settings, self.paths.recovery_record))):
            self._settings_file.clear_last_good()

    def get_watched_paths(self) -> list[Path]:
        """Return the paths that change when another process changes the overview.

        A save replaces its file.
        """
        paths = [self.paths.config, self.paths.settings, self._ledger.database.change_marker]
        with suppress(SearchdeckError):
            dsh = self._dsh.get_connection(self.settings.read())
            paths += [dsh.home, dsh.directory, dsh.patch_file]
        paths += self.agents.list_watched_files()
        return [next(filter(is_present, (path, *path.parents))) for path in paths]

    def plan_import(self) -> ImportPlan:
        from searchdeck.importing.plan import plan_import

        home, schema = self._dsh.get_home(self.settings.read()), self.settings.schema
        return plan_import(home, self.get_overview, schema, self._keys, self._ledger.requests)

    def run_checks(self) -> Diagnosis:
        from searchdeck.doctor.runner import run_checks

        agents = [self.agents.get_status(id) for id in AGENTS]
        return run_checks(
            self.get_overview, self.settings.schema, self._credential_store, self._dsh, agents
        )

    def apply_repairs(self, diagnosis: Diagnosis) -> list[Path]:
        """Apply the repairs in `diagnosis`, and return the backup paths."""
        from searchdeck.doctor.runner import apply_repairs

        backups = apply_repairs(self.paths, diagnosis, self.now())
        for agent_id in diagnosis.agents_to_reconnect:
            self.agents.reconnect(agent_id)
        return backups

    def remove_everything(self, *, delete_data: bool) -> list[str]:
        """Remove the agent and launcher entries, and with `delete_data` the keys and history.

        Return a warning for each item that may remain.
        """
        from searchdeck.editing.removal import delete_keys_and_history

        warnings = self.agents.disconnect_all()
        launcher.MENU.remove()
        launcher.LOGIN.remove()
        if delete_data:
            warnings += delete_keys_and_history(
                self._settings_file, self._credential_store, self._ledger.database, self.paths
            )
        return warnings
