"""A write-ahead list of the key store items that a save creates or stops referencing."""

from collections.abc import Set
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from searchdeck.errors import SearchdeckError
from searchdeck.settings.sections import Store
from searchdeck.storage.files import delete_with_temp_files, read_if_present, write_atomically


class StoreItem(NamedTuple):
    """The location of one credential: its store, and its item name there."""

    store: Store
    name: str


class KeyJournal:
    """Lists the items that a killed save may have orphaned. Writers hold the settings lock."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> set[StoreItem]:
        """Return the listed items. An absent or unreadable journal lists none."""
        with suppress(SearchdeckError, ValueError):
            return msgspec.json.decode(read_if_present(self._path) or b"[]", type=set[StoreItem])
        return set()

    def add(self, items: Set[StoreItem]) -> None:
        """List `items` in addition to those already listed."""
        self.write(self.read() | items)

    def write(self, items: Set[StoreItem]) -> None:
        """List exactly `items`. The file is deleted if there are none."""
        if items:
            write_atomically(self._path, msgspec.json.encode(sorted(items)))
        else:
            delete_with_temp_files(self._path)
