"""Holds and validates a provider's unsaved options and keys."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.errors import InvalidInput
from searchdeck.i18n import _
from searchdeck.providers.base import Provider
from searchdeck.providers.options import CallOptions
from searchdeck.settings.fields import Value
from searchdeck.settings.key import Key, parse_keys
from searchdeck.settings.schema import Schema
from searchdeck.settings.sections import Settings

MAX_KEYS = 20


class Draft:
    """A provider's unsaved options and keys."""

    def __init__(
        self,
        options: Mapping[str, object] | None = None,
        pasted: str | None = None,
        keys: tuple[Key, ...] = (),
    ) -> None:
        """Omitted options and keys keep their saved values."""
        self.options = dict(options or {})
        self._pasted = pasted
        self._keys = keys

    @property
    def is_empty(self) -> bool:
        return not (self.options or self._pasted or self._keys)

    def validate(self, provider: Provider, settings: Settings, schema: Schema) -> ValidatedDraft:
        changes = {
            name: schema.parse(f"providers.{provider.id}.{name}", raw_value)
            for name, raw_value in self.options.items()
        }
        keys = self._keys if self._pasted is None else parse_keys(self._pasted)
        if keys and not provider.takes_key:
            raise InvalidInput(
                _("{provider} does not use a key.").format(provider=_(provider.name)),
                _("Save the key under the provider that issued it."),
            )
        if len(keys) > MAX_KEYS:
            raise build_key_limit_error()
        if provider.key_is_password:
            keys = tuple(Key(key.secret, is_guessable=True) for key in keys)
        options = replace(settings.providers[provider.id], **changes)
        if keys and isinstance(options, CallOptions) and not options.needs_key:
            # Supplying a key turns keyless mode off.
            changes["keyless"] = False
        return ValidatedDraft(changes=changes, options=replace(options, **changes), keys=keys)


class ValidatedDraft(Struct, frozen=True):
    """The parsed changes, resulting options and keys of a `Draft`."""

    changes: dict[str, Value]
    options: Struct
    keys: tuple[Key, ...]


def build_key_limit_error() -> InvalidInput:
    problem = _("A provider can have at most {count} keys.").format(count=MAX_KEYS)
    return InvalidInput(problem, _("Remove a key, then try again."))
