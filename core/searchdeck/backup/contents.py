"""Selects the settings and credentials that a backup contains."""

from searchdeck.backup.file_format import Backup, BackupKey
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.providers.key_patterns import REDACTED_VARIABLE_NAME
from searchdeck.providers.registry import PROVIDERS
from searchdeck.settings.credential_store import CredentialStore
from searchdeck.settings.fields import Value
from searchdeck.settings.key import Key, KeyMetadata
from searchdeck.settings.proxy import get_password_owner, is_proxy_setting, split_password
from searchdeck.settings.sections import SavedKey, Settings

_LOCAL_PREFIXES = ("dsh.", "keys.", "desktop.offer_")


def is_portable(name: str) -> bool:
    """Return False if the setting `name` describes this computer, as a path or key store does."""
    return not (name.startswith(_LOCAL_PREFIXES) or name.endswith("_path"))


def get_portable_values(settings: Settings) -> dict[str, Value]:
    """Return the portable values that `settings` sets explicitly, without any credential."""
    values = {
        name: settings.get_value(name) for name in sorted(filter(is_portable, settings.explicit))
    }
    return {
        name: split_password(str(value))[0] if is_proxy_setting(name) else value
        for name, value in values.items()
        if value != REDACTED_VARIABLE_NAME
    }


def collect_keys(settings: Settings, store: CredentialStore) -> dict[str, list[BackupKey]]:
    """Return the saved keys and proxy passwords by owner. Raise if one is unreadable."""
    keys = {
        owner: [_load_key(store, owner, saved) for saved in pool]
        for owner, pool in settings.saved_keys.items()
        if pool
    }
    # A manually edited settings file can hold a proxy's password.
    for name in filter(is_proxy_setting, settings.explicit):
        if password := split_password(str(settings.get_value(name)))[1]:
            metadata = Key(password, is_guessable=True).metadata
            keys[get_password_owner(name)] = [BackupKey(password, metadata)]
    return keys


def build_backup(settings: Settings, store: CredentialStore, *, with_keys: bool) -> Backup:
    return Backup(get_portable_values(settings), collect_keys(settings, store) if with_keys else {})


def _load_key(store: CredentialStore, owner: str, saved: SavedKey) -> BackupKey:
    try:
        secret = store.load(saved, may_prompt=True).secret
    except SearchdeckError as error:
        name = _(PROVIDERS[owner].name) if owner in PROVIDERS else _("Proxy")
        problem = _("No backup was written: a key of {name} is unreadable. {reason}")
        raise SearchdeckError(
            problem.format(name=name, reason=error.problem), error.next_step
        ) from None
    fields = {name: getattr(saved, name) for name in KeyMetadata.__struct_fields__}
    return BackupKey(secret, KeyMetadata(**fields))
