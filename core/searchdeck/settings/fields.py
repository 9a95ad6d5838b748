"""Turns a declared struct of options into fields that forms, `config` and the file all share."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from searchdeck.errors import InvalidInput
from searchdeck.i18n import _

Value = str | int | float | bool | tuple[str, ...] | None
"""None is an optional setting that is not set. It is left out of the file."""

_SHORT_NUMBER = re.compile(r"-?\d{1,10}(\.\d{1,6})?")
_BOOLEAN_ALIASES = {"on": True, "yes": True, "off": False, "no": False}


class Validator(NamedTuple):
    """Validates a text option, or each entry of a list.

    `description` states the requirement to the user.
    """

    is_valid: Callable[[str], object]
    description: str
    normalize: Callable[[str], str] = str
    """Converts user input to its canonical form before validation."""


class DynamicChoices(NamedTuple):
    """Choices that depend on the other options and the environment.

    If `get_choices` returns None, the field is hidden.
    """

    get_choices: Callable[[Any, Any], dict[str, str] | None]
    depends_on: str | None = None
    """The option whose change resets the field to its first choice."""


def define_setting(
    label: str,
    explanation: str,
    *,
    advanced: bool = True,
    validator: Validator | None = None,
    labels: tuple[str, ...] = (),
    dynamic_choices: DynamicChoices | None = None,
    ge: float | None = None,
    le: float | None = None,
) -> Meta:
    """Return an option's metadata, for use in `Annotated`.

    `labels` are the display names of a choice's values.
    """
    extra = {"advanced": advanced, "rule": validator, "labels": labels, "offer": dynamic_choices}
    return Meta(title=label, description=explanation, ge=ge, le=le, extra=extra)


class Field:
    """One setting's type, limits, labels and validation."""

    def __init__(self, field_info: msgspec.structs.FieldInfo) -> None:
        value_type, meta = get_args(field_info.type)
        self._is_optional = field_info.default is None
        if self._is_optional:
            value_type, _none = get_args(value_type)
        is_choice = get_origin(value_type) is Literal
        plain_type = get_origin(value_type) or value_type
        self._annotation = Annotated[value_type, meta]
        self._validator: Validator | None = meta.extra["rule"]
        self.name = field_info.name
        self.default: Value = field_info.default
        self.type: type = str if is_choice else plain_type
        self.choices: tuple[str, ...] = get_args(value_type) if is_choice else ()
        self.choice_labels: tuple[str, ...] = meta.extra["labels"] or self.choices
        self.dynamic_choices: DynamicChoices | None = meta.extra["offer"]
        self.label: str = meta.title
        self.explanation: str = meta.description
        self.advanced: bool = meta.extra["advanced"]
        self.minimum: float | None = meta.ge
        self.maximum: float | None = meta.le

    @property
    def expectation(self) -> str:
        limits = {"minimum": self.minimum, "maximum": self.maximum}
        if self._validator:
            return _(self._validator.description)
        if self.choices:
            return _("one of {choices}").format(choices=", ".join(self.choices))
        return {
            bool: _("true or false"),
            int: _("an integer from {minimum} to {maximum}").format(**limits),
            float: _("a number from {minimum} to {maximum}").format(**limits),
            tuple: _("a list of names"),
            str: _("text"),
        }[self.type]

    def parse(self, raw_value: object, name: str) -> Value:
        """Return `raw_value`, a typed value or its text form, validated.

        Raise `InvalidInput` that names the setting `name`.
        """
        value = self._normalize_text(raw_value.strip()) if isinstance(raw_value, str) else raw_value
        if self._is_optional and value in (None, ""):
            return None
        with suppress(msgspec.ValidationError, UnicodeError):
            parsed: Value = msgspec.convert(value, self._annotation, strict=False)
            if self._validator and isinstance(parsed, tuple):
                parsed = tuple(dict.fromkeys(map(self._validator.normalize, parsed)))
            texts = parsed if isinstance(parsed, tuple) else (format_value(parsed),)
            if all(map(self._is_valid_text, texts)):
                return parsed
        # Only a short number is shown: other text may be an API key pasted into the wrong field.
        if self.type in {int, float} and _SHORT_NUMBER.fullmatch(str(value)):
            problem = _("{name} must be {expectation}; got {value}.")
        else:
            problem = _("{name} must be {expectation}.")
        raise InvalidInput(
            problem.format(name=name, expectation=self.expectation, value=value),
            _("Enter a valid value."),
        )

    def _is_valid_text(self, text: str) -> bool:
        return text.isprintable() and (
            self._validator is None or bool(self._validator.is_valid(text))
        )

    def _normalize_text(self, text: str) -> object:
        if self.type is tuple:
            return re.sub("[,，、;；]", " ", text).split()
        if self.type is bool:
            return _BOOLEAN_ALIASES.get(text.lower(), text)
        if self._validator:
            return self._validator.normalize(text)
        return next((choice for choice in self.choices if choice.lower() == text.lower()), text)


@cache
def get_fields(options: type[Struct]) -> dict[str, Field]:
    """Return the fields of `options`, except inherited ones that its `omitted_fields` names."""
    omitted_names = getattr(options, "omitted_fields", ())
    return {
        declared.name: Field(declared)
        for declared in msgspec.structs.fields(options)
        if declared.name not in omitted_names
    }


def format_value(value: Value) -> str:
    """Return `value` as text that `Field.parse` accepts."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple):
        return ", ".join(value)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
