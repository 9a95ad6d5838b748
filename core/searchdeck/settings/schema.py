"""Indexes the settings by dotted name, and validates settings documents."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from searchdeck.errors import InvalidInput
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck.settings.fields import Field, Value, get_fields
from searchdeck.settings.sections import (
    DEFAULT_PROVIDER,
    Cache,
    CallTimeouts,
    Desktop,
    Dsh,
    General,
    History,
    Keys,
    Network,
    Results,
    SavedKey,
    Settings,
    Spending,
    Use,
    qualify_setting_name,
)

_CHINESE_ROUTE_SETTING = "use.search_chinese"
_GENERAL_SECTIONS: dict[str, type[Struct]] = {
    "general": General,
    "use": Use,
    "results": Results,
    "history": History,
    "dsh": Dsh,
    "keys": Keys,
    "network": Network,
    "cache": Cache,
    "budget": CallTimeouts,
    "spending": Spending,
    "desktop": Desktop,
}


class Schema:
    """Validates documents and individual values against the declared settings."""

    def __init__(
        self, options: Mapping[str, type[Struct]], ids_by_kind: Mapping[Kind, tuple[str, ...]]
    ) -> None:
        """`options` maps provider ids to their options types; `ids_by_kind` lists the providers
        that support each kind of call.
        """
        self._providers = tuple(options)
        self._allowed_provider_ids = {f"use.{kind}": ids for kind, ids in ids_by_kind.items()}
        self._allowed_provider_ids |= {f"use.{kind}_kept": ids for kind, ids in ids_by_kind.items()}
        self._allowed_provider_ids[_CHINESE_ROUTE_SETTING] = tuple(
            id for id in ids_by_kind[Kind.SEARCH] if id != DEFAULT_PROVIDER
        )
        self._sections = _GENERAL_SECTIONS | {
            f"providers.{id}": type_ for id, type_ in options.items()
        }
        self.fields: dict[str, Field] = {}
        for section, section_type in self._sections.items():
            for name, field in get_fields(section_type).items():
                self.fields[f"{section}.{name}".removeprefix("general.")] = field

    def get_field(self, name: str) -> Field:
        if name not in self.fields:
            raise InvalidInput(
                _("Unknown setting: {name}.").format(name=name),
                _("Check the name against the list of settings."),
                command="searchdeck config get",
            )
        return self.fields[name]

    def parse(self, name: str, raw_value: object) -> Value:
        value = self.get_field(name).parse(raw_value, name)
        if name not in self._allowed_provider_ids:
            return value
        assert isinstance(value, tuple)
        ids = tuple(dict.fromkeys(provider_id.strip().lower() for provider_id in value))
        is_required = bool(self.fields[name].default)
        if (is_required and not ids) or not set(ids) <= set(self._allowed_provider_ids[name]):
            raise InvalidInput(
                _("{name} lists an unknown or unsupported provider.").format(name=name),
                _("Choose from {ids}.").format(ids=", ".join(self._allowed_provider_ids[name])),
            )
        if DEFAULT_PROVIDER in ids[:-1] and not name.startswith("use.fetch"):
            raise InvalidInput(
                _("In {name}, default must be last.").format(name=name),
                _("Move it to the end of the list, or remove it."),
            )
        return ids

    def parse_document(self, document: Mapping[str, Any]) -> Settings:
        """Return the settings in `document`.

        An `InvalidInput` carries the setting's name as a note.
        """
        tables = {name: part for name, part in document.items() if name != "saved_keys"}
        values: dict[str, dict[str, Value]] = {section: {} for section in self._sections}
        for name, raw_value in _flatten_table(tables):
            section, _dot, option = qualify_setting_name(name).rpartition(".")
            try:
                parsed = self.parse(name, raw_value)
            except InvalidInput as error:
                error.add_note(name)
                raise
            values[section][option] = parsed
        built: dict[str, Any] = {
            section: section_type(**values[section])
            for section, section_type in self._sections.items()
        }
        return Settings(
            **{section: built[section] for section in _GENERAL_SECTIONS},
            providers={id: built[f"providers.{id}"] for id in self._providers},
            explicit=frozenset(name for name, _raw_value in _flatten_table(tables)),
            saved_keys=_parse_saved_keys(document.get("saved_keys", {})),
        )


def _flatten_table(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from _flatten_table(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _parse_saved_keys(table: object) -> dict[str, tuple[SavedKey, ...]]:
    try:
        return msgspec.convert(table, dict[str, tuple[SavedKey, ...]])
    except msgspec.ValidationError as error:
        raise InvalidInput(
            _("saved_keys is damaged: {reason}.").format(reason=error),
            _("Remove that entry and save the key again."),
        ) from None
