"""JSON, with the comments and last commas that some agents allow.

A file can be tens of megabytes, so only one section becomes Python objects. The text is scanned
as Latin-1, one character per byte: decoded as UTF-8, a single emoji would quadruple its size.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from searchdeck.agents.formats.document import (
    ConfigSyntaxError,
    KeyPath,
    detect_newline,
    ensure_trailing_newline,
)
from searchdeck.i18n import _

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
# An unterminated comment is skipped like a string, and left for the parser to reject.
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[}}\]])", re.DOTALL)
_BETWEEN_TOKENS = re.compile(r"[\s,:]*")
_BLANK = re.compile(r"[ \t\r\n]*")
_COMMA_NEXT = re.compile(r"\s*,")
_REST_OF_LINE = re.compile(r"[ \t]*(?=\r?\n)")
_FIRST_INDENT = re.compile(r'(?m)^([ \t]+)"')
_BYTE_ENCODING = "latin-1"


def _reject_constant(constant: str) -> None:
    raise ValueError(constant)


# It validates a value, and discards each object and number as soon as it is parsed.
_DECODER = json.JSONDecoder(
    object_pairs_hook=bool, parse_float=bool, parse_int=bool, parse_constant=_reject_constant
)


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


class JsonText(NamedTuple):
    """The JSON syntax of one agent."""

    allows_comments: bool = False
    allows_trailing_comma: bool = False
    ordered_section: str | None = None
    """A section in which later members take precedence, so that new ones are appended."""

    def parse(self, content: bytes, section: str) -> dict[str, Any]:
        """Return the value of `section`, and a hash of each other top-level value."""
        strict_text = self._to_strict_json(content.decode(_BYTE_ENCODING))
        if _BLANK.fullmatch(strict_text):
            return {}
        data: dict[str, Any] = {}
        try:
            _DECODER.decode(strict_text)
            if strict_text[brace := _find_next_token(strict_text, 0)] != "{":
                raise ConfigSyntaxError(_("it is not a JSON object"))
            for member in _iter_members(strict_text, brace):
                source = strict_text[member.value_start : member.end].encode(_BYTE_ENCODING)
                data[member.key] = json.loads(source) if member.key == section else hash(source)
        except json.JSONDecodeError as error:
            line = content.count(b"\n", 0, error.pos) + 1
            raise ConfigSyntaxError(
                _describe_syntax_error(strict_text, error.pos).format(line=line)
            ) from None
        except ValueError:
            raise ConfigSyntaxError(_("it contains a number that is not valid in JSON")) from None
        return data

    def put(self, content: bytes, key_path: KeyPath, value: object) -> bytes:
        return self._put_text(content.decode(_BYTE_ENCODING), key_path, value).encode(
            _BYTE_ENCODING
        )

    def remove(self, content: bytes, key_path: KeyPath) -> bytes:
        return self._remove_text(content.decode(_BYTE_ENCODING), key_path).encode(_BYTE_ENCODING)

    def _put_text(self, text: str, key_path: KeyPath, value: object) -> str:
        newline = detect_newline(text)
        if _BLANK.fullmatch(self._to_strict_json(text)):
            text = ensure_trailing_newline(text) + "{}" + newline
        strict_text = self._to_strict_json(text)
        step = match[1] if (match := _FIRST_INDENT.search(strict_text)) else "  "
        brace, members = _find_member_path(strict_text, key_path)
        depth = len(members)
        if depth == len(key_path):
            if isinstance(value, list) and (edited := self._edit_list(text, members[-1], value)):
                return edited
            written = _serialize_value(value, newline + step * depth, step)
            return text[: members[-1].value_start] + written + text[members[-1].end :]
        for key in reversed(key_path[depth + 1 :]):
            value = {key: value}
        is_ordered = depth == 1 and key_path[0] == self.ordered_section
        if is_ordered and (siblings := list(_iter_members(strict_text, brace))):
            is_multiline = "\n" in strict_text[brace : siblings[-1].start]
            separator, at = newline + step * 2 if is_multiline else " ", siblings[-1].end
            added = f",{separator}{_serialize_value(key_path[depth])}: {_serialize_value(value)}"
            return text[:at] + added + text[at:]

        # The new member is inserted first, so that no existing line gains or loses a comma.
        margin = newline + step * (depth + 1)
        name, first = _serialize_value(key_path[depth]), _find_next_token(strict_text, brace + 1)
        is_empty = strict_text[first] == "}"
        if brace_line := _REST_OF_LINE.match(strict_text, brace + 1):
            at = brace_line.end()
            added = (
                f"{margin}{name}: {_serialize_value(value, margin, step)}{'' if is_empty else ','}"
            )
        elif is_empty:
            at = first
            added = (
                f"{margin}{name}: {_serialize_value(value, margin, step)}{newline}{step * depth}"
            )
        else:
            at, added = first, f"{name}: {_serialize_value(value)}, "
        return text[:at] + added + text[at:]

    def _edit_list(self, text: str, member: _Member, items: list[object]) -> str | None:
        """Return `text` with `member` changed to `items` by appending or removing one item.

        The other items keep their layout and comments. Return None for any other change.
        """
        strict_text, bracket = self._to_strict_json(text), member.value_start
        if strict_text[bracket] != "[":
            return None
        stored = json.loads(strict_text[bracket : member.end].encode(_BYTE_ENCODING))
        spans = list(_iter_item_spans(strict_text, bracket))
        if items and items[:-1] == stored:
            at, separator = (spans[-1][1], ", ") if spans else (bracket + 1, "")
            return text[:at] + separator + _serialize_value(items[-1]) + text[at:]
        bare = self._blank_comments(text)
        for index, (start, end) in enumerate(spans):
            if items != stored[:index] + stored[index + 1 :]:
                continue
            if comma := _COMMA_NEXT.match(bare, end):
                after = text[end : comma.end() - 1] + text[comma.end() :].removeprefix(" ")
                return text[:start] + after
            if index == 0:
                return text[:start] + text[end:]
            at = bare.rindex(",", bracket, start)
            return text[:at] + text[at + 1 : start].removesuffix(" ") + text[end:]
        return None

    def _remove_text(self, text: str, key_path: KeyPath) -> str:
        bare = self._blank_comments(text)
        brace, (*_outer, member) = _find_member_path(self._to_strict_json(text), key_path)
        before, after = text[: member.start], text[member.end :]
        if comma := _COMMA_NEXT.match(bare, member.end):
            after = text[member.end : comma.end() - 1] + text[comma.end() :]
        elif (at := bare.rfind(",", brace, member.start)) > 0:
            before = text[:at] + text[at + 1 : member.start]
        after = after.lstrip(" \t")
        if (above := before.rstrip(" \t")).endswith("\n") and after.startswith(("\r", "\n")):
            before = above.removesuffix("\n").removesuffix("\r")
        if not before[brace + 1 :].strip() and after.lstrip().startswith("}"):
            before, after = before[: brace + 1], after.lstrip()
        return before + after

    def _blank_comments(self, text: str) -> str:
        return _blank_matches(_COMMENT, text) if self.allows_comments else text

    def _to_strict_json(self, text: str) -> str:
        """Return `text` as strict JSON, with every character at its original offset."""
        bare = self._blank_comments(text)
        return _blank_matches(_TRAILING_COMMA, bare) if self.allows_trailing_comma else bare


def _blank_matches(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: " " * len(match[1]) if match[1] else match[0], text)


def _describe_syntax_error(strict_text: str, position: int) -> str:
    rest = strict_text[position:]
    if rest.startswith(("//", "/*")):
        return _("line {line} has a comment, which this agent does not support")
    if re.match(r",\s*[}\]]", rest):
        return _("there is a trailing comma near line {line}")
    return _("line {line} is not valid JSON")


def _find_next_token(strict_text: str, position: int) -> int:
    skipped = _BETWEEN_TOKENS.match(strict_text, position)
    return skipped.end() if skipped else position


def _iter_members(strict_text: str, brace: int) -> Iterator[_Member]:
    start = _find_next_token(strict_text, brace + 1)
    while strict_text[start] != "}":
        key, key_end = _DECODER.raw_decode(strict_text, start)
        value_start = _find_next_token(strict_text, key_end)
        _value, end = _DECODER.raw_decode(strict_text, value_start)
        yield _Member(key=key, start=start, value_start=value_start, end=end)
        start = _find_next_token(strict_text, end)


def _iter_item_spans(strict_text: str, bracket: int) -> Iterator[tuple[int, int]]:
    """Yield the start and end offsets of each item of the array that opens at `bracket`."""
    start = _find_next_token(strict_text, bracket + 1)
    while strict_text[start] != "]":
        _item, end = _DECODER.raw_decode(strict_text, start)
        yield start, end
        start = _find_next_token(strict_text, end)


def _find_member_path(strict_text: str, key_path: KeyPath) -> tuple[int, list[_Member]]:
    """Return the offset of the last object opened, and the members that exist on `key_path`."""
    brace, path = strict_text.index("{"), list[_Member]()
    for key in key_path:
        brace = path[-1].value_start if path else brace
        matches = [member for member in _iter_members(strict_text, brace) if member.key == key]
        if len(matches) > 1:
            raise ConfigSyntaxError(_("{name} is defined twice").format(name=key))
        if not matches:
            break
        path += matches
    return brace, path


def _serialize_value(value: object, margin: str = "", step: str = "") -> str:
    """Return `value` as JSON. With a `margin`, each key gets a line; lists stay on one line."""
    if not (margin and value and isinstance(value, dict)):
        return json.dumps(value, ensure_ascii=False).encode().decode(_BYTE_ENCODING)
    inner = margin + step
    lines = [
        f"{inner}{_serialize_value(key)}: {_serialize_value(item, inner, step)}"
        for key, item in value.items()
    ]
    return f"{{{','.join(lines)}{margin}}}"
