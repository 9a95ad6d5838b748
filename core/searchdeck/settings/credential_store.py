"""Saves, loads and deletes keys in whichever store the settings name for each."""

import os
from collections.abc import Iterable, Set
from contextlib import suppress
from weakref import WeakKeyDictionary

from msgspec.structs import asdict

from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.settings.credential_backends import KeyFile, SystemKeyring
from searchdeck.settings.key import Key
from searchdeck.settings.key_journal import KeyJournal, StoreItem
from searchdeck.settings.recovery import RecoveryFile, salvage_record
from searchdeck.settings.sections import SavedKey, Store
from searchdeck.storage.files import read_if_present
from searchdeck.storage.paths import Paths


class KeyNotFoundError(SearchdeckError):
    """A saved key is no longer in its store."""

    def __init__(self) -> None:
        super().__init__(
            _("The saved key is missing from the credential store."), _("Save the key again.")
        )


class CredentialStore:
    """The key stores, behind a cache that notices when another process deletes a key."""

    def __init__(self, paths: Paths) -> None:
        self._settings_path = paths.settings
        self._recovery_file = RecoveryFile(paths.recovery_record)
        self._journal = KeyJournal(paths.key_journal)
        self._keyring = SystemKeyring(paths.locks / "keyring.lock")
        self._key_file = KeyFile(paths.key_file)
        self._stores: dict[Store, SystemKeyring | KeyFile] = {
            "keyring": self._keyring,
            "file": self._key_file,
        }
        self._loaded: dict[SavedKey, Key] = {}
        self._origins: WeakKeyDictionary[Key, SavedKey] = WeakKeyDictionary()
        self._not_found: set[SavedKey] = set()

    def select_store(self, preferred: Store) -> Store:
        return "keyring" if preferred == "keyring" and self._keyring.is_available() else "file"

    def load(self, saved: SavedKey, *, may_prompt: bool) -> Key:
        """Return the key that `saved` names, or raise `KeyNotFoundError`."""
        if self._is_deleted(saved):
            self._loaded.pop(saved, None)
            self._keyring.evict(saved.item)
        if (key := self._loaded.get(saved)) is None:
            secret = self._stores[saved.store].get(saved.item, may_prompt=may_prompt)
            if secret is None:
                self._not_found.add(saved)
                raise KeyNotFoundError
            self._not_found.discard(saved)
            key = self._loaded[saved] = Key(secret, saved_id=saved.id)
            self._origins[key] = saved
        return key

    def was_deleted(self, key: Key) -> bool:
        """Return whether `key` came from `load` and any process has deleted it since."""
        saved = self._origins.get(key)
        return saved is not None and self._is_deleted(saved)

    def is_missing(self, saved: SavedKey) -> bool:
        """Return whether `saved` is known to be absent, without opening the keyring."""
        return self._is_deleted(saved) if saved.store == "file" else saved in self._not_found

    def save(self, owner: str, key: Key, store: Store) -> SavedKey:
        """Store `key` as a new item, because the old key must work until the settings reference
        this one.
        """
        item = f"{owner}-{os.urandom(4).hex()}"
        self._journal.add({StoreItem(store, item)})
        self._stores[store].set(item, key.secret)
        return SavedKey(item=item, store=store, **asdict(key.metadata))

    def mark_for_deletion(self, items: Set[StoreItem]) -> None:
        """Journal `items`, so that a later `delete_unreferenced` finds them after a kill."""
        # A full disk must not prevent deleting a key.
        with suppress(SearchdeckError):
            self._journal.add(items)

    def list_file_items(self) -> set[StoreItem]:
        """Return the items in the key file, or none if it is unreadable."""
        with suppress(SearchdeckError):
            return {StoreItem("file", name) for name in self._key_file.list_items()}
        return set()

    def delete_unreferenced(
        self, candidates: Set[StoreItem], referenced: Set[StoreItem]
    ) -> list[str]:
        """Delete `candidates` and the journaled items, except those in `referenced`.

        Return a warning for each item that could not be deleted. It stays in the journal.
        """
        self._key_file.delete_temp_files()
        failures = dict(self._delete_items((candidates | self._journal.read()) - referenced))
        with suppress(SearchdeckError):
            self._journal.write(failures.keys())
        return list(failures.values())

    def delete_keyring_items(self, names: Set[str]) -> list[str]:
        """Delete `names` and the journaled keyring items. Return a warning for each failure."""
        items = {item for item in self._journal.read() if item.store == "keyring"}
        items |= {StoreItem("keyring", name) for name in names}
        return [warning for _item, warning in self._delete_items(items)]

    def _delete_items(self, items: Set[StoreItem]) -> Iterable[tuple[StoreItem, str]]:
        """Yield each of `items` that its store failed to delete, with a warning."""
        for saved in list(self._loaded):
            if StoreItem(saved.store, saved.item) in items:
                self._loaded.pop(saved, None)
        for item in sorted(items):
            try:
                self._stores[item.store].delete(item.name)
            except SearchdeckError as error:
                warning = _("The old key is no longer used, but is still stored as {item}. {why}")
                yield item, warning.format(item=item.name, why=error.problem)

    def _is_deleted(self, saved: SavedKey) -> bool:
        """Return whether the files show that `saved` was deleted. An unreadable file does not.

        A keyring read is too slow for every request, so a keyring item counts as deleted once
        neither the recovery record nor the settings file names it.
        """
        with suppress(SearchdeckError):
            if saved.store == "file":
                return saved.item not in self._key_file.list_items()
            if (record := self._recovery_file.read()) and saved.item in record.keyring_items:
                return False
            content = read_if_present(self._settings_path) or b""
            return saved.item not in salvage_record(content).keyring_items
        return False
