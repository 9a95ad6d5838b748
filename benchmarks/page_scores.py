"""Scores Markdown against the ground truth of its page, as docs/performance.md describes."""

import html
import re
from collections import Counter
from dataclasses import dataclass
from statistics import fmean

_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|(?:(?![\u3040-\u30ff\u3400-\u9fff_])\w)+")
_LINK_OR_IMAGE_TARGET = re.compile(r"(?:!\[[^\]\n]*)?\]\((?:[^()\n]|\([^()\n]*\))*+\)")


@dataclass
class PageScore:
    """The scores of one page. `code` and `table` are None if it has no code blocks or rows."""

    recall: float
    f1: float
    code: float | None
    table: float | None
    length: int


def score_markdown(markdown, truth):
    """Return the `PageScore` of `markdown` against `truth`, a record of truth.jsonl."""
    actual, expected = (Counter(list_tokens(text)) for text in (markdown, truth["main_content"]))
    common_count = sum(min(count, actual[token]) for token, count in expected.items())
    rows = ["".join(list_tokens(line)) for line in markdown.split("\n") if "|" in line]
    text = normalize_lines(markdown)
    return PageScore(
        recall=common_count / expected.total(),
        f1=2 * common_count / (expected.total() + actual.total()),
        code=compute_mean([has_code_block(text, code) for code in truth["code_blocks"]]),
        table=compute_mean([has_table_row(rows, cells) for cells in truth["table_rows"]]),
        length=len(markdown),
    )


def compute_mean(values):
    """Return the mean of the `values` that are not None, or None if there are none."""
    numbers = [value for value in values if value is not None]
    return fmean(numbers) if numbers else None


def list_tokens(markdown):
    return _TOKEN.findall(html.unescape(_LINK_OR_IMAGE_TARGET.sub(" ", markdown)).lower())


def normalize_lines(text):
    """Return `text` without blank lines, trailing whitespace and invisible spaces."""
    lines = text.translate({0xA0: " ", 0x200B: None}).split("\n")
    return "\n".join(line.rstrip() for line in lines if re.search(r"[^\s>]", line))


def has_code_block(text, code):
    """Return whether `text` has the lines of `code`, all behind the same list or quote prefix."""
    escaped_lines = map(re.escape, normalize_lines(code).split("\n"))
    pattern = r"^(?P<prefix>[ \t>]*)" + r"\n(?P=prefix)".join(escaped_lines) + "$"
    return re.search(pattern, text, re.MULTILINE) is not None


def has_table_row(rows, cells):
    """Return whether one of `rows`, each a line's joined tokens, contains `cells` in order."""
    pattern = re.compile("".join(f"(?>.*?{''.join(list_tokens(cell))})" for cell in cells))
    return any(map(pattern.match, rows))
