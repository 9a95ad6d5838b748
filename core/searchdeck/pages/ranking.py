"""Ranks the sections of a page, and the passages in each, against a query with BM25."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import islice, pairwise
from typing import NamedTuple

from searchdeck.pages.parts import split_into_parts
from searchdeck.pages.structure import Heading, PageStructure, Span
from searchdeck.results import OutputLimit
from searchdeck.search_terms import MAX_TERMS, build_search_text, extract_terms

_MIN_PASSAGE_LENGTH = 200
_PASSAGE_LIMIT = OutputLimit(size=2_400)
_MAX_QUERY_LENGTH = 2_000
_TERM_SATURATION = 1.2
_LENGTH_NORMALIZATION = 0.75
_HEADING_WEIGHT = 3
_BEST_PASSAGE_WEIGHT = 0.5
_NEARNESS_DECAY = 0.8
# These are common in questions and rare in manuals, so their rarity alone would overrate them.
_QUESTION_WORDS = re.compile(
    r"(?<![\w.])(how|what|when|where|which|who|why|can|could|should|would|will|do|does|did|is|are"
    r"|i|me|my|we|you|a|an|the|to|of|in|on|for|from|with|it|if|there)(?![\w(])",
    re.IGNORECASE,
)
_COMPOUND_NAME = re.compile(r"[^\W_]++(?:[._-]++[^\W_]++)+")


class Passage(NamedTuple):
    """Consecutive blocks of the text under `heading`."""

    span: Span
    heading: Heading | None

    @property
    def length(self) -> int:
        return self.span.end - self.span.start


class _Section(NamedTuple):
    """The text from one heading to the next. `title` is prepared for matching."""

    passage_indexes: range
    title: str


class PassageIndex:
    """The passages of one page, with their text prepared for matching."""

    def __init__(self, structure: PageStructure) -> None:
        self.passages: list[Passage] = []
        self._sections: list[_Section] = []
        offsets = [0, *(heading.start for heading in structure.headings), len(structure.text)]
        for heading, (start, end) in zip(
            [None, *structure.headings], pairwise(offsets), strict=True
        ):
            if start == end:
                continue
            spans = _split_into_passages(structure, Span(start, end))
            self._sections.append(
                _Section(
                    range(len(self.passages), len(self.passages) + len(spans)),
                    build_search_text(heading.title if heading else ""),
                )
            )
            self.passages += [Passage(span, heading) for span in spans]
        self._search_texts = [
            build_search_text(structure.text[start:end]) for (start, end), _heading in self.passages
        ]
        self._section_indexes = [
            index
            for index, section in enumerate(self._sections)
            for _passage_index in section.passage_indexes
        ]
        self._passage_norms = _compute_length_norms([passage.length for passage in self.passages])
        self._section_norms = _compute_length_norms(
            [
                sum(self.passages[index].length for index in section.passage_indexes)
                for section in self._sections
            ]
        )

    def rank_sections(self, query: str) -> list[list[Passage]]:
        """Return the passages of each section that matches `query`, both best match first."""
        passage_scores = [0.0] * len(self.passages)
        section_scores = [0.0] * len(self._sections)
        for term, weight in _weigh_terms(query[:_MAX_QUERY_LENGTH]).items():
            counts = {
                index: count
                for index, text in enumerate(self._search_texts)
                if (count := text.count(term))
            }
            frequencies = {
                index: count / self._passage_norms[index] for index, count in counts.items()
            }
            _add_scores(passage_scores, frequencies, weight)
            _add_scores(section_scores, self._get_section_frequencies(term, counts), weight)
        ranked = []
        for section, score in zip(self._sections, section_scores, strict=True):
            if score:
                indexes = _order_passages(section.passage_indexes, passage_scores)
                ranked.append((-score - _BEST_PASSAGE_WEIGHT * passage_scores[indexes[0]], indexes))
        return [[self.passages[index] for index in indexes] for _score, indexes in sorted(ranked)]

    def _get_section_frequencies(self, term: str, counts: dict[int, int]) -> dict[int, float]:
        """Return the weighted frequency of `term` by section, given its `counts` by passage."""
        section_counts: Counter[int] = Counter()
        for passage_index, count in counts.items():
            section_counts[self._section_indexes[passage_index]] += count
        return {
            index: count / self._section_norms[index]
            + _HEADING_WEIGHT * (term in self._sections[index].title)
            for index, count in section_counts.items()
        }


def _split_into_passages(structure: PageStructure, section: Span) -> list[Span]:
    """Split `section` between blocks. A short block, often an introduction, joins the next."""
    offsets, starts = [section.start], structure.block_starts
    for start in starts[bisect_right(starts, section.start) : bisect_left(starts, section.end)]:
        if start - offsets[-1] >= _MIN_PASSAGE_LENGTH:
            offsets.append(start)
    return [
        part
        for start, end in pairwise([*offsets, section.end])
        for part in split_into_parts(structure, Span(start, end), _PASSAGE_LIMIT)
    ]


def _weigh_terms(query: str) -> dict[str, int]:
    """Return the terms of `query` with their weights.

    Compound names such as `fs.readFile`, and the whole query, are also matched verbatim.
    """
    terms = [*extract_terms(_QUESTION_WORDS.sub(" ", query))] or [*extract_terms(query)]
    terms += _COMPOUND_NAME.findall(query.casefold())
    weights = dict.fromkeys(islice(dict.fromkeys(terms), MAX_TERMS), 1)
    phrase = " ".join(query.casefold().split())
    # A short word is already a term, which must not match inside longer words.
    if f" {phrase} " not in weights:
        weights[phrase] = max(len(weights), 1)
    return weights


def _order_passages(indexes: range, scores: list[float]) -> list[int]:
    """Return `indexes` best first. Nearness to the best one counts, so that context stays whole."""
    best = max(indexes, key=scores.__getitem__)
    return sorted(
        indexes,
        key=lambda index: -scores[index] - scores[best] * _NEARNESS_DECAY ** abs(index - best),
    )


def _compute_length_norms(lengths: list[int]) -> list[float]:
    mean_length = max(sum(lengths), 1) / max(len(lengths), 1)
    return [1 + _LENGTH_NORMALIZATION * (length / mean_length - 1) for length in lengths]


def _add_scores(scores: list[float], frequencies: dict[int, float], weight: int) -> None:
    """Add one term's BM25 score to `scores`. `frequencies` maps indexes to its frequency."""
    rarity = math.log((len(scores) + 1) / (len(frequencies) + 0.5))
    for index, frequency in frequencies.items():
        scores[index] += weight * rarity * frequency / (frequency + _TERM_SATURATION)
