"""Distinguishes Searchdeck's files in DSH_HOME/searchdeck from any others there."""

import hashlib
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from searchdeck.agents.dsh.home import PATCH_FILE_NAME
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.storage.files import (
    delete_if_empty,
    delete_with_temp_files,
    is_present,
    read_if_present,
)

WORKER_MODULE = "searchdeck.worker"
_MODULES_OF_0_1 = ("bridge", "host", "models", "offers", "pin", "registry", "routes", "worker")


class BridgeConfig(Struct, frozen=True):
    """The content of worker.json. The command is here so that a move never edits the patch file."""

    python: str
    arguments: tuple[str, ...]
    oldest_dsh: str
    modules: tuple[str, ...] = tuple(f"{name}.mjs" for name in _MODULES_OF_0_1)
    """The modules that Connect wrote. A file saved by 0.1.0 does not list them."""
    modules_digest: str | None = None
    """Distinguishes another version's modules from damaged ones."""

    @property
    def directories(self) -> tuple[str, ...] | None:
        """The worker's directory arguments, or None if the command does not start a worker."""
        if WORKER_MODULE not in self.arguments:
            return None
        return self.arguments[self.arguments.index(WORKER_MODULE) + 1 :]


class BridgeProblem(Struct, frozen=True):
    """The content of problem.json, which the bridge writes when it deactivates itself."""

    cause: str
    detail: str


class BridgeDirectory:
    """The `searchdeck` directory in a DSH home."""

    def __init__(self, home: Path) -> None:
        self.path = home / "searchdeck"
        self.config_file = self.path / "worker.json"
        self.problem_file = self.path / "problem.json"
        self.backup_file = self.path / f"{PATCH_FILE_NAME}.backup"
        self.digest_file = self.path / f"{PATCH_FILE_NAME}.sha256"
        self._state_files = (
            self.problem_file,
            self.backup_file,
            self.digest_file,
            self.config_file,
        )

    def read_config(self) -> BridgeConfig | None:
        return _read_json_struct(self.config_file, BridgeConfig)

    def read_problem(self) -> BridgeProblem | None:
        return _read_json_struct(self.problem_file, BridgeProblem)

    def is_intact(self, config: BridgeConfig) -> bool:
        """Return whether the modules that `config` lists, of any version, are present and
        unchanged.
        """
        contents = {path: read_if_present(path) for path in self._list_modules(config)}
        modules = {path: content for path, content in contents.items() if content}
        return modules == contents and config.modules_digest in {
            None,
            compute_modules_digest(modules),
        }

    def list_owned_files(
        self, modules: Mapping[Path, bytes], *, has_bridge_row: bool
    ) -> list[Path]:
        """Return the files that Connect wrote, with worker.json last.

        The list is empty unless the bridge row or worker.json shows that the home was connected.
        """
        if (config := self.read_config()) and config.directories is not None:
            return [*self._list_modules(config), *self._state_files]
        return [*modules, *self._state_files] if has_bridge_row else []

    def reject_foreign_files(self, modules: Mapping[Path, bytes], owned_files: list[Path]) -> None:
        for path in (*modules, *self._state_files):
            if path in owned_files or not os.path.lexists(path):
                continue
            # A DSH that is still running can report a problem after Disconnect.
            is_report = path == self.problem_file and self.read_problem()
            if not (is_report or (path in modules and read_if_present(path) == modules[path])):
                raise SearchdeckError(
                    _("{path} was not created by Searchdeck.").format(path=path),
                    _("Move or rename it, then connect again. It was not changed."),
                )

    def delete(self, owned_files: list[Path]) -> None:
        for path in owned_files:
            delete_with_temp_files(path)
        if owned_files:
            delete_if_empty(self.path)

    def _list_modules(self, config: BridgeConfig) -> list[Path]:
        return [self.path / name for name in config.modules if re.fullmatch(r"[\w.-]+\.mjs", name)]


def compute_modules_digest(modules: Mapping[Path, bytes]) -> str:
    return hashlib.sha256(b"\0".join(modules[path] for path in sorted(modules))).hexdigest()


def sort_by_imports(modules: Mapping[Path, bytes]) -> list[Path]:
    """Return `modules` with dependencies first, so that the bridge loads after any
    partial write.
    """
    from graphlib import TopologicalSorter

    imports = {
        path: [path.with_name(name) for name in re.findall(r"from '\./(.+?)'", content.decode())]
        for path, content in modules.items()
    }
    return list(TopologicalSorter(imports).static_order())


def _read_json_struct[T](path: Path, struct_type: type[T]) -> T | None:
    with suppress(ValueError):
        if is_present(path) and path.is_file():
            return msgspec.json.decode(read_if_present(path) or b"", type=struct_type)
    return None
