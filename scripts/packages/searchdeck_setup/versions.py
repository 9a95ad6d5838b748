"""Switches an installation to a new version's directory, and removes unused versions."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from searchdeck.storage.files import write_atomically

_UNINSTALLER = "uninstall.exe"
_REPLACED_SUFFIX = ".replaced"


class DirectoryConflictError(Exception):
    """Installing would overwrite a file that setup did not write."""


class Installation:
    """An installation directory and the manifest of the files that setup wrote there."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._manifest_path = directory / "installed.txt"

    def read_manifest(self) -> set[Path]:
        names = (
            self._manifest_path.read_text("ascii").splitlines()
            if self._manifest_path.exists()
            else []
        )
        return {self.directory / name for name in names}

    def switch_to(self, version: Path) -> None:
        launcher_files = self._get_launcher_files(version)
        owned_paths = {*launcher_files, self.directory / _UNINSTALLER}
        if any(path.exists() for path in owned_paths - self.read_manifest()):
            raise DirectoryConflictError
        changed = [
            path
            for path in launcher_files
            if not path.exists() or path.read_bytes() != launcher_files[path]
        ]
        token = os.urandom(4).hex()
        backup_paths = {
            path: path.with_name(f"{path.name}.{token}{_REPLACED_SUFFIX}") for path in changed
        }
        new = {
            *owned_paths,
            *backup_paths.values(),
            self.directory / "bin",
            version,
            *version.rglob("*"),
        }
        self._write_manifest(self.read_manifest() | new)
        # New files come first: python.exe cannot start without its Python version's DLL and ._pth.
        for path in sorted(changed, key=Path.exists):
            # A running program can be renamed, but not replaced.
            if path.suffix != "._pth" and path.exists():
                path.rename(backup_paths[path])
            write_atomically(path, launcher_files[path])

    def remove_old_versions(self, current: Path) -> None:
        """Delete each version other than `current` that no process is running.

        Top-level files that only those versions need, such as another Python version's DLL and
        `._pth` file, are deleted too.
        """
        written = self.read_manifest()
        versions = {path.parent for path in written if path.name == "DLLs"}
        active_versions = {current, *filter(_is_running, versions)}
        required_paths = {self.directory / _UNINSTALLER, self.directory / "bin"} | {
            self.directory / path.relative_to(version)
            for version in active_versions
            for path in (*_list_programs(version), *version.glob("*._pth"))
        }
        for path in sorted(written - required_paths, reverse=True):
            if active_versions.isdisjoint((path, *path.parents)):
                with suppress(OSError):
                    path.rmdir() if path.is_dir() else path.unlink()
        self._write_manifest(path for path in written if path.exists())

    def _get_launcher_files(self, version: Path) -> dict[Path, bytes]:
        """Return the top-level files for `version`.

        The `._pth` file is last, because writing it switches the version.
        """
        launcher_files = {
            self.directory / path.relative_to(version): path.read_bytes()
            for path in _list_programs(version)
        }
        (search_path,) = version.glob("*._pth")
        lines = (f"{version.name}\\{line}\n" for line in search_path.read_text().splitlines())
        return launcher_files | {self.directory / search_path.name: "".join(lines).encode()}

    def _write_manifest(self, paths: Iterable[Path]) -> None:
        # The uninstaller needs each directory listed after its contents.
        names = (f"{path.relative_to(self.directory)}\r\n" for path in sorted(paths, reverse=True))
        write_atomically(self._manifest_path, "".join(names).encode("ascii"))


def _list_programs(version: Path) -> list[Path]:
    return [*version.glob("*.dll"), *version.glob("*.exe"), *version.glob("bin/*")]


def _is_running(version: Path) -> bool:
    """An extension module that some process has loaded cannot be opened for writing."""
    try:
        for module in version.glob("DLLs/*.pyd"):
            module.open("r+b").close()
    except OSError:
        return True
    return False
