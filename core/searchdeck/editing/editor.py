"""Saves settings and keys together, so that a failure loses neither."""

from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from enum import Enum, auto

from msgspec.structs import replace

from searchdeck.editing.drafts import MAX_KEYS, Draft, build_key_limit_error
from searchdeck.editing.routes import build_primary_edits, get_saved_fallbacks_setting
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.ledger.cooldowns import CooldownRepository
from searchdeck.providers.base import Provider
from searchdeck.providers.registry import PROVIDERS
from searchdeck.results import Kind
from searchdeck.settings.credential_store import CredentialStore
from searchdeck.settings.file import SettingsFile
from searchdeck.settings.key import Key
from searchdeck.settings.key_journal import StoreItem
from searchdeck.settings.proxy import get_password_owner, is_proxy_setting, split_password
from searchdeck.settings.sections import Settings
from searchdeck.storage.files import translate_file_errors
from searchdeck.storage.paths import Paths
from searchdeck.text import collapse_whitespace

MAX_LABEL_LENGTH = 40


class ExistingKeyPolicy(Enum):
    """Selects whether new keys replace a provider's saved keys."""

    KEEP = auto()
    KEEP_IF_MULTIPLE = auto()
    """A single key is replaced; several stay."""
    REPLACE = auto()


class _SaveTransaction:
    def __init__(
        self, credential_store: CredentialStore, settings: Settings, edits: dict[str, object]
    ) -> None:
        self.settings = settings
        self.edits = edits
        self.deletion_candidates: set[StoreItem] | None = None
        """The items to delete unless the settings reference them. None if no key changes."""
        self.warnings: list[str] = []
        self._credential_store = credential_store

    def mark_for_deletion(self, owner: str, orphans: Set[StoreItem] = frozenset()) -> None:
        """Journal `owner`'s saved keys and `orphans`, before the settings stop naming any."""
        saved_keys = self.settings.saved_keys.get(owner, ())
        items = {StoreItem(saved.store, saved.item) for saved in saved_keys} | orphans
        self._credential_store.mark_for_deletion(items)
        self.deletion_candidates = items | (self.deletion_candidates or set())

    def store_keys(
        self,
        owner: str,
        keys: tuple[Key, ...],
        old_keys: ExistingKeyPolicy,
        replacing: str | None = None,
    ) -> None:
        """Store `keys` for `owner`.

        They replace the key with id `replacing`, and the first inherits its label.
        """
        old = self.settings.saved_keys.get(owner, ())
        keeps_old_keys = old_keys is ExistingKeyPolicy.KEEP or (
            old_keys is ExistingKeyPolicy.KEEP_IF_MULTIPLE and len(old) > 1
        )
        pool = {entry.id: entry for entry in old} if keeps_old_keys else {}
        if len((pool.keys() - {replacing}) | {key.id for key in keys}) > MAX_KEYS:
            raise build_key_limit_error()
        store = self._credential_store.select_store(self.settings.keys.store)
        self.mark_for_deletion(owner)
        for key in keys:
            # A key that is already in `pool` is rewritten, because its store may have lost it.
            saved = self._credential_store.save(owner, key, store)
            is_replacement = replacing in pool and key is keys[0] and key.id not in pool
            slot_id = replacing if replacing and is_replacement else key.id
            pool[slot_id] = replace(saved, label=pool.get(slot_id, saved).label)
        removed_ids = {replacing} - {key.id for key in keys}
        self.edits[f"saved_keys.{owner}"] = tuple(
            entry for entry in pool.values() if entry.id not in removed_ids
        )


class Editor:
    """Makes every change to the settings and the keys."""

    def __init__(
        self,
        paths: Paths,
        settings: SettingsFile,
        credential_store: CredentialStore,
        cooldowns: CooldownRepository,
    ) -> None:
        self.paths = paths
        self.settings = settings
        self.credential_store = credential_store
        self._cooldowns = cooldowns

    def save_changes(
        self,
        drafts: Mapping[str, Draft],
        values: Mapping[str, object],
        primaries: Mapping[Kind, str] | None = None,
        *,
        old_keys: ExistingKeyPolicy = ExistingKeyPolicy.KEEP_IF_MULTIPLE,
        replacing: str | None = None,
    ) -> list[str]:
        """Validate and then save `drafts`, the dotted settings in `values`, and `primaries`.

        Return warnings.
        """
        schema = self.settings.schema
        # Setting a complete route discards its saved fallbacks.
        parsed: dict[str, object] = {
            get_saved_fallbacks_setting(kind): None for kind in Kind if f"use.{kind}" in values
        }
        parsed |= {name: schema.parse(name, raw_value) for name, raw_value in values.items()}
        if not (drafts or primaries or any(map(is_proxy_setting, parsed))):
            # Skip reading the settings, so that an invalid value in the file can be corrected.
            with self.settings.edit() as edits:
                edits |= parsed
            return []
        with self._open_transaction() as save:
            settings, edits = save.settings, save.edits
            validated = {
                id: entry.validate(PROVIDERS[id], settings, schema) for id, entry in drafts.items()
            }
            edits |= parsed
            for kind, id in (primaries or {}).items():
                edits |= build_primary_edits(settings, kind, id)
            for id, draft in validated.items():
                edits |= {f"providers.{id}.{name}": new for name, new in draft.changes.items()}
                if draft.keys:
                    save.store_keys(id, draft.keys, old_keys, replacing)
            for name in list(filter(is_proxy_setting, edits)):
                edits[name], password = split_password(str(edits[name]))
                owner = get_password_owner(name)
                if password:
                    save.store_keys(
                        owner, (Key(password, is_guessable=True),), ExistingKeyPolicy.REPLACE
                    )
                elif edits[name] != settings.get_value(name) and settings.saved_keys.get(owner):
                    save.mark_for_deletion(owner)
                    edits[f"saved_keys.{owner}"] = []
        # Saving a key clears its cooldowns even if it is unchanged, because the user may have fixed
        # the account. Changed options invalidate cooldowns through their fingerprint.
        for id, draft in validated.items():
            self._clear_key_cooldowns(id, draft.keys)
        return save.warnings

    def restore_settings(
        self, expected: Settings, edits: Mapping[str, object], keys: Mapping[str, tuple[Key, ...]]
    ) -> list[str]:
        """Save the validated `edits` and `keys` together, unless the settings are not `expected`.

        A provider's keys are added to its saved ones. A proxy's password is replaced. Return
        warnings.
        """
        with self._open_transaction() as save:
            if save.settings != expected:
                raise SearchdeckError(
                    _("The settings changed after the preview, so nothing was restored."),
                    _("Open the backup again."),
                )
            save.edits |= edits
            for owner, pool in keys.items():
                policy = ExistingKeyPolicy.KEEP if owner in PROVIDERS else ExistingKeyPolicy.REPLACE
                save.store_keys(owner, pool, policy)
        for id in keys.keys() & PROVIDERS.keys():
            self._clear_key_cooldowns(id, keys[id])
        return save.warnings

    def change_route(self, change: Callable[[Settings], Mapping[str, object]]) -> None:
        """Apply `change` under one lock, so that rapid changes build on each other."""
        with self.settings.edit() as edits:
            edits |= change(self.settings.read())

    def label_key(self, provider: Provider, key_id: str, label: str) -> None:
        with self.settings.edit() as edits:
            keys = self.settings.read().saved_keys.get(provider.id, ())
            labeled = [
                replace(key, label=collapse_whitespace(label)[:MAX_LABEL_LENGTH])
                if key.id == key_id
                else key
                for key in keys
            ]
            edits[f"saved_keys.{provider.id}"] = labeled

    def save_token(
        self, provider: Provider, token: Key, require_pending: Callable[[], None]
    ) -> None:
        with self._open_transaction() as save:
            # Checked under the lock, so that no sign-out occurs between the check and the save.
            require_pending()
            save.store_keys(provider.id, (token,), ExistingKeyPolicy.KEEP_IF_MULTIPLE)

    def remove_keys(self, provider: Provider, key_id: str | None) -> list[str]:
        with self._open_transaction() as save:
            with translate_file_errors(pending := self.paths.get_sign_in_marker(provider.id)):
                pending.unlink(missing_ok=True)
            orphans = self._find_stored_items(provider.id) if key_id is None else set()
            save.mark_for_deletion(provider.id, orphans)
            if keys := save.settings.saved_keys.get(provider.id):
                save.edits[f"saved_keys.{provider.id}"] = [
                    key for key in keys if key_id not in {None, key.id}
                ]
        return save.warnings

    def _clear_key_cooldowns(self, provider_id: str, keys: tuple[Key, ...]) -> None:
        with suppress(SearchdeckError):
            for key in keys:
                self._cooldowns.clear_cooldowns(provider_id, key.id)

    def _find_stored_items(self, owner: str) -> set[StoreItem]:
        """Return `owner`'s items in the key file, and its keyring items of lost settings."""
        items = self.credential_store.list_file_items()
        items |= {
            StoreItem("keyring", name) for name in self.settings.recover_record().abandoned_items
        }
        return {item for item in items if item.name.rpartition("-")[0] == owner}

    @contextmanager
    def _open_transaction(self) -> Iterator[_SaveTransaction]:
        """Yield a transaction that writes keys first and deletes them last, so settings never
        reference a missing key.
        """
        save = None
        try:
            with self.settings.edit() as edits:
                save = _SaveTransaction(
                    self.credential_store, self.settings.read_for_saving(), edits
                )
                yield save
        finally:
            if save:
                self._delete_unused_keys(save)

    def _delete_unused_keys(self, save: _SaveTransaction) -> None:
        """Delete the old keys of a committed `save`, or the new keys of a failed one.

        Keys that an earlier, killed save orphaned are deleted too.
        """
        if save.deletion_candidates is None:
            return
        # Read under the lock, so that another process's journaled key is already referenced.
        with self.settings.hold_lock():
            try:
                settings = self.settings.read()
            except SearchdeckError:
                settings = save.settings
            referenced = {
                StoreItem(saved.store, saved.item)
                for pool in settings.saved_keys.values()
                for saved in pool
            }
            save.warnings += self.credential_store.delete_unreferenced(
                save.deletion_candidates, referenced
            )
