"""Splits text into blocks of code, whose lines are significant, and blocks of prose."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from statistics import median_low
from typing import NamedTuple

from searchdeck.text import MAX_CODE_LINE_LENGTH, get_display_width

_MIN_WRAP_COLUMN = 30
_FENCE = re.compile(r"\s*(```|~~~)[^`]*$")
_CODE_SYNTAX = re.compile(
    r"""^\s*(?: [}\])] | // | (?:\$|>>>|sudo|apt|npm|npx|pip|uv|git|cd|curl|docker|cargo)[ ]
              | [\w.\[\]-]+:(?:[ ]\S+)?$ | import[ ][\w.]+$ | from[ ][\w.]+[ ]import[ ] )
    | [{}\[(\\]$ | \);$ | \w\(.*\)[:,]?$ | [ ](?:[-+:=!]?=|=>|&&)[ ]""",
    re.VERBOSE,
)
_LIST_MARKER = re.compile(r"\s*(?:[-*•|>]|#+|\d{1,2}[.)]) ")
_SENTENCE_PUNCTUATION = re.compile(r"[.!?](?:\s|$)|[。！？]")


class TextBlock(NamedTuple):
    """Consecutive lines of code, or one line of prose with its hard wraps removed."""

    text: str
    is_code: bool


def split_blocks(text: str) -> Iterator[TextBlock]:
    """Yield the blocks of `text` in order. The text of each block ends with a newline."""
    lines: list[str] = []
    fence = None
    for line in text.split("\n"):
        marker = _FENCE.match(line)
        if fence:
            lines.append(line)
            if marker and marker[1] == fence:
                yield _join_code(lines)
                lines, fence = [], None
        elif marker or (line and lines and not lines[-1]):
            yield from _split_paragraph(lines)
            lines, fence = [line], marker[1] if marker else None
        else:
            lines.append(line)
    yield from [_join_code(lines)] if fence else _split_paragraph(lines)


def _join_code(lines: list[str]) -> TextBlock:
    return TextBlock("\n".join(lines) + "\n", is_code=True)


def _split_paragraph(lines: list[str]) -> Iterator[TextBlock]:
    """Yield the blocks of `lines`. Trailing empty lines are kept only after code."""
    content_lines = list(filter(None, lines))
    if not content_lines:
        return
    unwrapped_lines = _remove_hard_wraps(content_lines)
    code_flags = [
        _is_code(line, next_line)
        for line, next_line in zip(unwrapped_lines, [*unwrapped_lines[1:], ""], strict=True)
    ]
    if code_flags[-1] and not lines[-1]:
        unwrapped_lines[-1] += "\n"
    for is_code, pairs in groupby(zip(code_flags, unwrapped_lines, strict=True), itemgetter(0)):
        group = [line for _flag, line in pairs]
        if is_code:
            yield _join_code(group)
        else:
            yield from (TextBlock(" ".join(line.split()) + "\n", is_code=False) for line in group)


def _remove_hard_wraps(lines: list[str]) -> list[str]:
    short_lines = [line for line in lines if len(line) <= MAX_CODE_LINE_LENGTH]
    if len(short_lines) < 2 or not any(map(_SENTENCE_PUNCTUATION.search, lines)):
        return lines
    wrap_column = max(median_low(map(get_display_width, short_lines)), _MIN_WRAP_COLUMN)
    unwrapped_lines = [lines[0]]
    for index, line in enumerate(lines[1:]):
        if _is_hard_wrap(lines[index], line, wrap_column):
            separator = "" if get_display_width(lines[index][-1] + line.lstrip()[0]) == 4 else " "
            unwrapped_lines[-1] = unwrapped_lines[-1].lstrip() + separator + line.lstrip()
        else:
            unwrapped_lines.append(line)
    return unwrapped_lines


def _is_hard_wrap(line: str, next_line: str, wrap_column: int) -> bool:
    """Return whether `next_line` continues prose that reached `wrap_column` in `line`."""
    marker = _LIST_MARKER.match(line)
    return (
        max(len(line), len(next_line)) <= MAX_CODE_LINE_LENGTH
        and get_display_width(f"{line} {next_line.split()[0]}") >= wrap_column
        and _get_indentation(next_line) in {_get_indentation(line), marker and marker.end()}
        and not _LIST_MARKER.match(next_line)
        and not (_CODE_SYNTAX.search(line) or _CODE_SYNTAX.search(next_line))
    )


def _is_code(line: str, next_line: str) -> bool:
    opens_block = line.endswith(":") and _get_indentation(next_line) > 0
    return len(line) <= MAX_CODE_LINE_LENGTH and bool(
        _get_indentation(line) or opens_block or _CODE_SYNTAX.search(line)
    )


def _get_indentation(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))
