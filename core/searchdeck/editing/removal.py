"""Deletes Searchdeck's files by name, because its directories may be shared."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from searchdeck.desktop.ipc import close_window, is_window_process
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.providers.registry import PROVIDERS
from searchdeck.settings.credential_store import CredentialStore
from searchdeck.settings.file import SettingsFile
from searchdeck.storage.database import Database
from searchdeck.storage.files import delete_if_empty, delete_with_temp_files, is_in_use
from searchdeck.storage.paths import Paths

_LOCK_FILE_PATTERN = re.compile(
    r"(agents|dsh|mcp-[0-9a-f]{8}|keyring|session|settings|usage|window"
    r"|worker-\d+-[0-9a-f]{8}(-replaceable)?)\.lock"
)


def delete_keys_and_history(
    settings: SettingsFile, credential_store: CredentialStore, database: Database, paths: Paths
) -> list[str]:
    """Delete all keys and data files. Return a warning for each key that may remain."""
    database.close()
    # Windows cannot delete an open file, and a running GUI would recreate its files.
    if not close_window(paths) or any(map(is_in_use, _list_owned_files(paths, database))):
        raise SearchdeckError(
            _("Searchdeck's files are still in use, so no key or history was deleted."),
            _("Quit Searchdeck and the connected agents, then try again."),
        )
    warnings = _delete_keyring_items(settings, credential_store)
    for path in _list_owned_files(paths, database):
        delete_with_temp_files(path)
    settings.clear_last_good()
    for directory in (paths.locks, paths.data, paths.config):
        delete_if_empty(directory)
    warning = _("{path} was not deleted and may contain keys.")
    return warnings + [
        warning.format(path=path) for path in sorted(paths.data.glob(f"*{paths.key_file.name}?*"))
    ]


def _delete_keyring_items(settings: SettingsFile, credential_store: CredentialStore) -> list[str]:
    warnings, record = [], settings.recover_record()
    try:
        settings.read()
    except SearchdeckError:
        warnings.append(
            _(
                "The settings could not be fully read. Check the system keyring for remaining"
                " keys under “searchdeck”."
            )
        )
    return warnings + credential_store.delete_keyring_items(
        record.keyring_items | record.abandoned_items
    )


def _list_owned_files(paths: Paths, database: Database) -> list[Path]:
    locks = []
    with suppress(OSError):
        locks = [path for path in paths.locks.iterdir() if _LOCK_FILE_PATTERN.fullmatch(path.name)]
    if sys.platform == "win32" and is_window_process(paths):
        # This process has the lock file open, and deletes it on exit.
        locks.remove(paths.window_lock)
    return [
        # Also delete a symlink's target, so that no key remains.
        Path(os.path.realpath(paths.key_file)),
        paths.key_file,
        paths.key_journal,
        paths.settings,
        paths.recovery_record,
        *(Path(f"{paths.ledger}{suffix}") for suffix in ("", "-wal", "-shm", "-journal")),
        database.loss_marker,
        database.change_marker,
        paths.worker_log,
        Path(f"{paths.worker_log}.1"),
        paths.window_state,
        paths.window_log,
        Path(f"{paths.window_log}.1"),
        paths.agent_undo_records,
        paths.session_id,
        *map(paths.get_sign_in_marker, PROVIDERS),
        *locks,
    ]
