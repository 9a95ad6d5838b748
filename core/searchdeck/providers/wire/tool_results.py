"""Unwraps what Z.AI's server tools return: JSON or Python literals, nested inside strings."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.providers.base import FetchResponse, Hit
from searchdeck.storage.json_fields import check_json_size

MAX_NESTING = 32
# Python's parser needs about a hundred times the memory of the text.
MAX_PYTHON_LITERAL_LENGTH = 1_000_000

_STRING_OR_BRACKET = re.compile(
    r""""(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?|[\[\]{}]""", re.DOTALL
)
_CIPHERTEXT = re.compile(r"[A-Za-z0-9+/=_-]{60,}")


class ToolResults:
    """The rows and errors of any number of result blocks."""

    def __init__(self) -> None:
        self.rows: list[dict[str, Any]] = []
        self.errors: list[str] = []
        self.block_count = 0
        self._has_empty_list = False

    def add(self, content: object) -> None:
        self.block_count += 1
        self._unwrap(content, 0)

    @property
    def has_list(self) -> bool:
        """Whether a list of results was received, even an empty one."""
        return self._has_empty_list or any(row.keys() & {"link", "url"} for row in self.rows)

    def get_hits(self) -> list[Hit]:
        return [parse_hit(row) for row in self.rows]

    def _unwrap(self, value: object, depth: int) -> None:
        if depth > MAX_NESTING:
            raise CallFailure(Cause.BAD_RESPONSE, _("nested too deeply"))
        if isinstance(value, str):
            self._unwrap_text(value.strip(), depth)
        elif isinstance(value, list):
            self._has_empty_list |= not value
            for item in value:
                self._unwrap(item, depth + 1)
        elif isinstance(value, dict):
            if error := value.get("error") or value.get("error_code"):
                self.errors.append(
                    error
                    if isinstance(error, str)
                    else json.dumps(error, ensure_ascii=False, default=str, skipkeys=True)
                )
            elif "text" in value and not value.keys() & {"link", "url", "content"}:
                self._unwrap(value["text"], depth + 1)
            else:
                self.rows.append(value)

    def _unwrap_text(self, text: str, depth: int) -> None:
        if not text.startswith(("[", "{", '"', "'")):
            if text:
                self.errors.append(text)
            return
        check_json_size(text)
        try:
            values = [json.loads(text)]
        except ValueError, RecursionError:
            values = [_parse_literal(literal) for literal in _split_literals(text)]
        if not values or None in values:
            self.errors.append(_("a result could not be parsed"))
        for value in values:
            self._unwrap(value, depth + 1)


def parse_hit(row: dict[str, Any]) -> Hit:
    # Z.AI puts readable text where Anthropic puts ciphertext.
    readable = row.get("encrypted_content")
    if isinstance(readable, str) and _CIPHERTEXT.fullmatch(readable):
        readable = None
    return Hit(
        url=row.get("link") or row.get("url"),
        title=row.get("title"),
        snippet=row.get("content") or row.get("snippet") or readable,
        date=row.get("publish_date") or row.get("date") or row.get("page_age"),
    )


def parse_page(rows: list[dict[str, Any]], cost: float) -> FetchResponse:
    for row in rows:
        if isinstance(content := row.get("content"), str) and content.strip():
            title = row.get("title")
            heading = f"# {title}\n\n" if title and not content.startswith("# ") else ""
            return FetchResponse(url=row.get("url"), content=heading + content, cost=cost)
    raise CallFailure(Cause.PAGE_UNREADABLE, _("the page is empty"))


def _split_literals(text: str) -> Iterator[str]:
    """Yield the top-level literals of `text`.

    They are concatenated without a separator, and `][` also occurs inside strings.
    """
    depth = start = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if depth == 0:
            start = token.start()
        depth += {"[": 1, "{": 1, "]": -1, "}": -1}.get(token[0], 0)
        if not 0 <= depth <= MAX_NESTING:
            return
        if depth == 0:
            yield text[start : token.end()]


def _parse_literal(literal: str) -> object:
    with suppress(ValueError):
        return json.loads(literal)
    if len(literal) <= MAX_PYTHON_LITERAL_LENGTH:
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return ast.literal_eval(literal)
    return None
