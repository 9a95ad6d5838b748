"""Adds Searchdeck's entry and overrides to an agent's configuration, and removes them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from searchdeck.agents.base import ENTRY_NAME, Agent, LaunchSpec
from searchdeck.agents.formats.document import Document, KeyPath, get_nested
from searchdeck.agents.liveness import LivenessLock
from searchdeck.agents.overrides import apply_edit, revert_override
from searchdeck.agents.setting_edits import Block, SettingEdit, SettingsView, Switch
from searchdeck.agents.stored_entry import DISABLING_FIELDS, Ownership, StoredEntry, find_entries
from searchdeck.agents.transaction import MAX_CONFIG_BYTES, ConfigTransaction, parse_config
from searchdeck.agents.undo_records import Override, UndoRecord, UndoRecordStore
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck.storage.files import (
    ParsedFile,
    delete_temp_files,
    hold_file_lock,
    retry_on_conflict,
    translate_file_errors,
)
from searchdeck.storage.installation import DIRECTORY_VARIABLES
from searchdeck.storage.paths import Paths


class ConnectRequest(NamedTuple):
    """The configuration that Connect establishes."""

    launch: LaunchSpec
    switches: frozenset[Switch]
    offers_fetch: bool
    """Whether the server offers `web_fetch`, so that the built-in fetch can be turned off."""
    unblocks: bool = False
    """Whether to override the agent's settings that block the entry."""


class AgentConnection:
    """Reads and edits one MCP agent's configuration."""

    def __init__(self, agent: Agent, paths: Paths) -> None:
        self.agent = agent
        self.liveness = LivenessLock(paths, agent.client_name)
        self._undo_records = UndoRecordStore(paths.agent_undo_records)
        self._lock_file = paths.agents_lock
        self._sections: dict[tuple[Path, str], ParsedFile[Any]] = {}

    def hold_lock(self) -> AbstractContextManager[None]:
        """Return a context manager that excludes Connect and Disconnect in every process."""
        return hold_file_lock(self._lock_file)

    def is_installed(self) -> bool:
        with translate_file_errors(directory := self.agent.get_directory()):
            return directory.is_dir() or any(
                file.exists() for file in self.agent.list_config_files()
            )

    def read_records(self) -> dict[Path, UndoRecord]:
        """Return the undo records of the files that the agent reads in this environment."""
        with suppress(SearchdeckError):
            records = self._undo_records.read_for_agent(self.agent.id)
            files = self.agent.list_config_files()
            return {file: records[file] for file in files if file in records}
        return {}

    def was_connected(self) -> bool:
        """Return whether Connect ran with no Disconnect since. The agent's file is not read."""
        return bool(self.read_records())

    def get_switches(self) -> frozenset[Switch]:
        records = self.read_records().values()
        return frozenset(switch for record in records for switch in record.switches)

    def list_overrides(self) -> list[Override]:
        return [item for record in self.read_records().values() for item in record.overrides]

    def create_view(self) -> SettingsView:
        return SettingsView(self.agent.get_active_files()[0], self._read_value)

    def list_blocks(self) -> list[Block]:
        return _list_blocks(self.agent, self.create_view())

    def list_read_files(self) -> list[Path]:
        """Return every file that the status has depended on so far."""
        files = [*self.agent.get_active_files(), *(file for file, _section in list(self._sections))]
        return list(dict.fromkeys(files))

    def read_entry(self) -> StoredEntry | None:
        """Return the entry named `searchdeck` that the agent uses, whoever wrote it."""
        files = self.agent.get_active_files()
        entries = [entry for file in files for entry in self._read_entries(file)]
        return next(iter(entries), None)

    def get_config_file(self) -> Path:
        """Return the file that contains the entry, or to which Connect will add it."""
        if entry := self.read_entry():
            return entry.file
        return self.agent.get_active_files()[0]

    def format_entry(self, launch: LaunchSpec) -> str:
        """Return the entry's text alone: the surrounding lines may contain other servers' keys."""
        key_path = entry.key_path if (entry := self.read_entry()) else self.agent.key_path
        return self.agent.syntax.put(b"", key_path, self.agent.build_entry(launch)).decode().strip()

    def require_connectable(self) -> None:
        if not self.is_installed():
            message = _("{agent} was not found in {path}.")
            raise SearchdeckError(
                message.format(agent=self.agent.name, path=self.agent.get_directory()),
                _("Start the agent once, then try again."),
            )
        if (entry := self.read_entry()) and not entry.is_ours:
            raise SearchdeckError(
                _("{path} already has a different server named “searchdeck”.").format(
                    path=entry.file
                ),
                _("Rename or remove it, then try again. The file was not changed."),
            )

    def preview_overrides(self, request: ConnectRequest) -> tuple[Override, ...]:
        """Return the overrides that would be in effect after `request`. Nothing is written."""
        transaction = ConfigTransaction(self.agent.syntax)
        return self._stage_connection(transaction, self.get_config_file(), request).overrides

    def connect(self, request: ConnectRequest) -> None:
        """Add or renew the entry and the overrides of `request`. A custom entry is not edited."""
        self.require_connectable()
        entry = self.read_entry()
        if entry and entry.ownership is Ownership.CUSTOM and entry.is_turned_off:
            raise SearchdeckError(
                _("Your custom entry in {path} is disabled.").format(path=entry.file),
                _("Enable or remove it in that file, then try again."),
            )
        with self.hold_lock():
            retry_on_conflict(lambda: self._write_connection(self.get_config_file(), request))

    def disconnect(self, *, everywhere: bool = False) -> None:
        """Remove every managed entry, then raise `SearchdeckError` if a custom entry remains.

        `everywhere` includes the directories that other variables once pointed Connect at.
        """
        custom_files = []
        with self.hold_lock():
            records = self._undo_records.read_for_agent(self.agent.id)
            files = [*self.agent.list_config_files(), *(records if everywhere else ())]
            for file in dict.fromkeys(files):
                delete_temp_files(file)
                if retry_on_conflict(partial(self._remove_connection, file, records.get(file))):
                    custom_files.append(file)
                records.pop(file, None)
                self._undo_records.save_for_agent(self.agent.id, records)
        if custom_files:
            raise SearchdeckError(
                _(
                    "{path} has a custom entry for Searchdeck, which Disconnect does not delete."
                ).format(path=custom_files[0]),
                _("Remove “searchdeck” from that file manually."),
            )
        self.liveness.delete_if_idle()

    def _write_connection(self, file: Path, request: ConnectRequest) -> None:
        save_records = partial(self._undo_records.save_for_agent, self.agent.id)
        old_records = self._undo_records.read_for_agent(self.agent.id)
        new_records = old_records | {
            other_file: replace(record, switches=frozenset(), overrides=())
            for other_file, record in self.read_records().items()
        }
        transaction = ConfigTransaction(self.agent.syntax)
        with self.agent.lock_config(file):
            record = self._stage_connection(transaction, file, request)
            # Until the files are written, Disconnect must be able to revert both sets of overrides.
            obsolete = [item for item in self.list_overrides() if item not in record.overrides]
            interim_record = replace(record, overrides=(*obsolete, *record.overrides))
            save_records(new_records | {file: interim_record})
            try:
                transaction.commit()
            except SearchdeckError:
                save_records(old_records)
                raise
        save_records(new_records | {file: record})
        if transaction.list_changed_files():
            self.liveness.delete_if_idle()

    def _stage_connection(
        self, transaction: ConfigTransaction, file: Path, request: ConnectRequest
    ) -> UndoRecord:
        """Stage the entry in `file` and the overrides of `request`, and return their undo record.

        Earlier overrides are reverted first, so that each record describes the user's own bytes.
        """
        view = SettingsView(self.agent.get_active_files()[0], transaction.read_value)
        old_overrides = self.list_overrides()
        repairs = [
            item.edit for item in old_overrides if not item.switch and view.is_applied(item.edit)
        ]
        for override in reversed(old_overrides):
            revert_override(transaction, override)
        record = self._stage_entry(transaction, file, request.launch)
        edits: list[tuple[SettingEdit, Switch | None]] = [
            (block.repair, None)
            for block in _list_blocks(self.agent, view)
            if block.repair and (request.unblocks or block.repair in repairs)
        ]
        for edit, switch in self._iter_switch_edits(view, request):
            # Both switches can depend on the same edit.
            if all(edit != planned_edit for planned_edit, _switch in edits):
                edits.append((edit, switch))
        overrides = [apply_edit(transaction, edit, switch) for edit, switch in edits]
        return replace(record, switches=request.switches, overrides=tuple(filter(None, overrides)))

    def _iter_switch_edits(
        self, view: SettingsView, request: ConnectRequest
    ) -> Iterator[tuple[SettingEdit, Switch]]:
        if Switch.EXCLUSIVE in request.switches:
            for kind in Kind if request.offers_fetch else [Kind.SEARCH]:
                for edit in self.agent.list_exclusive_edits(view, kind):
                    yield edit, Switch.EXCLUSIVE
        if Switch.APPROVE in request.switches:
            entry = self.read_entry()
            is_custom = entry is not None and entry.ownership is Ownership.CUSTOM
            for edit in self.agent.list_approval_edits(view):
                is_in_entry = edit.key_path[:-1] == self.agent.key_path
                if is_custom and is_in_entry and not view.is_applied(edit):
                    raise SearchdeckError(
                        _("Searchdeck does not edit your custom entry in {path}.").format(
                            path=edit.file
                        ),
                        _("To approve the tools, add this manually: {setting}").format(
                            setting=edit.format_text()
                        ),
                    )
                yield edit, Switch.APPROVE

    def _stage_entry(
        self, transaction: ConfigTransaction, file: Path, launch: LaunchSpec
    ) -> UndoRecord:
        original = transaction.read_content(file)
        with transaction.open_document(file, self.agent.section) as document:
            stored = next(iter(self._find_entries(file, document)), None)
            key_path = stored.key_path if stored else self.agent.key_path
            if stored is None or stored.ownership is Ownership.MANAGED:
                edited = self._merge_entry(document, key_path, self.agent.build_entry(launch))
                transaction.stage_content(file, edited.content)
            if stored:
                return self.read_records().get(file) or UndoRecord.create_marker(self.agent.id)
            had_section = document.get((self.agent.section,)) is not None
            remainder = self._without_entries(edited, [key_path], keep_section=had_section)
        return UndoRecord.from_contents(self.agent.id, original, remainder, had_section=had_section)

    def _remove_connection(self, file: Path, record: UndoRecord | None) -> bool:
        """Revert `record` and remove the managed entries from `file`.

        Return whether a custom entry remains.
        """
        transaction, entries = ConfigTransaction(self.agent.syntax), []
        for override in reversed(record.overrides if record else ()):
            revert_override(transaction, override)
        # A damaged file that does not contain the entry's name must not make Disconnect fail.
        if transaction.contains_text(file, ENTRY_NAME):
            with transaction.open_document(file, self.agent.section) as document:
                entries = self._find_entries(file, document)
                if key_paths := [
                    entry.key_path for entry in entries if entry.ownership is Ownership.MANAGED
                ]:
                    keep_section = not record or record.had_section
                    rest = self._without_entries(document, key_paths, keep_section=keep_section)
                    transaction.stage_content(file, record.restore(rest) if record else rest)
        is_changed = file in transaction.list_changed_files()
        with self.agent.lock_config(file) if is_changed else nullcontext():
            transaction.commit()
        return any(entry.ownership is Ownership.CUSTOM for entry in entries)

    def _merge_entry(
        self, document: Document, key_path: KeyPath, entry: dict[str, Any]
    ) -> Document:
        """Return `document` with `entry` merged in. Keys that the user added are preserved."""
        variables_key = self.agent.variables_key
        if document.get(key_path) is None:
            return document.set_value(key_path, entry)
        variables = entry.get(variables_key, {})
        for name in (name for name in DIRECTORY_VARIABLES if name not in variables):
            document = document.remove_value((*key_path, variables_key, name))
        for name, value in variables.items():
            document = document.set_value((*key_path, variables_key, name), value)
        for key, value in entry.items():
            stored = document.get((*key_path, key))
            if isinstance(stored, list) and key not in {"command", "args"}:
                value = stored + [item for item in value if item not in stored]
            if key != variables_key:
                document = document.set_value((*key_path, key), value)
        for key, flag in DISABLING_FIELDS.items():
            if document.get((*key_path, key)) is flag:
                document = document.remove_value((*key_path, key))
        return document

    def _without_entries(
        self, document: Document, key_paths: list[KeyPath], *, keep_section: bool
    ) -> bytes:
        for key_path in key_paths:
            document = document.remove_value(key_path)
        section = (self.agent.section,)
        if keep_section or document.get(section):
            return document.content
        return document.remove_value(section).content

    def _find_entries(self, file: Path, document: Document) -> list[StoredEntry]:
        return find_entries(self.agent, file, document.get)

    def _read_entries(self, file: Path) -> list[StoredEntry]:
        return find_entries(self.agent, file, partial(self._read_value, file))

    def _read_value(self, file: Path, key_path: KeyPath) -> Any:
        """Return the value at `key_path`. A section is parsed again only after `file` changes."""
        if (key := (file, key_path[0])) not in self._sections:
            parse = partial(self._parse_section, *key)
            self._sections[key] = ParsedFile(file, parse, MAX_CONFIG_BYTES)
        return get_nested(self._sections[key].read(), key_path[1:])

    def _parse_section(self, file: Path, section: str, content: bytes | None) -> Any:
        with parse_config(file, content, self.agent.syntax, section) as document:
            return document.get((section,))


def _list_blocks(agent: Agent, view: SettingsView) -> list[Block]:
    """Return the blocks of `agent`, up to the first file that cannot be parsed."""
    blocks = []
    with suppress(SearchdeckError):
        for block in agent.iter_blocks(view):
            blocks.append(block)
    return blocks
