"""Assembles the best ranked passages of a page into one excerpt within output limits."""

from collections.abc import Sequence

from searchdeck.pages.ranking import Passage
from searchdeck.pages.structure import PageStructure, Span
from searchdeck.results import OutputLimit

_GAP_MARKER = "[…]"
_SECTION_SHARE_LENGTH = 2_100
"""The characters that a section receives before the next best section receives any."""
_MAX_CANDIDATE_SECTIONS = 40


def select_passages(
    structure: PageStructure, sections: Sequence[list[Passage]], limits: Sequence[OutputLimit]
) -> list[Passage]:
    """Return passages of the ranked `sections` that together fit all `limits`, in page order.

    Each section first receives its share, and the remaining space completes the best ones.
    """
    shares, remainders = [], []
    for passages in sections[:_MAX_CANDIDATE_SECTIONS]:
        count = length = 0
        while count < len(passages) and length < _SECTION_SHARE_LENGTH:
            length += passages[count].length
            count += 1
        shares.append(passages[:count])
        remainders.append(passages[count:])
    selected = [shares[0].pop(0)]
    max_length = min(limit.size for limit in limits)

    def add_passages(passages: list[Passage]) -> bool:
        candidates = sorted([*selected, *passages])
        if sum(passage.length for passage in candidates) > max_length:
            return False
        text = join_passages(structure, candidates)
        if is_within_limits := all(limit.fits(text) for limit in limits):
            selected[:] = candidates
        return is_within_limits

    for share, remainder in zip(shares, remainders, strict=True):
        if not add_passages(share):
            remainder[:0] = share
    for remainder in remainders:
        for passage in remainder:
            if not add_passages([passage]):
                break
    return selected


def join_passages(structure: PageStructure, passages: Sequence[Passage]) -> str:
    """Join `passages`, each under its heading, with a marker for each gap."""
    merged: list[Passage] = []
    for passage in passages:
        if merged and merged[-1].span.end == passage.span.start:
            merged[-1] = merged[-1]._replace(span=Span(merged[-1].span.start, passage.span.end))
        else:
            merged.append(passage)
    blocks, previous_end = [], 0
    for span, heading in merged:
        if span.start > previous_end:
            blocks.append(_GAP_MARKER)
        if heading and previous_end <= heading.start < span.start:
            line = structure.text[heading.start : span.start].partition("\n")[0]
            blocks += [line, _GAP_MARKER]
        blocks.append(structure.extract_text(span).strip("\n"))
        previous_end = span.end
    if previous_end < len(structure.text):
        blocks.append(_GAP_MARKER)
    return "\n\n".join(blocks)
