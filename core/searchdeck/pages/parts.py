"""Splits a page into consecutive parts that fit an output limit and end between blocks."""

from bisect import bisect_right

from searchdeck.pages.structure import PageStructure, Span
from searchdeck.results import OutputLimit


def split_into_parts(
    structure: PageStructure, span: Span, limit: OutputLimit, preface: str = ""
) -> list[Span]:
    """Return the parts of `span`, each within `limit`. The first leaves space for `preface`.

    Only a block that exceeds `limit` by itself is divided.
    """
    parts: list[Span] = []
    start = span.start
    while start < span.end or not parts:
        part_limit = limit if parts else limit.subtract(preface)
        end = _find_part_end(structure, Span(start, span.end), part_limit, limit)
        parts.append(Span(start, end))
        start = end
    return parts


def _find_part_end(
    structure: PageStructure, remainder: Span, limit: OutputLimit, next_limit: OutputLimit
) -> int:
    """Return the end of the first part of `remainder`. `next_limit` applies to the next part."""
    start, block_starts = remainder.start, structure.block_starts
    max_end = _find_max_end(structure, remainder, limit)
    if max_end == remainder.end:
        return max_end
    index = bisect_right(block_starts, max_end)
    block_start = max(block_starts[index - 1] if index else 0, start)
    if block_start > (start + max_end) // 2:
        return block_start
    block_end = min([*block_starts[index : index + 1], remainder.end])
    block = Span(block_start, block_end)
    if _find_max_end(structure, block, next_limit) == block_end:
        return block_start
    fence = structure.find_enclosing_fence(max_end)
    if fence and fence.start > start:
        code = Span(fence.start, min(fence.end, remainder.end))
        if _find_max_end(structure, code, next_limit) == code.end:
            return fence.start
    if fence:
        max_end = _find_max_end(structure, remainder, limit.subtract(f"\n{fence.closing_line}\n"))
    for separator in ("\n", "。", " "):
        if (offset := structure.text.rfind(separator, (start + max_end) // 2, max_end)) >= 0:
            return offset + 1
    return max(max_end, start + 1)


def _find_max_end(structure: PageStructure, span: Span, limit: OutputLimit) -> int:
    """Return the greatest offset up to which the text of `span` is within `limit`."""
    if fence := structure.find_enclosing_fence(span.start):
        limit = limit.subtract(f"{fence.opening_line}\n")
    window = structure.text[span.start : min(span.end, span.start + limit.size)]
    return span.start + limit.get_fitting_length(window)
