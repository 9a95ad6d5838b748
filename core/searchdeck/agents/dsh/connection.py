"""Installs the bridge in a DSH home, and removes it."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum, auto
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

import searchdeck_resources
from searchdeck.agents.dsh.bridge_directory import (
    WORKER_MODULE,
    BridgeConfig,
    BridgeDirectory,
    BridgeProblem,
    compute_modules_digest,
    sort_by_imports,
)
from searchdeck.agents.dsh.home import PATCH_FILE_NAME
from searchdeck.agents.registry import DSH_ID
from searchdeck.agents.undo_records import UndoRecord, UndoRecordStore
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck.storage.files import (
    FileChangedError,
    ParsedFile,
    delete_temp_files,
    delete_with_temp_files,
    hold_file_lock,
    is_directory,
    is_present,
    read_if_present,
    replace_if_unchanged,
    require_writable,
    retry_on_conflict,
    write_atomically,
)
from searchdeck.storage.installation import (
    build_launch_command,
    is_own_python,
    reject_translocated_app,
)
from searchdeck.storage.paths import Paths

if TYPE_CHECKING:
    from searchdeck.agents.dsh.patch import Patch

OLDEST_DSH = "0.2.1-rc.2"


class ConnectionState(Enum):
    """Whether a DSH home is connected to this installation."""

    NO_DSH = auto()
    ABSENT = auto()
    REMOVED = auto()
    """The row was deleted without Disconnect."""
    DAMAGED = auto()
    """The row is disabled, or names another module."""
    OUTDATED = auto()
    """The row exists, but the bridge's files are damaged or belong to another installation."""
    CURRENT = auto()
    """Includes an earlier version's bridge, which the worker updates when it starts."""


class DshConnection:
    """Reads and edits one DSH home's patch file and bridge directory."""

    def __init__(self, home: Path, paths: Paths) -> None:
        self.home = home
        self._files = BridgeDirectory(home)
        self.directory = self._files.path
        self.patch_file = home / PATCH_FILE_NAME
        self._paths = paths
        # The worker receives these as arguments, because DSH's environment may differ from this
        # process's.
        self._worker_directories = (str(paths.config), str(paths.data), str(home))
        self._row_state = ParsedFile(self.patch_file, self._parse_row_state)
        self._undo_records = UndoRecordStore(paths.agent_undo_records)

    @property
    def is_enabled(self) -> bool:
        """False after Disconnect, which a running DSH may not have noticed."""
        return is_present(self._files.config_file)

    def get_state(self) -> ConnectionState:
        state = self._read_state()
        if state in {ConnectionState.REMOVED, ConnectionState.OUTDATED}:
            # Connect and Disconnect pass through these states while they hold the lock.
            with suppress(SearchdeckError), hold_file_lock(self._paths.dsh_lock):
                state = self._read_state()
        return state

    def was_connected(self) -> bool:
        """Return whether Connect ran with no Disconnect since. The patch file is not read."""
        with suppress(SearchdeckError):
            # Releases up to 0.2.0 left only worker.json as evidence.
            config = self._files.read_config()
            if config is not None and config.directories == self._worker_directories:
                return True
            return self.patch_file in self._undo_records.read_for_agent(DSH_ID)
        return False

    def _read_state(self) -> ConnectionState:
        if not is_directory(self.home):
            return ConnectionState.NO_DSH
        state = self._row_state.read()
        if state is ConnectionState.ABSENT and self.was_connected():
            return ConnectionState.REMOVED
        if state is ConnectionState.CURRENT and self.get_outdated_reason():
            return ConnectionState.OUTDATED
        return state

    def _has_bridge_row(self) -> bool:
        return self._row_state.read() is not ConnectionState.ABSENT

    def _save_records(self, records: dict[Path, UndoRecord]) -> None:
        with hold_file_lock(self._paths.agents_lock):
            self._undo_records.save_for_agent(DSH_ID, records)

    def read_worker_command(self) -> list[str] | None:
        """Return the command with which the bridge starts the worker, or None if there is none."""
        config = self._files.read_config()
        return [config.python, *config.arguments] if config else None

    def read_bridge_problem(self) -> BridgeProblem | None:
        return self._files.read_problem()

    def connect(self) -> None:
        reject_translocated_app()
        if not is_directory(self.home):
            raise SearchdeckError(
                _("DeepSeek Harness was not found in {path}.").format(path=self.home),
                _("Start it once, or choose its directory."),
                command="searchdeck config set dsh.home FOLDER",
            )
        with hold_file_lock(self._paths.dsh_lock):
            retry_on_conflict(self._add_our_row)
            self._save_records({self.patch_file: UndoRecord.create_marker(DSH_ID)})

    def _add_our_row(self) -> None:
        original = read_if_present(self.patch_file)
        with self._parse_patch(self.patch_file, original) as patch:
            edited = patch.repair_bridge_row().content
        if edited != original:
            require_writable(self.patch_file)
        # The bridge's files are written first: a running DSH loads them as soon as it sees the row.
        self._write_bridge_files()
        write_atomically(self._files.digest_file, _compute_digest(edited))
        delete_with_temp_files(self._files.problem_file)
        if edited == original:
            return
        needs_backup = not self._files.backup_file.exists()
        if needs_backup and original is not None:
            write_atomically(self._files.backup_file, original)
        try:
            replace_if_unchanged(self.patch_file, original, edited)
        except FileChangedError:
            if needs_backup:
                delete_with_temp_files(self._files.backup_file)
            raise

    def update_bridge(self) -> None:
        """Update the bridge's files to this version, if this installation connected the home."""
        if self._needs_update():
            with hold_file_lock(self._paths.dsh_lock):
                # Disconnect, or another installation's Connect, may have run before the lock was
                # acquired.
                if self._needs_update():
                    self._write_bridge_files()

    def disconnect(self, get_defaults: Callable[[str], Mapping[Kind, str | None]]) -> None:
        """Remove the bridge. `get_defaults` returns the providers that a profile used before."""
        with hold_file_lock(self._paths.dsh_lock):
            owned_files = self._list_owned_files()
            # Pins are removed first: a pin that outlives the bridge fails every search.
            for path in self.home.glob(f"profiles/*/{PATCH_FILE_NAME}"):
                retry_on_conflict(partial(self._remove_our_pins, path, get_defaults))
                delete_temp_files(path)
            if self._has_bridge_row():
                retry_on_conflict(partial(self._remove_bridge_row, get_defaults("")))
            delete_temp_files(self.patch_file)
            self._files.delete(owned_files)
            self._save_records({})

    def _remove_our_pins(
        self, path: Path, defaults_of: Callable[[str], Mapping[Kind, str | None]]
    ) -> None:
        if b"searchdeck" in (content := read_if_present(path) or b""):
            with self._parse_patch(path, content) as patch:
                unpinned = patch.restore_pins(defaults_of(path.parent.name)).content
            if unpinned != content:
                replace_if_unchanged(path, content, unpinned)

    def _needs_update(self) -> bool:
        stored = self._files.read_config()
        if (
            stored is None
            or stored.directories != self._worker_directories
            or not is_own_python(stored.python)
        ):
            return False
        is_current = (
            stored == self._build_config() and self._read_installed_modules() == self._bridge_files
        )
        return not is_current and self._has_bridge_row()

    def _write_bridge_files(self) -> None:
        owned_files = self._list_owned_files()
        self._files.reject_foreign_files(self._bridge_files, owned_files)
        config = self._build_config()
        obsolete_modules = [
            path for path in owned_files if path.suffix == ".mjs" and path not in self._bridge_files
        ]
        # worker.json is written first, because it lists the files that Searchdeck owns. It lists
        # obsolete modules until they are deleted, so that an interrupted update orphans none.
        all_modules = (*config.modules, *(path.name for path in obsolete_modules))
        self._write_config(msgspec.structs.replace(config, modules=all_modules))
        for path in sort_by_imports(self._bridge_files):
            write_atomically(path, self._bridge_files[path])
        for path in obsolete_modules:
            delete_with_temp_files(path)
        if obsolete_modules:
            self._write_config(config)

    def _write_config(self, config: BridgeConfig) -> None:
        write_atomically(self._files.config_file, msgspec.json.encode(config))

    def _read_installed_modules(self) -> dict[Path, bytes | None]:
        return {path: read_if_present(path) for path in self._bridge_files}

    def _list_owned_files(self) -> list[Path]:
        return self._files.list_owned_files(
            self._bridge_files, has_bridge_row=self._has_bridge_row()
        )

    def _remove_bridge_row(self, defaults: Mapping[Kind, str | None]) -> None:
        from searchdeck.agents.dsh.patch import Patch

        current, backup = read_if_present(self.patch_file), read_if_present(self._files.backup_file)
        with self._parse_patch(self.patch_file, current) as patch:
            # Only the backup shows whether a file with just the bridge row was absent, empty or
            # `[]`.
            untouched = Patch(backup or b"").add_bridge_row().content == current
            restored = backup if untouched else patch.remove_bridge_row().content
            if restored is not None:
                restored = Patch(restored).restore_pins(defaults).content
        replace_if_unchanged(self.patch_file, current, restored)

    def _parse_row_state(self, content: bytes | None) -> ConnectionState:
        """Return the state that the patch file's `content` gives, whatever the bridge's files."""
        if content is None:
            return ConnectionState.ABSENT
        # A file that is unchanged since Connect needs no YAML parser, which is slow to import.
        if self.directory.is_dir() and _compute_digest(content) == read_if_present(
            self._files.digest_file
        ):
            return ConnectionState.CURRENT
        with self._parse_patch(self.patch_file, content) as patch:
            if patch.loads_bridge:
                return ConnectionState.CURRENT
            return ConnectionState.DAMAGED if patch.has_bridge_row else ConnectionState.ABSENT

    @contextmanager
    def _parse_patch(self, path: Path, content: bytes | None) -> Iterator[Patch]:
        from searchdeck.agents.dsh.patch import Patch, PatchError

        try:
            yield Patch(content or b"")
        except PatchError as error:
            raise SearchdeckError(
                _("{path} cannot be edited: {reason}.").format(path=path, reason=error),
                _("Fix the file, then try again. It was not changed."),
            ) from None

    @cached_property
    def _bridge_files(self) -> dict[Path, bytes]:
        modules = searchdeck_resources.BRIDGE_DIRECTORY.glob("*.mjs")
        return {self.directory / module.name: module.read_bytes() for module in modules}

    def _build_config(self) -> BridgeConfig:
        # The bridge hides the console window itself.
        python, *arguments = build_launch_command(*self._worker_directories, module=WORKER_MODULE)
        return BridgeConfig(
            python=python,
            arguments=tuple(arguments),
            oldest_dsh=OLDEST_DSH,
            modules=tuple(sorted(path.name for path in self._bridge_files)),
            modules_digest=compute_modules_digest(self._bridge_files),
        )

    def get_outdated_reason(self) -> str | None:
        if (stored := self._files.read_config()) is None:
            return _("The bridge is missing.")
        if not Path(stored.python).exists():
            return _("The worker command no longer exists.")
        if stored.directories != self._worker_directories:
            return _("The bridge belongs to another Searchdeck installation or data directory.")
        installed = self._read_installed_modules()
        if installed == self._bridge_files:
            return None
        if not is_own_python(stored.python):
            return _("The bridge belongs to another Searchdeck installation or data directory.")
        if self._files.is_intact(stored):
            return None
        if None in installed.values():
            return _("The bridge is missing.")
        return _("The bridge is outdated.")


def _compute_digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
