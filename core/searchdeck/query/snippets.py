"""Shortens a long snippet to the sentences that best match the query."""

import math
import re
from collections.abc import Iterator
from itertools import islice

from searchdeck.query.text_blocks import TextBlock, split_blocks
from searchdeck.search_terms import MAX_TERMS, WIDE_RANGES, build_search_text, extract_terms
from searchdeck.text import MAX_CODE_LINE_LENGTH, collapse_whitespace

ELLIPSIS = "…"
MAX_INPUT_LENGTH = 30_000

_MAX_SENTENCES = 1000
# An answer often stands beside the sentence that names its subject.
_NEIGHBOR_WEIGHT = 0.4

_NARROW_RUN = re.compile(f"[^{WIDE_RANGES}]+")
_SENTENCE_END = re.compile(
    r"""[.!?。！？；।॥؟۔።։။។…\n]
    (?: (?<=[.!?]) (?<!\b[A-Z]\.) ["'”’)\]]{0,3} [ ]++ (?![a-z0-9]) # not an initial, nor "e.g. a"
      | (?<![.!?]) [”’」』）]{0,3} \s*+ )""",
    re.VERBOSE,
)
_EXCESS_NEWLINES = re.compile(r"\n{4,}")
_BREAK_CHARACTERS = " ，、"


def measure_width(text: str) -> int:
    """Return the width of `text`. A Chinese, Japanese or Korean character counts as two."""
    return len(text) if text.isascii() else len(text) + len(_NARROW_RUN.sub("", text))


class SnippetTrimmer:
    """Shortens the snippets of one search."""

    def __init__(self, query: str, max_width: int) -> None:
        """A `max_width` of 0 disables shortening."""
        self._max_width = max_width
        self._terms = list(dict.fromkeys(extract_terms(query)))[:MAX_TERMS]

    def trim_snippet(self, text: str) -> str:
        """Return an excerpt of the printable `text`. Code keeps its lines and indentation."""
        if not self._max_width:
            return _normalize_whitespace(text)
        has_more = len(text) > MAX_INPUT_LENGTH
        if has_more:
            search_start = MAX_INPUT_LENGTH - MAX_CODE_LINE_LENGTH
            line_end = text.rfind("\n", search_start, MAX_INPUT_LENGTH)
            text = text[: line_end if line_end > 0 else MAX_INPUT_LENGTH]
        text = _normalize_whitespace(text)
        if measure_width(text) <= self._max_width and not has_more:
            return text
        segments = list(islice(_split_segments(text, self._max_width), _MAX_SENTENCES + 1))
        has_more |= len(segments) > _MAX_SENTENCES
        del segments[_MAX_SENTENCES:]
        texts = [segment.text for segment in segments]
        if (
            not has_more
            and measure_width(unwrapped_text := "".join(texts).rstrip()) <= self._max_width
        ):
            return unwrapped_text
        return _join_segments(
            segments, self._select_sentences(segments, self._score_sentences(texts)), has_more
        )

    def _score_sentences(self, sentences: list[str]) -> list[float]:
        """Score `sentences` by inverse term frequency, which makes a stop word list unnecessary."""
        searchable = [build_search_text(sentence) for sentence in sentences]
        base_scores = [0.0] * len(sentences)
        for term in self._terms:
            matching_indexes = [
                index for index, sentence in enumerate(searchable) if term in sentence
            ]
            rarity = math.log((len(sentences) + 1) / (len(matching_indexes) + 0.5))
            for index in matching_indexes:
                base_scores[index] += rarity
        neighbor_scores = zip([0, *base_scores], base_scores, [*base_scores[1:], 0], strict=False)
        return [
            score + _NEIGHBOR_WEIGHT * max(before, after)
            for before, score, after in neighbor_scores
        ]

    def _select_sentences(self, segments: list[TextBlock], scores: list[float]) -> set[int]:
        selected_indexes: set[int] = set()
        seen_sentences: set[str] = set()
        remaining_width = self._max_width - len(f" {ELLIPSIS}")
        for index in sorted(
            range(len(segments)), key=lambda candidate_index: -scores[candidate_index]
        ):
            sentence, is_code = segments[index]
            is_contiguous = index == 0 or index - 1 in selected_indexes
            if (
                len(sentence) > remaining_width
                or (not is_code and sentence.strip() in seen_sentences)
                or not (scores[index] or is_contiguous)
            ):
                continue
            # A non-contiguous segment adds a gap before it; any may close the gap after it.
            gap_count_change = (not is_contiguous) - (index + 1 in selected_indexes)
            if (
                cost := measure_width(sentence) + gap_count_change * len(f" {ELLIPSIS} ")
            ) <= remaining_width:
                selected_indexes.add(index)
                seen_sentences.add(sentence.strip())
                remaining_width -= cost
        return selected_indexes


def _normalize_whitespace(text: str) -> str:
    """Return `text` without trailing whitespace, and with at most two consecutive empty lines."""
    text = "\n".join(line.rstrip() for line in text.splitlines()).strip("\n")
    return _EXCESS_NEWLINES.sub("\n\n\n", text) if "\n" in text else collapse_whitespace(text)


def _split_segments(text: str, max_width: int) -> Iterator[TextBlock]:
    """Yield the sentences and groups of code lines that an excerpt of `text` can consist of."""
    blocks = split_blocks(text) if "\n" in text else [TextBlock(text, is_code=False)]
    for block in blocks:
        split_block = _split_code if block.is_code else _split_sentences
        for segment in split_block(block.text, max_width):
            yield TextBlock(segment, block.is_code)


def _split_code(code: str, max_width: int) -> Iterator[str]:
    """Yield `code` in groups of whole lines. Only a line that exceeds `max_width` is split."""
    if measure_width(code) <= max_width * 2 / 3:
        yield code
        return
    group = ""
    for line in code.splitlines(keepends=True):
        if group and line.strip() and measure_width(group + line) > max_width / 3:
            yield group
            group = ""
        if measure_width(line) > max_width:
            yield from _split_long_sentence(line, max_width // 3)
        else:
            group += line
    if group:
        yield group


def _split_sentences(text: str, max_width: int) -> Iterator[str]:
    """Yield the consecutive sentences of `text`.

    One that would fill most of `max_width` is split further.
    """
    ends = (end.end() for end in _SENTENCE_END.finditer(text))
    start = 0
    for end in (*ends, len(text)):
        sentence, start = text[start:end], end
        is_long = len(sentence) > max_width / 3 and measure_width(sentence) > max_width * 2 / 3
        yield from (
            _split_long_sentence(sentence, max_width // 3) if is_long else filter(None, [sentence])
        )


def _split_long_sentence(sentence: str, max_width: int) -> Iterator[str]:
    start = 0
    while piece := sentence[start : start + max(max_width, 1)]:
        piece = piece[: max(len(piece) * max_width // measure_width(piece), 1)]
        break_index = max(map(piece.rfind, _BREAK_CHARACTERS)) + 1
        if break_index > len(piece) / 2 and start + len(piece) < len(sentence):
            piece = piece[:break_index]
        start += len(piece)
        yield piece


def _join_segments(segments: list[TextBlock], indexes: set[int], has_more: bool) -> str:
    """Join the `segments` at `indexes`. A gap marker next to code is on a line of its own."""
    excerpt, follows_code = "", False
    for index in sorted(indexes):
        text, is_code = segments[index]
        if index and index - 1 not in indexes:
            excerpt = _append_gap(excerpt, follows_code) + (
                "\n" if is_code or follows_code else " "
            )
        excerpt += text
        follows_code = is_code
    if has_more or len(segments) - 1 not in indexes:
        return _append_gap(excerpt, follows_code)
    return excerpt.rstrip()


def _append_gap(excerpt: str, follows_code: bool) -> str:
    separator = "\n" if follows_code else " "
    return excerpt.rstrip() + separator + ELLIPSIS if excerpt.strip() else ELLIPSIS
