"""Installs and removes the menu entry and start at login through the current platform's module."""

import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Protocol

from searchdeck.desktop.entry import EntryFiles
from searchdeck.storage.files import delete_with_temp_files, translate_file_errors, write_atomically
from searchdeck.storage.installation import reject_translocated_app

_MODULES = {"win32": "windows", "darwin": "macos"}


class _Platform(Protocol):
    def get_menu_files(self) -> EntryFiles: ...
    def get_login_files(self) -> EntryFiles: ...
    def find_packaged_menu_entry(self) -> Path | None: ...


def _load_platform() -> _Platform:
    return import_module(f"searchdeck.desktop.{_MODULES.get(sys.platform, 'freedesktop')}")


class LauncherEntry:
    """A menu entry or login item that can be installed and removed."""

    def __init__(
        self, files: Callable[[], EntryFiles], packaged: Callable[[], Path | None]
    ) -> None:
        self._get_files = files
        self._find_packaged = packaged

    def is_packaged(self) -> bool:
        """Return whether the package provides the entry, so that only uninstalling removes it."""
        return self._find_packaged() is not None

    def is_installed(self) -> bool:
        return self.is_packaged() or any(path.exists() for path in list(self._get_files())[:1])

    def install(self) -> Path:
        reject_translocated_app()
        if packaged := self._find_packaged():
            return packaged
        files = self._get_files()
        for path, (content, mode) in reversed(files.items()):
            with translate_file_errors(path):
                write_atomically(path, content(), mode)
        return next(iter(files))

    def remove(self) -> None:
        for path in self._get_files():
            delete_with_temp_files(path)
            # Only the directories of a macOS bundle belong to Searchdeck.
            for directory in (
                parent for parent in path.parents if "Searchdeck.app" in parent.parts
            ):
                with suppress(OSError):
                    directory.rmdir()


MENU = LauncherEntry(
    lambda: _load_platform().get_menu_files(), lambda: _load_platform().find_packaged_menu_entry()
)
LOGIN = LauncherEntry(lambda: _load_platform().get_login_files(), lambda: None)
