"""Detects that Searchdeck was upgraded while a worker was running."""

import logging
import sqlite3
import sys
import tomllib
from contextlib import closing, suppress
from pathlib import Path

import searchdeck
from searchdeck.agents.dsh.bridge_directory import BridgeDirectory
from searchdeck.errors import SearchdeckError
from searchdeck.settings.file import FORMAT as SETTINGS_FORMAT
from searchdeck.storage.files import read_if_present
from searchdeck.storage.migrations import FORMAT as LEDGER_FORMAT
from searchdeck.storage.migrations import read_format_version
from searchdeck.storage.paths import Paths

_log = logging.getLogger(__name__)

_START_TIMEOUT_SECONDS = 60


class UpgradeDetector:
    """Compares the code, command and stored formats with those at the worker's start.

    The constructor and every method can block.
    """

    def __init__(self, paths: Paths, dsh_home: Path) -> None:
        self._paths = paths
        self._directory = BridgeDirectory(dsh_home)
        self._code = _get_code_stamp()
        self._command = self._read_command()
        # A format that was already newer at start is no upgrade: the next worker would exit too.
        self._settings_format = max(_read_settings_format(paths.settings), SETTINGS_FORMAT)
        self._ledger_format = max(_read_ledger_format(paths.ledger), LEDGER_FORMAT)
        self._checked_ledger_stamp: list[tuple[int, int, int]] | None = None

    def is_upgraded(self) -> bool:
        if not (command := self._read_command()):
            return False
        return (
            _get_code_stamp() != self._code
            or command != self._command
            or _read_settings_format(self._paths.settings) > self._settings_format
            or self._is_ledger_newer()
        )

    def can_start(self) -> bool:
        """Return whether the new worker starts.

        During an upgrade it may not, and DSH would then use its own, billed search.
        """
        import subprocess

        if not (command := self._read_command()):
            return False
        try:
            # With empty input, a worker reports that it is ready and exits.
            subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_START_TIMEOUT_SECONDS,
                check=True,
            )
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            _log.warning("The upgraded worker failed to start, so this one continues: %s", error)
            return False
        return True

    def _is_ledger_newer(self) -> bool:
        """Return whether the ledger has a newer format.

        It is opened only after a write, because opening it can wake the tray's directory watcher.
        """
        stamp = _get_ledger_stamp(self._paths.ledger)
        if stamp == self._checked_ledger_stamp:
            return False
        stored_version = _read_ledger_format(self._paths.ledger)
        if 0 < stored_version <= self._ledger_format:
            self._checked_ledger_stamp = stamp
        return stored_version > self._ledger_format

    def _read_command(self) -> tuple[str, ...] | None:
        with suppress(SearchdeckError):
            if config := self._directory.read_config():
                return (config.python, *config.arguments)
        return None


def _get_code_stamp() -> list[tuple[int, int]] | None:
    # An upgrade rewrites the module that contains the version. The Windows installer leaves it in
    # place, and names the new version's directory in Python's ._pth file.
    with suppress(OSError):
        paths = [Path(searchdeck.__file__), *sorted(Path(sys.executable).parent.glob("*._pth"))]
        return [(status.st_ino, status.st_mtime_ns) for status in map(Path.stat, paths)]
    return None


def _read_settings_format(path: Path) -> int:
    with suppress(SearchdeckError, ValueError, RecursionError):
        document = tomllib.loads((read_if_present(path) or b"").decode("utf-8-sig"))
        return int(str(document.get("format")))
    return 0


def _get_ledger_stamp(path: Path) -> list[tuple[int, int, int]]:
    stamp = []
    for file in (path, path.with_name(f"{path.name}-wal")):
        with suppress(OSError):
            status = file.stat()
            stamp.append((status.st_ino, status.st_mtime_ns, status.st_size))
    return stamp


def _read_ledger_format(path: Path) -> int:
    """Return the format through a separate connection, which neither creates nor migrates."""
    uri = f"{path.absolute().as_uri()}?mode=rw"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, timeout=0, uri=True)) as ledger:
        return read_format_version(ledger)
    return 0
