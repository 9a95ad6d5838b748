"""Keeps a copy of essential settings outside settings.toml, in case that file is lost or
corrupt.
"""

import codecs
import re
import tomllib
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from searchdeck.errors import SearchdeckError
from searchdeck.settings.sections import Settings
from searchdeck.storage.files import read_if_present, write_atomically

_ITEM = re.compile(r"""\bitem\s*=\s*["']([\w-]+)["']""")


class RecoveryRecord(Struct, frozen=True):
    """The settings that uninstalling and the guard against unintended billing require."""

    search: tuple[str, ...] = ()
    dsh_home: str = ""
    keyring_items: frozenset[str] = frozenset()
    abandoned_items: frozenset[str] = frozenset()
    """Keyring items of settings that were lost and recreated. Only uninstalling needs them."""

    def merge_settings(self, settings: Settings, *, is_recreated: bool = False) -> RecoveryRecord:
        keys = (key for pool in settings.saved_keys.values() for key in pool)
        abandoned = self.abandoned_items
        if is_recreated:
            abandoned |= self.keyring_items
        return RecoveryRecord(
            search=settings.use.search,
            dsh_home=settings.dsh.home,
            keyring_items=frozenset(key.item for key in keys if key.store == "keyring"),
            abandoned_items=abandoned,
        )


class RecoveryFile:
    """Stores the `RecoveryRecord`. Its existence shows that a settings file once existed."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> RecoveryRecord | None:
        try:
            content = read_if_present(self._path)
            return None if content is None else msgspec.json.decode(content, type=RecoveryRecord)
        except SearchdeckError, ValueError:
            return RecoveryRecord()

    def update(self, settings: Settings, *, is_recreated: bool = False) -> None:
        stored = self.read()
        updated = (stored or RecoveryRecord()).merge_settings(settings, is_recreated=is_recreated)
        if updated != stored:
            # The status report covers an unwritable data directory.
            with suppress(SearchdeckError):
                write_atomically(self._path, msgspec.json.encode(updated))


def decode_leniently(content: bytes) -> str:
    """Decode `content` as UTF-8 or UTF-16, replacing invalid bytes."""
    is_utf_16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_utf_16 else "utf-8-sig"
    return content.decode(encoding, errors="replace").replace("\0", "")


def salvage_record(content: bytes) -> RecoveryRecord:
    """Parse a corrupt settings file line by line. The returned items may be in either store."""
    text = decode_leniently(content)
    table = home = ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            table = line
        with suppress(tomllib.TOMLDecodeError, LookupError, TypeError):
            home = str(tomllib.loads(f"{table}\n{line}")["dsh"]["home"])
    return RecoveryRecord(dsh_home=home, keyring_items=frozenset(_ITEM.findall(text)))
