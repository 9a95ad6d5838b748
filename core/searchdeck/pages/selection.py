"""Selects what a fetch returns from a page: a part, a section, lines or the best matches."""

import re
from bisect import bisect_right
from functools import cached_property, partial
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec.structs import replace

from searchdeck.errors import InvalidInput
from searchdeck.i18n import _, join_sentences
from searchdeck.pages.excerpts import join_passages, select_passages
from searchdeck.pages.fragments import (
    DIRECTIVE_DELIMITER,
    Fragment,
    find_heading,
    parse_line_range,
)
from searchdeck.pages.outline import format_outline, select_first_headings, select_top_headings
from searchdeck.pages.parts import split_into_parts
from searchdeck.pages.ranking import PassageIndex
from searchdeck.pages.structure import DEFINITION_LEVEL, Heading, PageStructure, Span
from searchdeck.results import OutlineEntry, OutputLimit, Page, PageRequest

FIND_CHARACTERS = 6_000

_FIND_OUTLINE_LIMIT = OutputLimit(size=500)
_MAX_OUTLINE_SIZE = 12_000
_MAX_QUOTED_LENGTH = 80
# In these files a line that starts with "# " is a comment.
_SOURCE_FILE_PATH = re.compile(
    r"(\.(pyi?|sh|bash|zsh|rb|r|ps1|ya?ml|toml|ini|cfg|conf|cmake|mk|tf|nix|jl|exs?)"
    r"|/(Dockerfile|Makefile|CMakeLists\.txt|requirements\.txt))$"
)
# An HTML page can have such a path too, as the manual page pacman.conf does.
_ANCHORED_HEADING = re.compile(r"^#{1,6} .{1,500} \{#[^\s{}]++\}$", re.MULTILINE)


class _Excerpt(NamedTuple):
    content: str
    outline_text: str = ""
    note: str = ""


class _Pagination(NamedTuple):
    parts: list[Span]
    outline_text: str


class PageIndex:
    """The content of one downloaded page. Its structure is computed on first use, and kept."""

    def __init__(self, page: Page) -> None:
        self._text = page.content
        self._is_converted = page.is_converted
        is_source_path = _SOURCE_FILE_PATH.search(urlsplit(page.url).path)
        self._is_markdown = not is_source_path or bool(_ANCHORED_HEADING.search(page.content))
        self._paginations: dict[tuple[OutputLimit, bool], _Pagination] = {}

    def select_content(self, page: Page, fragment: Fragment, request: PageRequest) -> Page:
        """Return `page` with only the content that `fragment` and `request` select.

        Raise `InvalidInput` if the requested part or line is beyond the end.
        """
        if query := request.find.strip() or fragment.search_text:
            _validate_part_number(fragment.get_part_number(request), 1)
            excerpt = self._select_matches(query, fragment, request)
        else:
            excerpt = self._select_anchor(fragment, request)
        top_titles = (entry.title for entry in self._outline if entry.level == 1)
        return replace(
            page,
            title=page.title or next(top_titles, ""),
            outline=self._outline,
            content=excerpt.content,
            outline_text=excerpt.outline_text,
            note=excerpt.note,
        )

    @cached_property
    def _structure(self) -> PageStructure:
        return PageStructure(self._text, is_markdown=self._is_markdown)

    @cached_property
    def _passage_index(self) -> PassageIndex:
        return PassageIndex(self._structure)

    @cached_property
    def _outline(self) -> tuple[OutlineEntry, ...]:
        return tuple(
            OutlineEntry(heading.title, heading.level, heading.anchor)
            for heading in self._structure.headings
            if heading.level < DEFINITION_LEVEL
        )

    def _select_anchor(self, fragment: Fragment, request: PageRequest) -> _Excerpt:
        span, note = Span(0, len(self._text)), ""
        if heading := find_heading(self._structure.headings, fragment.anchor):
            if (section := self._structure.get_section(heading)) != span:
                span = section
                note = _("This is one section. For the whole page, omit the URL's fragment.")
        elif (line_range := parse_line_range(fragment.anchor)) and not self._is_converted:
            span, note = self._locate_lines(*line_range)
        elif line_range:
            note = _("Only a text file has line numbers, so this is the page itself.")
        elif fragment.anchor:
            note = _("The page has no anchor #{anchor}, so this is the page itself.").format(
                anchor=fragment.prefix[:_MAX_QUOTED_LENGTH]
            )
        excerpt = self._select_part(span, fragment, request)
        return excerpt._replace(note=join_sentences((note, excerpt.note)))

    def _locate_lines(self, first: int, last: int) -> tuple[Span, str]:
        """Return the span of the lines numbered `first` to `last`, and a note that names them."""
        lines = self._text.removesuffix("\n").split("\n")
        if first > len(lines):
            problem = _("The page ends with line {number}.").format(number=len(lines))
            raise InvalidInput(problem, _("Request that number or a lower one."))
        last = min(last, len(lines))
        start, end = (sum(map(len, lines[:count])) + count for count in (first - 1, last))
        note = _("Lines {first} to {last} of {total}.")
        return Span(start, end - 1), note.format(first=first, last=last, total=len(lines))

    def _select_part(self, span: Span, fragment: Fragment, request: PageRequest) -> _Excerpt:
        number, limit = fragment.get_part_number(request), request.output_limit
        text = self._text[span.start : span.end]
        if limit is None or limit.fits(text):
            _validate_part_number(number, 1)
            return _Excerpt(text)
        if len(text) < len(self._text):
            parts, outline_text = self._paginate(span, limit, fragment)
        else:
            key = limit, fragment.is_route
            if key not in self._paginations:
                self._paginations[key] = self._paginate(span, limit, fragment)
            parts, outline_text = self._paginations[key]
        _validate_part_number(number, len(parts))
        notes = [_("Part {number} of {total}.").format(number=number, total=len(parts))]
        if number == 1:
            notes += _list_anchor_hints(fragment, bool(outline_text))
            notes.append(_format_find_hint(fragment, request))
        if number < len(parts):
            notes.append(_format_next_part_hint(number + 1, fragment, request))
        content = self._structure.extract_text(parts[number - 1])
        return _Excerpt(content, outline_text if number == 1 else "", join_sentences(notes))

    def _paginate(self, span: Span, limit: OutputLimit, fragment: Fragment) -> _Pagination:
        """Split `span` into parts, of which the first has space for the outline."""
        headings = [
            heading
            for heading in self._structure.headings
            if span.start <= heading.start < span.end
        ]
        # The part numbers depend on the outline's size, so it is measured with the widest label.
        format_widest_label = partial(_format_label, fragment=fragment, part_number=9_999)
        outline_limit = replace(
            limit, size=min(limit.size // 2, _MAX_OUTLINE_SIZE), lines=limit.lines // 2
        )
        selected = select_top_headings(headings, outline_limit, format_widest_label)
        widest_outline = format_outline(selected, len(headings), format_widest_label)
        parts = split_into_parts(self._structure, span, limit, widest_outline)
        starts = [part.start for part in parts]

        def format_label(heading: Heading) -> str:
            return _format_label(heading, fragment, bisect_right(starts, heading.start))

        return _Pagination(parts, format_outline(selected, len(headings), format_label))

    def _select_matches(self, query: str, fragment: Fragment, request: PageRequest) -> _Excerpt:
        limits = list(filter(None, [OutputLimit(size=FIND_CHARACTERS), request.output_limit]))
        if all(limit.fits(self._text) for limit in limits):
            return _Excerpt(self._text)
        ranked = self._passage_index.rank_sections(query)
        format_label = partial(_format_label, fragment=fragment)
        headings = self._structure.headings
        if ranked:
            note = _("These are the sections that match best; […] marks omitted text.")
            # The outline is not known until the passages are, so reserve its maximum size.
            reserved = " " * _FIND_OUTLINE_LIMIT.size if headings else ""
            remaining_limits = [limit.subtract(reserved) for limit in limits]
            selected = select_passages(self._structure, ranked, remaining_limits)
            returned_headings = {passage.heading for passage in selected}
            candidates = dict.fromkeys([*(passages[0].heading for passages in ranked), *headings])
            listed = select_first_headings(
                (heading for heading in candidates if heading and heading not in returned_headings),
                _FIND_OUTLINE_LIMIT,
                format_label,
            )
        else:
            note = _("No section matches, so this is the start of the page.")
            selected = self._passage_index.passages[:1]
            listed = select_top_headings(headings, OutputLimit(size=2_000), format_label)
        return _Excerpt(
            join_passages(self._structure, selected),
            format_outline(listed, len(headings), format_label),
            join_sentences([note, *_list_anchor_hints(fragment, bool(listed))]),
        )


def _validate_part_number(number: int, part_count: int) -> None:
    if number > part_count:
        problem = _("The page ends with part {number}.").format(number=part_count)
        raise InvalidInput(problem, _("Request that number or a lower one."))


def _format_label(heading: Heading, fragment: Fragment, part_number: int | None = None) -> str:
    """Return the anchor and part of `heading`. A URL with a route cannot take an anchor."""
    anchor = "" if fragment.is_route else f" #{heading.anchor}"
    return f"{anchor} (part {part_number})" if part_number else anchor


def _list_anchor_hints(fragment: Fragment, has_outline: bool) -> list[str]:
    has_anchors = has_outline and not fragment.is_route
    return [_("To read one section, add its #anchor to the URL.")] if has_anchors else []


def _format_find_hint(fragment: Fragment, request: PageRequest) -> str:
    if not request.is_url_only:
        return _("To search the page, pass keywords as find.")
    route = fragment.prefix if fragment.is_route else ""
    hint = _("To search the page, end the URL with `{fragment}`.")
    return hint.format(fragment=f"#{route}{DIRECTIVE_DELIMITER}text=WORDS")


def _format_next_part_hint(number: int, fragment: Fragment, request: PageRequest) -> str:
    if not request.is_url_only:
        hint = _("To continue, call again with the same url and part={number}.")
        return hint.format(number=number)
    hint = _("To continue, end the URL with `{fragment}`.")
    return hint.format(fragment=f"#{fragment.prefix}{DIRECTIVE_DELIMITER}part={number}")
