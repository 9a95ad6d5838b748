"""Exposes backup and restore. It is imported lazily."""

from collections.abc import Collection
from pathlib import Path

from searchdeck.agents.status import AgentState, AgentStatus
from searchdeck.api.agents import AgentsApi
from searchdeck.backup import file_format
from searchdeck.backup.contents import build_backup
from searchdeck.backup.plan import RestorePlan, plan_restore
from searchdeck.credentials import CredentialResolver
from searchdeck.editing.editor import Editor
from searchdeck.i18n import _
from searchdeck.settings.proxy import get_password_owner


class BackupsApi:
    """Writes backup files, and restores them in two steps: `plan_restore`, then `restore`."""

    def __init__(self, editor: Editor, resolver: CredentialResolver, agents: AgentsApi) -> None:
        self._editor = editor
        self._resolver = resolver
        self._agents = agents

    def create(self, path: Path, passphrase: str | None = None) -> str:
        """Write a backup to `path`, with the keys if `passphrase` is given. Return a summary."""
        backup = build_backup(
            self._editor.settings.read(),
            self._editor.credential_store,
            with_keys=passphrase is not None,
        )
        file_format.write_backup(path, backup, passphrase)
        if passphrase is None:
            return _("Saved settings to {path}, without keys.").format(path=path)
        summary = _(
            "Saved settings and keys ({count}) to {path}, encrypted. Keys from environment"
            " variables or DSH are not included."
        )
        return summary.format(count=sum(map(len, backup.keys.values())), path=path)

    def needs_passphrase(self, path: Path) -> bool:
        return file_format.is_encrypted(path)

    def plan_restore(self, path: Path, passphrase: str | None = None) -> RestorePlan:
        """Return what restoring `path` would change. Nothing is written."""
        backup, settings = file_format.read_backup(path, passphrase), self._editor.settings
        return plan_restore(
            path, backup, settings.read_for_saving(), settings.schema, self._resolver
        )

    def restore(self, plan: RestorePlan, allowed_ids: Collection[str] = ()) -> list[str]:
        """Apply all of `plan` or none of it, and return warnings.

        A conflicting base URL is restored only for the providers in `allowed_ids`.
        """
        plan = plan.resolve_conflicts(allowed_ids)
        obsolete_owners = map(get_password_owner, plan.list_obsolete_passwords())
        return self._editor.restore_settings(
            plan.current, plan.get_edits(), dict.fromkeys(obsolete_owners, ()) | plan.keys
        )

    def list_connectable_agents(self) -> list[AgentStatus]:
        """Return the agents that are installed on this computer and not connected."""
        return [
            status for status in self._agents.list_statuses() if status.state is AgentState.FOUND
        ]
