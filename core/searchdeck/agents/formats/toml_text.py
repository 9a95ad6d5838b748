"""Edits TOML by whole statements, because `tomlkit` would regroup tables that stand apart."""

import json
import re
import textwrap
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

from searchdeck.agents.formats.document import (
    ConfigSyntaxError,
    KeyPath,
    detect_newline,
    ensure_trailing_newline,
)
from searchdeck.i18n import _

_TOKEN = re.compile(
    r'"""(?:[^\\]|\\.)*?"{3,5}|'
    r"'''.*?'{3,5}|"
    r'"(?:[^"\\]|\\.)*+"|'
    r"'[^']*'|#[^\n]*|[\[\]{}=,\n]|\Z",
    re.DOTALL,
)
_MAX_LINE_WIDTH = 96


class _Statement(NamedTuple):
    text: str
    key_path: KeyPath = ()
    """Empty for a blank line or a comment."""
    is_header: bool = False
    table: KeyPath = ()
    """The keys of the header that the statement is under."""


class _Pair(NamedTuple):
    """A key/value pair, with its offsets in the statement's text."""

    keys: KeyPath
    start: int
    value_start: int
    end: int
    comma: int | None
    """The offset of the comma that follows it."""


class TomlText:
    """The TOML syntax."""

    def parse(self, content: bytes, section: str) -> dict[str, Any]:
        text = content.decode()
        try:
            # Floats stay strings, so that `nan` equals itself.
            return tomllib.loads(text, parse_float=str)
        except ValueError as error:
            match = re.search(r"at line (\d+)", str(error))
            line = match[1] if match else len(text.splitlines())
            raise ConfigSyntaxError(_("line {line} is not valid TOML").format(line=line)) from None

    def put(self, content: bytes, key_path: KeyPath, value: object) -> bytes:
        text = content.decode()
        statements, newline = list(_iter_statements(text)), detect_newline(text)
        texts = [statement.text for statement in statements]
        for index, statement in enumerate(statements):
            if statement.key_path == key_path:
                texts[index] = _replace_value(statement.text, value, newline)
            elif _is_inline_parent(statement, key_path):
                keys = key_path[len(statement.key_path) :]
                texts[index] = _put_inline(statement.text, _find_brace(statement), keys, value)
            else:
                continue
            return "".join(texts).encode()
        if not isinstance(value, dict) and len(key_path) == 1:
            # A top-level key must precede every table, and a `#:schema` directive must stay first.
            head = [ensure_trailing_newline(texts.pop(0))] if text.startswith("#:") else []
            assignment = _format_assignment(key_path[0], value, newline)
            return "".join([*head, assignment, *texts]).encode()
        if not isinstance(value, dict):
            for index, statement in enumerate(statements):
                # The parent table is declared by its header or by a sibling's dotted key.
                keys = key_path[len(statement.table) :]
                if keys and statement.key_path[: len(key_path) - 1] == key_path[:-1]:
                    texts[index] = ensure_trailing_newline(statement.text)
                    texts.insert(index + 1, _format_assignment(".".join(keys), value, newline))
                    return "".join(texts).encode()
            key_path, value = key_path[:-1], {key_path[-1]: value}
        separator = newline if text else ""
        return (
            ensure_trailing_newline(text) + separator + _format_table(key_path, value, newline)
        ).encode()

    def remove(self, content: bytes, key_path: KeyPath) -> bytes:
        retained: list[str] = []
        for statement in _iter_statements(content.decode()):
            if _is_inline_parent(statement, key_path):
                keys = key_path[len(statement.key_path) :]
                retained.append(_remove_inline(statement.text, _find_brace(statement), keys))
            elif statement.key_path[: len(key_path)] != key_path:
                retained.append(statement.text)
            elif statement.is_header and retained and not retained[-1].strip():
                retained.pop()
        return "".join(retained).encode()


def _replace_value(assignment: str, value: object, newline: str) -> str:
    """Return the statement `assignment` with `value`. Its key and trailing comment are kept."""
    equals = next(token.end() for token in _TOKEN.finditer(assignment) if token[0] == "=")
    start = len(assignment) - len(assignment[equals:].lstrip())
    end = len(_blank_comments(assignment).rstrip())
    return assignment[:start] + _format_value(value, newline) + assignment[end:]


def _blank_comments(text: str) -> str:
    """Return `text` with spaces in place of its comments, so that every offset is kept."""
    return _TOKEN.sub(lambda token: " " * len(token[0]) if token[0][:1] == "#" else token[0], text)


def _is_inline_parent(statement: _Statement, key_path: KeyPath) -> bool:
    """Return whether `statement` assigns an inline table that contains `key_path`."""
    depth = len(statement.key_path)
    return (
        not statement.is_header
        and 0 < depth < len(key_path)
        and key_path[:depth] == statement.key_path
    )


def _find_brace(statement: _Statement) -> int:
    return next(token.start() for token in _TOKEN.finditer(statement.text) if token[0] == "{")


def _iter_pairs(text: str, brace: int) -> Iterator[_Pair]:
    """Yield the pairs of the inline table that opens at the offset `brace` of `text`."""
    # TOML 1.1 allows comments in an inline table.
    text = _blank_comments(text)
    depth, start, equals = 0, brace + 1, None
    for token in _TOKEN.finditer(text, brace + 1):
        if depth == 0 and token[0] == "=":
            equals = token.start()
        elif depth == 0 and token[0] in {",", "}"}:
            if equals is not None:
                key, value = text[start:equals].lstrip(), text[equals + 1 : token.start()].lstrip()
                value_start = token.start() - len(value)
                yield _Pair(
                    keys=_parse_key_path(f"{key}= 0"),
                    start=equals - len(key),
                    value_start=value_start,
                    end=value_start + len(value.rstrip()),
                    comma=token.start() if token[0] == "," else None,
                )
            if token[0] == "}":
                return
            start, equals = token.end(), None
        depth += (token[0] in {"[", "{"}) - (token[0] in {"]", "}"})


def _put_inline(text: str, brace: int, keys: KeyPath, value: object) -> str:
    """Return `text` with `keys` set to `value` in the inline table that opens at `brace`."""
    pairs = list(_iter_pairs(text, brace))
    for pair in pairs:
        if pair.keys == keys:
            return text[: pair.value_start] + _format_inline(value) + text[pair.end :]
        if pair.keys == keys[: len(pair.keys)]:
            return _put_inline(text, pair.value_start, keys[len(pair.keys) :], value)
    offset, separator = (pairs[0].start, ", ") if pairs else (brace + 1, "")
    return f"{text[:offset]}{'.'.join(keys)} = {_format_inline(value)}{separator}{text[offset:]}"


def _remove_inline(text: str, brace: int, keys: KeyPath) -> str:
    """Return `text` without `keys` in the inline table that opens at `brace`."""
    previous_comma = None
    for pair in _iter_pairs(text, brace):
        if pair.keys[: len(keys)] == keys:
            before, after = text[: pair.start], text[pair.end :]
            if pair.comma is not None:
                after = text[pair.end : pair.comma] + text[pair.comma + 1 :].removeprefix(" ")
            elif previous_comma is not None:
                before = before[:previous_comma] + before[previous_comma + 1 :].rstrip(" ")
            # Several dotted keys can share the prefix `keys`.
            return _remove_inline(before + after, brace, keys)
        if pair.keys == keys[: len(pair.keys)]:
            return _remove_inline(text, pair.value_start, keys[len(pair.keys) :])
        previous_comma = pair.comma
    return text


def _format_inline(value: object) -> str:
    if isinstance(value, dict):
        pairs = [f"{key} = {_format_inline(item)}" for key, item in value.items()]
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_format_inline, value))}]"
    # JSON writes strings, integers and booleans as TOML does.
    return json.dumps(value, ensure_ascii=False)


def _iter_statements(text: str) -> Iterator[_Statement]:
    start, depth, key = 0, 0, ""
    table: KeyPath = ()
    for token in _TOKEN.finditer(text):
        depth += (token[0] in {"[", "{"}) - (token[0] in {"]", "}"})
        if token[0] == "=" and not key:
            key = text[start : token.start()]
        if token[0] not in {"\n", ""} or depth or start == len(text):
            continue
        statement_text = text[start : token.end()]
        if key:
            yield _Statement(
                text=statement_text, key_path=table + _parse_key_path(f"{key}= 0"), table=table
            )
        elif statement_text.lstrip().startswith("["):
            table = _parse_key_path(statement_text)
            yield _Statement(text=statement_text, key_path=table, is_header=True, table=table)
        else:
            yield _Statement(text=statement_text)
        start, key = token.end(), ""


def _parse_key_path(statement: str) -> KeyPath:
    keys, value = [], tomllib.loads(statement)
    while value and isinstance(value, dict):
        ((key, value),) = value.items()
        keys.append(key)
    return tuple(keys)


def _format_table(key_path: KeyPath, values: dict[str, Any], newline: str) -> str:
    inner = {key: value for key, value in values.items() if isinstance(value, dict)}
    lines = [
        _format_assignment(key, value, newline) for key, value in values.items() if key not in inner
    ]
    tables = [
        newline + _format_table((*key_path, key), value, newline) for key, value in inner.items()
    ]
    return "".join([f"[{'.'.join(key_path)}]{newline}", *lines, *tables])


def _format_assignment(key: str, value: object, newline: str) -> str:
    return f"{key} = {_format_value(value, newline)}{newline}"


def _format_value(value: object, newline: str) -> str:
    written = _format_inline(value)
    is_list_of_names = isinstance(value, list) and all(str(item).isidentifier() for item in value)
    if is_list_of_names and len(written) > _MAX_LINE_WIDTH:
        rows = textwrap.wrap(written[1:-1], _MAX_LINE_WIDTH, break_long_words=False)
        written = newline.join(["[", *(f"  {row}" for row in rows), "]"])
    return written
