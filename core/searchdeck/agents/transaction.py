"""Stages edits to an agent's files in memory, so that a rejected edit changes none of them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from searchdeck.agents.formats.document import ConfigSyntaxError, Document, KeyPath, Syntax
from searchdeck.agents.formats.toml_text import TomlText
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.storage.files import (
    delete_if_empty,
    is_directory,
    read_if_present,
    replace_if_unchanged,
    require_writable,
)

# Claude Code keeps the history of every project in its config file.
MAX_CONFIG_BYTES = 64 * 1024 * 1024


@contextmanager
def parse_config(
    file: Path, content: bytes | None, syntax: Syntax, section: str
) -> Iterator[Document]:
    """Yield `content` as a document, and translate syntax errors into errors that name `file`.

    `syntax` is the agent's. A file with the suffix `.toml` is always TOML.
    """
    try:
        yield Document(content or b"", TomlText() if file.suffix == ".toml" else syntax, section)
    except ConfigSyntaxError as reason:
        raise SearchdeckError(
            _("{path} cannot be edited: {reason}.").format(path=file, reason=reason),
            _("Fix the file, then try again. It was not changed."),
        ) from None


class ConfigTransaction:
    """The pending content of one agent's files. None stands for an absent file."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._originals: dict[Path, bytes | None] = {}
        self._contents: dict[Path, bytes | None] = {}
        self._obsolete_directories: set[Path] = set()

    def read_content(self, file: Path) -> bytes | None:
        if file not in self._contents:
            self._originals[file] = self._contents[file] = read_if_present(file, MAX_CONFIG_BYTES)
        return self._contents[file]

    def contains_text(self, file: Path, text: str) -> bool:
        """Return whether `file` contains `text`, in UTF-8 or UTF-16. The file is not parsed."""
        return text.encode() in (self.read_content(file) or b"").replace(b"\0", b"")

    @contextmanager
    def open_document(self, file: Path, section: str) -> Iterator[Document]:
        with parse_config(file, self.read_content(file), self._syntax, section) as document:
            yield document

    def read_value(self, file: Path, key_path: KeyPath) -> Any:
        with self.open_document(file, key_path[0]) as document:
            return document.get(key_path)

    def stage_content(self, file: Path, content: bytes | None) -> None:
        self.read_content(file)
        self._contents[file] = content

    def has_directory(self, directory: Path) -> bool:
        return directory not in self._obsolete_directories and is_directory(directory)

    def stage_directory_removal(self, directory: Path) -> None:
        """Delete `directory` at the commit, if it is empty then."""
        self._obsolete_directories.add(directory)

    def list_changed_files(self) -> list[Path]:
        return [file for file, old in self._originals.items() if self._contents[file] != old]

    def commit(self) -> None:
        """Write the changed files. If one fails, restore those that were already written."""
        changed_files = self.list_changed_files()
        for file in changed_files:
            require_writable(file)
        for index, file in enumerate(changed_files):
            try:
                replace_if_unchanged(file, self._originals[file], self._contents[file])
            except SearchdeckError:
                for written in changed_files[:index]:
                    with suppress(SearchdeckError):
                        replace_if_unchanged(
                            written, self._contents[written], self._originals[written]
                        )
                raise
        for directory in self._obsolete_directories:
            delete_if_empty(directory)
