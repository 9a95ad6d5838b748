"""What Disconnect needs to restore a file's bytes. A full copy would contain the file's keys."""

import hashlib
from bisect import bisect_left
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec
from msgspec import Struct

from searchdeck.agents.setting_edits import SettingEdit, Switch
from searchdeck.storage.files import delete_with_temp_files, read_if_present, write_atomically


class ReversePatch(Struct, frozen=True):
    """The bytes that an edit removed from a file, without the unchanged bytes between them."""

    digest: str
    """The SHA-256 of the edited file."""
    splices: tuple[tuple[int, int, bytes], ...]
    """Each range of the edited file, with the bytes that it replaced."""

    @classmethod
    def from_contents(cls, original: bytes, edited: bytes) -> Self:
        from difflib import SequenceMatcher

        start, old, new = _trim_common_bytes(original, edited)
        opcodes = SequenceMatcher(None, new, old, autojunk=False).get_opcodes()
        splices = [
            (start + new_start, start + new_end, old[old_start:old_end])
            for operation, new_start, new_end, old_start, old_end in opcodes
            if operation != "equal"
        ]
        return cls(hashlib.sha256(edited).hexdigest(), tuple(splices))

    def restore(self, content: bytes) -> bytes | None:
        """Return the original bytes, or None if `content` is no longer the edited file."""
        if hashlib.sha256(content).hexdigest() != self.digest:
            return None
        for start, end, replaced in reversed(self.splices):
            content = content[:start] + replaced + content[end:]
        return content


class Override(Struct, frozen=True):
    """An applied `edit`, with what is needed to revert it."""

    edit: SettingEdit
    switch: Switch | None
    """None for an edit with which Reconnect unblocked the entry."""
    previous: str | bool | None
    existing_depth: int
    """How many leading keys of the edit's key path existed before."""
    had_file: bool
    had_directory: bool
    patch: ReversePatch


class UndoRecord(Struct, frozen=True, omit_defaults=True):
    """Marks an agent as connected, and holds what Disconnect needs to restore its files.

    `blanks` is spliced in at `start:end` of the config file after the entry is removed.
    """

    agent_id: str
    had_file: bool
    had_section: bool
    digest: str
    """The SHA-256 of the file after the entry is removed."""
    start: int
    end: int
    blanks: bytes
    switches: frozenset[Switch] = frozenset()
    overrides: tuple[Override, ...] = ()
    """In the order in which they were applied."""

    @classmethod
    def create_marker(cls, agent_id: str) -> Self:
        """Return a record that marks `agent_id` as connected, and restores no bytes."""
        return cls(agent_id, had_file=True, had_section=True, digest="", start=0, end=0, blanks=b"")

    @classmethod
    def from_contents(
        cls, agent_id: str, original: bytes | None, remainder: bytes, *, had_section: bool
    ) -> UndoRecord:
        start, old, new = _trim_common_bytes(original or b"", remainder)
        return cls(
            agent_id=agent_id,
            had_file=original is not None,
            had_section=had_section,
            digest=hashlib.sha256(remainder).hexdigest(),
            start=start,
            end=start + len(new),
            blanks=old,
        )

    def restore(self, remainder: bytes) -> bytes | None:
        """Return the original content, or None if there was no file.

        `remainder` is the file without the entry. It is returned unchanged if the file was edited
        since Connect.
        """
        if hashlib.sha256(remainder).hexdigest() != self.digest:
            return remainder
        return (
            remainder[: self.start] + self.blanks + remainder[self.end :] if self.had_file else None
        )


def _trim_common_bytes(old: bytes, new: bytes) -> tuple[int, bytes, bytes]:
    """Return the length of the common prefix, then `old` and `new` without it and their suffix."""
    start = _get_common_prefix_length(old, new)
    tail = _get_common_prefix_length(old[start:][::-1], new[start:][::-1])
    return start, old[start : len(old) - tail], new[start : len(new) - tail]


def _get_common_prefix_length(one: bytes, other: bytes) -> int:
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])


def _decode_path(_type: type, value: str) -> Path:
    return Path(value)


class UndoRecordStore:
    """The undo records in `agents.json`, by config file. Writers hold the agents' lock."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read_all(self) -> dict[Path, UndoRecord]:
        # If the records are damaged, the entry is still removed; only whitespace or an empty
        # section may remain.
        with suppress(ValueError):
            content = read_if_present(self._path) or b"{}"
            stored = msgspec.json.decode(content, type=dict[str, UndoRecord], dec_hook=_decode_path)
            return {Path(name): record for name, record in stored.items()}
        return {}

    def read_for_agent(self, agent_id: str) -> dict[Path, UndoRecord]:
        records = self.read_all().items()
        return {file: record for file, record in records if record.agent_id == agent_id}

    def save_for_agent(self, agent_id: str, records: dict[Path, UndoRecord]) -> None:
        """Replace all records of `agent_id` with `records`."""
        stored = self.read_all()
        others = {file: record for file, record in stored.items() if record.agent_id != agent_id}
        if others | records != stored:
            self._write(others | records)

    def _write(self, records: dict[Path, UndoRecord]) -> None:
        if records:
            by_name = {str(file): record for file, record in records.items()}
            write_atomically(self._path, msgspec.json.encode(by_name, enc_hook=str))
        else:
            delete_with_temp_files(self._path)
