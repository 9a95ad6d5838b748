"""Computes and describes the changes that restoring a backup makes."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.backup.contents import get_portable_values
from searchdeck.backup.file_format import Backup, BackupKey, build_damaged_error
from searchdeck.credentials import CredentialResolver
from searchdeck.errors import InvalidInput, SearchdeckError
from searchdeck.i18n import _
from searchdeck.ledger.query_text import RETENTION_DAYS_SETTING
from searchdeck.providers.registry import PROVIDERS
from searchdeck.providers.vision import is_vision_enabled
from searchdeck.settings.fields import Value, format_value
from searchdeck.settings.key import Key
from searchdeck.settings.proxy import get_password_owner, is_proxy_setting, split_password
from searchdeck.settings.schema import Schema
from searchdeck.settings.sections import Settings
from searchdeck.text import collapse_whitespace

_DESTINATION_OPTIONS = ("base_url", "region")
_WITHHELD_OPTIONS = (*_DESTINATION_OPTIONS, "api_key_env")
_MAX_REASON_LENGTH = 200


class RestorePlan(Struct, frozen=True, kw_only=True):
    """The changes that turn `current` into the state of a backup."""

    schema: Schema
    current: Settings
    values: dict[str, Value]
    """The portable settings after the restore. Any other portable setting is reset."""
    keys: dict[str, tuple[Key, ...]]
    """The credentials to save, by owner."""
    conflicts: dict[str, str]
    """By provider id, the backup's base URL that would receive a key from this computer."""
    withheld_ids: frozenset[str] = frozenset()
    """The conflicting providers that keep their current base URL and keys."""

    def resolve_conflicts(self, allowed_ids: Collection[str]) -> RestorePlan:
        """Return a plan in which only the conflicts in `allowed_ids` take the backup's base URL."""
        withheld_ids = frozenset(self.conflicts.keys() - set(allowed_ids))
        names = {f"providers.{id}.{option}" for id in withheld_ids for option in _WITHHELD_OPTIONS}
        current_values = get_portable_values(self.current)
        values = {name: value for name, value in self.values.items() if name not in names}
        return replace(
            self,
            values=values | {name: current_values[name] for name in names & current_values.keys()},
            # The backup's keys belong to the backup's base URL.
            keys={owner: keys for owner, keys in self.keys.items() if owner not in withheld_ids},
            withheld_ids=withheld_ids,
        )

    def get_edits(self) -> dict[str, Value]:
        """Return the edits by dotted name. None removes a setting from the file."""
        old, new = get_portable_values(self.current), self.values
        return {name: new.get(name) for name in old | new if old.get(name) != new.get(name)}

    def list_obsolete_passwords(self) -> list[str]:
        """Return the proxy settings that change, and whose saved password is therefore deleted."""
        restored = self.schema.parse_document(self.values)
        return [
            name
            for name in filter(is_proxy_setting, self.get_edits())
            if restored.get_value(name) != self.current.get_value(name)
            and self.current.saved_keys.get(get_password_owner(name))
        ]

    def format_preview(self) -> str:
        restored = self.schema.parse_document(self.values)
        changes = [*self._iter_setting_changes(restored), *self._iter_key_changes()]
        paragraphs = ["\n".join(changes) or _("No setting changes."), *self._iter_notes(restored)]
        return "\n\n".join(paragraphs)

    def _iter_setting_changes(self, restored: Settings) -> Iterator[str]:
        edits = self.get_edits()
        # Base URLs come first, because they receive keys and queries.
        for name in sorted(self.schema.fields, key=lambda name: not name.endswith(".base_url")):
            old, new = (self._format_value(settings, name) for settings in (self.current, restored))
            if (name in edits or name == "vision") and old != new:
                line = _("{setting}: {old} → {new}")
                yield line.format(setting=self._format_label(name), old=old, new=new)

    def _iter_key_changes(self) -> Iterator[str]:
        for id, provider in PROVIDERS.items():
            saved_ids = {saved.id for saved in self.current.saved_keys.get(id, ())}
            if keys := self.keys.get(id):
                yield _("{provider} keys: {count} restored, {kept_count} others kept").format(
                    provider=_(provider.name),
                    count=len(keys),
                    kept_count=len(saved_ids - {key.id for key in keys}),
                )
        obsolete_names = self.list_obsolete_passwords()
        for name in filter(is_proxy_setting, self.schema.fields):
            if get_password_owner(name) in self.keys:
                yield _("{setting}: password restored").format(setting=self._format_label(name))
            elif name in obsolete_names:
                line = _("{setting}: saved password deleted")
                yield line.format(setting=self._format_label(name))

    def _iter_notes(self, restored: Settings) -> Iterator[str]:
        for id, url in self.conflicts.items():
            note = (
                _(
                    "{provider} keeps its current base URL and keys: the backup's {url} would"
                    " receive a key from this computer."
                )
                if id in self.withheld_ids
                else _("This computer's {provider} key will be sent to {url}.")
            )
            yield note.format(provider=_(PROVIDERS[id].name), url=url)
        if RETENTION_DAYS_SETTING in self.get_edits() and (
            restored.history.keep_queries_days < self.current.history.keep_queries_days
        ):
            yield _("Stored queries older than the restored retention period will be deleted.")
        yield _("Caps and budgets are counted on each computer separately.")

    def _format_label(self, name: str) -> str:
        label = _(self.schema.fields[name].label)
        section, *rest = name.split(".")
        return f"{_(PROVIDERS[rest[0]].name)} · {label}" if section == "providers" else label

    def _format_value(self, settings: Settings, name: str) -> str:
        value = is_vision_enabled(settings) if name == "vision" else settings.get_value(name)
        field = self.schema.fields[name]
        if isinstance(value, bool):
            return _("On") if value else _("Off")
        if field.choices:
            return _(field.choice_labels[field.choices.index(str(value))])
        if name.startswith("use.") and isinstance(value, tuple):
            value = tuple(_(PROVIDERS[id].name) for id in value)
        text = format_value(value)
        return (split_password(text)[0] if is_proxy_setting(name) else text) or _("not set")


def plan_restore(
    path: Path, backup: Backup, current: Settings, schema: Schema, resolver: CredentialResolver
) -> RestorePlan:
    """Validate `backup`, which was read from `path`, and return its plan with open conflicts."""
    try:
        restored = schema.parse_document(
            {name: schema.parse(name, value) for name, value in backup.settings.items()}
        )
    except InvalidInput as error:
        reason = collapse_whitespace(error.problem)[:_MAX_REASON_LENGTH]
        raise SearchdeckError(
            _("{path} cannot be restored. {reason}").format(path=path, reason=reason),
            _("If a newer Searchdeck wrote it, upgrade this one."),
        ) from None
    owners = {id for id, provider in PROVIDERS.items() if provider.service}
    owners |= set(map(get_password_owner, filter(is_proxy_setting, schema.fields)))
    if not backup.keys.keys() <= owners:
        raise build_damaged_error(path)
    keys = {owner: tuple(map(_build_key, pool)) for owner, pool in backup.keys.items() if pool}
    return RestorePlan(
        schema=schema,
        current=current,
        values=get_portable_values(restored),
        keys=keys,
        conflicts=dict(_iter_conflicts(current, restored, keys, resolver)),
    )


def _build_key(entry: BackupKey) -> Key:
    key = Key(entry.secret, saved_id=entry.metadata.id)
    key.metadata = entry.metadata
    return key


def _iter_conflicts(
    current: Settings,
    restored: Settings,
    keys: Mapping[str, tuple[Key, ...]],
    resolver: CredentialResolver,
) -> Iterator[tuple[str, str]]:
    """Yield each provider id whose new base URL would receive a key that the backup lacks."""
    for id, provider in PROVIDERS.items():
        old, new = provider.get_options(current), provider.get_options(restored)
        if all(getattr(old, name, "") == getattr(new, name, "") for name in _DESTINATION_OPTIONS):
            continue
        lookup = resolver.build_lookup(current, provider)
        if id in keys:
            # Saved keys take precedence, so no key from a variable or from DSH is sent.
            is_exposed = bool({saved.id for saved in lookup.saved} - {key.id for key in keys[id]})
        else:
            is_exposed = bool(lookup.locate_keys() or replace(lookup, options=new).locate_keys())
        if is_exposed:
            yield id, new.effective_base_url or getattr(new, "region", "")
