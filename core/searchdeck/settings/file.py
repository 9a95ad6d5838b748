"""Reads and edits settings.toml, keeping the user's comments and other processes' edits."""

import codecs
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from searchdeck.errors import InvalidInput, SearchdeckError
from searchdeck.i18n import _
from searchdeck.settings.credential_backends import KeyFile
from searchdeck.settings.recovery import (
    RecoveryFile,
    RecoveryRecord,
    decode_leniently,
    salvage_record,
)
from searchdeck.settings.schema import Schema
from searchdeck.settings.sections import DEFAULT_PROVIDER, Settings
from searchdeck.storage.files import (
    ParsedFile,
    hold_file_lock,
    read_if_present,
    replace_if_unchanged,
    require_writable,
    retry_on_conflict,
)
from searchdeck.storage.paths import Paths

FORMAT = 1
_NEW_FILE = f"format = {FORMAT}\n".encode()


class SettingsLost(SearchdeckError):
    """The settings file is blank or missing.

    Falling back to the defaults would cause a billed search.
    """


class SettingsFile:
    """Reads settings.toml with a cache, and edits it under a lock."""

    def __init__(self, paths: Paths, schema: Schema) -> None:
        self.schema = schema
        self._path = paths.settings
        self._lock_file = paths.locks / "settings.lock"
        self._recovery_file = RecoveryFile(paths.recovery_record)
        self._key_file = KeyFile(paths.key_file)
        self._parsed = ParsedFile(self._path, self._load)
        self._defaults = schema.parse_document({})
        self._last_good: Settings | None = None

    def read(self) -> Settings:
        settings = self._parsed.read()
        if settings is not self._defaults or self._last_good is None:
            self._last_good = settings
        return settings

    def read_or_last_good(self) -> Settings:
        """Return the settings, or the last valid ones, so that a half-edited or missing file does
        not fail a running task.
        """
        try:
            settings = self.read()
        except SearchdeckError:
            if self._last_good is None or self._has_stale_default_route(self._last_good):
                raise
            return self._last_good
        # The recovery record can be deleted together with the settings file.
        return self._last_good or settings

    def read_for_saving(self) -> Settings:
        """Return the settings, or the defaults if they are lost, because a save recreates
        the file.
        """
        try:
            return self.read()
        except SettingsLost:
            return self._defaults

    def recover_record(self) -> RecoveryRecord:
        """Return the data that uninstalling needs, as far as it can be recovered from a file in any
        state.
        """
        record = self._recovery_file.read() or RecoveryRecord()
        with suppress(SearchdeckError):
            return record.merge_settings(self.read())
        content = b""
        in_key_file: set[str] = set()
        with suppress(SearchdeckError):
            content = read_if_present(self._path) or b""
        with suppress(SearchdeckError):
            in_key_file = set(self._key_file.list_items())
        salvaged = salvage_record(content)
        return replace(
            record,
            dsh_home=salvaged.dsh_home or record.dsh_home,
            keyring_items=record.keyring_items | (salvaged.keyring_items - in_key_file),
        )

    def clear_last_good(self) -> None:
        self._last_good = None

    def hold_lock(self) -> AbstractContextManager[None]:
        """Return the lock that excludes other writers of the settings and the key file."""
        return hold_file_lock(self._lock_file)

    @contextmanager
    def edit(self) -> Iterator[dict[str, object]]:
        """Lock the file and yield a dict of changes by dotted name, which are written on exit."""
        with self.hold_lock():
            require_writable(self._path)
            changes: dict[str, object] = {}
            yield changes
            if changes:
                retry_on_conflict(lambda: self._write(changes))

    def recreate_lost_settings(self) -> None:
        """Write a new settings file, unless the lost one has been restored in the meantime."""
        with self.hold_lock():
            if self.read_for_saving() is self._defaults:
                retry_on_conflict(lambda: self._write({}))

    def _write(self, changes: Mapping[str, object]) -> None:
        original = read_if_present(self._path)
        content = original or b""
        if is_recreated := _has_no_settings(content):
            content = _NEW_FILE + decode_leniently(content).lstrip().encode()
        edited = _match_file_style(self._apply_changes(content, changes), original or b"")
        settings = self._parse(edited)
        replace_if_unchanged(self._path, original, edited)
        self._recovery_file.update(settings, is_recreated=is_recreated)

    def _apply_changes(self, content: bytes, changes: Mapping[str, object]) -> bytes:
        import tomlkit

        self._decode(content)
        document = tomlkit.parse(content.decode("utf-8-sig"))
        for name, value in changes.items():
            *sections, option = name.split(".")
            table: Any = document
            for section in sections:
                if section not in table:
                    table[section] = {}
                table = table[section]
                if not isinstance(table, Mapping):
                    raise self._build_invalid_file_error(
                        _("{name} must be a table.").format(name=section)
                    )
            if value is None:
                table.pop(option, None)
            else:
                # A JSON round trip converts structs and tuples to types that TOML supports.
                table[option] = msgspec.json.decode(msgspec.json.encode(value))
        return tomlkit.dumps(document).encode()

    def _load(self, content: bytes | None) -> Settings:
        if content and not _has_no_settings(content):
            settings = self._parse(content)
            self._recovery_file.update(settings)
            return settings
        if loss := self._describe_loss(content):
            raise SettingsLost(
                loss.format(path=self._path),
                _("Restore the file, or reset the settings."),
                command="searchdeck use ID",
            )
        return self._defaults

    def _describe_loss(self, content: bytes | None) -> str | None:
        if content is not None:
            is_blank = not decode_leniently(content).strip()
            if is_blank or self._has_existed():
                return _("{path} contains no settings.")
            return None
        if any(path.is_symlink() and not path.exists() for path in (self._path, self._path.parent)):
            return _("{path} is behind a broken symbolic link.")
        return _("{path} is missing.") if self._has_existed() else None

    def _has_existed(self) -> bool:
        if self._recovery_file.read():
            return True
        # Version 0.1.0 wrote no recovery record, but it never saved a key without settings.
        with suppress(SearchdeckError):
            return bool(self._key_file.list_items())
        return False

    def _has_stale_default_route(self, last_good: Settings) -> bool:
        """Return whether `last_good` routes to Default, which bills, although another process has
        since recorded a different route.
        """
        record = self._recovery_file.read()
        has_changed = record is not None and record.search != last_good.use.search
        return has_changed and DEFAULT_PROVIDER in last_good.use.search

    def _parse(self, content: bytes) -> Settings:
        try:
            return self.schema.parse_document(self._decode(content))
        except InvalidInput as error:
            names = getattr(error, "__notes__", ())
            line = _find_setting_line(names[0], content) if names else None
            problem_with_line = _("Line {line}: {problem}").format(line=line, problem=error.problem)
            raise self._build_invalid_file_error(
                problem_with_line if line else error.problem
            ) from None

    def _decode(self, content: bytes) -> dict[str, Any]:
        try:
            document = tomllib.loads(content.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise self._build_invalid_file_error(_("The file is not valid UTF-8.")) from None
        except tomllib.TOMLDecodeError as error:
            last_line = f"(at line {len(content.splitlines())})"
            reason = str(error).replace("(at end of document)", last_line)
            raise self._build_invalid_file_error(f"{reason}.") from None
        stored_format = str(document.pop("format", FORMAT))
        if not stored_format.isdecimal():
            raise self._build_invalid_file_error(_("format must be an integer."))
        if int(stored_format) > FORMAT:
            raise SearchdeckError(
                _("{path} was written by a newer version of Searchdeck.").format(path=self._path),
                _("Upgrade Searchdeck. The file was not changed."),
            )
        return document

    def _build_invalid_file_error(self, reason: str) -> SearchdeckError:
        return SearchdeckError(
            _("{path} is invalid. {reason}").format(path=self._path, reason=reason),
            _("Fix the file. To reset the settings, move or rename it and pick a provider again."),
        )


def _match_file_style(edited: bytes, original: bytes) -> bytes:
    """Return `edited` with the byte order mark and the CRLF line endings of `original`."""
    if original.partition(b"\n")[0].endswith(b"\r"):
        edited = re.sub(rb"\r?\n", b"\r\n", edited)
    return codecs.BOM_UTF8 + edited if original.startswith(codecs.BOM_UTF8) else edited


def _has_no_settings(content: bytes) -> bool:
    lines = [line.strip() for line in decode_leniently(content).split("\n")]
    return all(not line or line.startswith("#") for line in lines)


def _find_setting_line(name: str, content: bytes) -> int | None:
    table = ""
    for line_number, line in enumerate(content.decode("utf-8-sig").split("\n"), start=1):
        statement = re.sub(r"[\s\"']|#.*", "", line)
        if statement.startswith("["):
            table = f"{statement.strip('[]')}."
        elif "=" in statement:
            assigned = table + statement.partition("=")[0]
            # An inline table sets every name below it.
            if name == assigned or name.startswith(f"{assigned}."):
                return line_number
    return None
