"""The text of a configuration file. Each edit is verified by parsing the result."""

import codecs
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from searchdeck.i18n import _

KeyPath = tuple[str, ...]
"""The sequence of keys from the root to a value."""

_CHUNK_BYTES = 1 << 20


class ConfigSyntaxError(Exception):
    """A file cannot be parsed or edited. The message never quotes a value, which may be a key."""


class Syntax(Protocol):
    """A file format. Each `content` is UTF-8 without a byte order mark."""

    def parse(self, content: bytes, section: str) -> dict[str, Any]:
        """Return the top-level values. Any but `section` may be replaced by a hash."""

    def put(self, content: bytes, key_path: KeyPath, value: object) -> bytes: ...

    def remove(self, content: bytes, key_path: KeyPath) -> bytes: ...


def detect_newline(text: str) -> str:
    first_line, separator, _rest = text.partition("\n")
    return "\r\n" if separator and first_line.endswith("\r") else "\n"


def ensure_trailing_newline(text: str) -> str:
    return text if text.endswith("\n") or not text else text + detect_newline(text)


def get_nested(value: Any, key_path: KeyPath) -> Any:
    """Return what is at `key_path` in `value`, or None if it is absent."""
    for key in key_path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


class Document:
    """A config file's `content`, of which the top-level key `section` is read and edited."""

    def __init__(self, content: bytes, syntax: Syntax, section: str) -> None:
        self.content = content
        self._syntax = syntax
        self._section = section
        self._bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
        try:
            _validate_utf8(content)
            self._data = syntax.parse(self._get_body(), section)
        except UnicodeError:
            raise ConfigSyntaxError(_("it is not valid UTF-8")) from None
        except RecursionError:
            raise ConfigSyntaxError(_("it is nested too deeply")) from None

    def get(self, key_path: KeyPath) -> Any:
        """Return the value at `key_path`, or None if it is absent."""
        return get_nested(self._data, key_path)

    def set_value(self, key_path: KeyPath, value: object) -> Document:
        """Return a new document with `value` at `key_path`."""
        if self.get(key_path) == value:
            return self
        expected = _set_nested(self._data, key_path, value)
        return self._verify_edit(
            lambda body: self._syntax.put(body, key_path, value), key_path, expected
        )

    def remove_value(self, key_path: KeyPath) -> Document:
        """Return a new document without the value at `key_path`."""
        if self.get(key_path) is None:
            return self
        expected = _set_nested(self._data, key_path, None)
        return self._verify_edit(
            lambda body: self._syntax.remove(body, key_path), key_path, expected
        )

    def _get_body(self) -> bytes:
        return self.content.removeprefix(self._bom)

    def _verify_edit(
        self, edit: Callable[[bytes], bytes], key_path: KeyPath, expected: dict[str, Any]
    ) -> Document:
        message = _("{name} uses a syntax that Searchdeck cannot edit")
        error = ConfigSyntaxError(message.format(name=key_path[0]))
        try:
            content = self._bom + edit(self._get_body())
        except UnicodeError:
            raise error from None
        try:
            edited = Document(content, self._syntax, self._section)
        except ConfigSyntaxError:
            raise error from None
        if _prune_empty_tables(edited._data, key_path) != _prune_empty_tables(expected, key_path):
            raise error
        return edited


def _validate_utf8(content: bytes) -> None:
    """Raise `UnicodeError` unless `content` is UTF-8 text, without decoding all of it at once."""
    if b"\0" in content:
        raise UnicodeError
    offsets = range(0, len(content), _CHUNK_BYTES)
    chunks = (content[offset : offset + _CHUNK_BYTES] for offset in offsets)
    deque(codecs.iterdecode(chunks, "utf-8"), maxlen=0)


def _set_nested(table: Mapping[str, Any], key_path: KeyPath, value: object) -> dict[str, Any]:
    key, rest = key_path[0], key_path[1:]
    if rest:
        if not isinstance(inner := table.get(key, {}), dict):
            raise ConfigSyntaxError(
                _("{name} must be a mapping of names to settings").format(name=key)
            )
        value = _set_nested(inner, rest, value)
    others = {name: item for name, item in table.items() if name != key}
    return others if value is None else others | {key: value}


def _prune_empty_tables(table: dict[str, Any], key_path: KeyPath) -> dict[str, Any]:
    """Drop empty tables on `key_path`: in TOML, an implicit table disappears with its
    last value.
    """
    if not key_path or not isinstance(inner := table.get(key_path[0]), dict):
        return table
    return _set_nested(table, key_path[:1], _prune_empty_tables(inner, key_path[1:]) or None)
