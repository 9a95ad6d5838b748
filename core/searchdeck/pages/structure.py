"""Locates the headings, anchors, code fences and block boundaries of a Markdown page."""

import re
from bisect import bisect_right
from collections import Counter
from operator import attrgetter
from typing import NamedTuple
from urllib.parse import unquote

DEFINITION_LEVEL = 7
"""The level of an anchored line that is not a heading, such as a function's signature."""

_MAX_HEADING_COUNT = 10_000
_MAX_HEADING_LINE_LENGTH = 2_000
_MAX_TITLE_LENGTH = 200
_FENCE = re.compile(r"(?P<indent>[ \t>]*+(?:(?:[-*+]|\d{1,3}[.)]) ++)?)(?P<marker>`{3,}+|~{3,}+)")
_ATX_HEADING = re.compile(r"(?P<marker>#{1,6})[ \t]+(?P<text>\S.*)")
_SETEXT_UNDERLINE = re.compile(r"={3,}|-{3,}")
_EXPLICIT_ANCHOR = re.compile(r" \{#([^\s{}]++)\}(?= \{#|$)")
_PERMALINK = re.compile(r'\[\\?[#¶§🔗\u200b\uf0c1 ]?\]\([^\s#()]*+#([^\s()]++)(?: "[^"]*+")?\)')
_LINK = re.compile(r"!?\[((?:[^\[\]]|\[[^\[\]]*+\])*+)\]\([^()]*+\)")
_INLINE_MARKUP = re.compile(r"\\(?=[^\w\s])|\\(?=_)|`|[¶\u200b]|(?<=\s)#+$|(?<=[)`])#$")
_BOLD_TEXT = re.compile(r"\*\*([^*]++)\*\*")
_NON_SLUG_CHARACTER = re.compile(r"[^\w\- ]")


class Span(NamedTuple):
    """The character offsets of a slice of a page. `end` is exclusive."""

    start: int
    end: int


class Heading(NamedTuple):
    """A heading or an anchored definition, whose line begins at offset `start`."""

    start: int
    level: int
    title: str
    slug: str
    """The anchor that GitHub generates for `title`, with a suffix if it is a duplicate."""
    explicit_anchors: tuple[str, ...]

    @property
    def anchor(self) -> str:
        return self.explicit_anchors[0] if self.explicit_anchors else self.slug


class CodeFence(NamedTuple):
    """A fenced code block, with the lines that open and close it."""

    start: int
    end: int
    opening_line: str
    closing_line: str


class PageStructure:
    """The structure of `text`, which is parsed once, in linear time."""

    def __init__(self, text: str, *, is_markdown: bool = True) -> None:
        """If `is_markdown` is false, `text` is source code and has no headings or fences."""
        self.text = text
        self.headings: list[Heading] = []
        self.fences: list[CodeFence] = []
        self.block_starts: list[int] = []
        """The offsets at which the text may be split. None directly follows a heading."""
        self._slug_counts: Counter[str] = Counter()
        self._parse_lines(is_markdown)

    def get_section(self, heading: Heading) -> Span:
        """Return the span of `heading` and its subsections. A class includes its members."""
        first_index = bisect_right(self.headings, heading.start, key=attrgetter("start"))
        for following in self.headings[first_index:]:
            is_member = following.level == DEFINITION_LEVEL and following.anchor.startswith(
                f"{heading.anchor}."
            )
            if following.level <= heading.level and not is_member:
                return Span(heading.start, following.start)
        return Span(heading.start, len(self.text))

    def find_enclosing_fence(self, offset: int) -> CodeFence | None:
        """Return the code fence that a split at `offset` would divide, or None."""
        index = bisect_right(self.fences, offset - 1, key=attrgetter("start"))
        return self.fences[index - 1] if index and offset < self.fences[index - 1].end else None

    def extract_text(self, span: Span) -> str:
        """Return the text of `span`. A code fence that it divides is reopened or closed."""
        text = self.text[span.start : span.end]
        if fence := self.find_enclosing_fence(span.start):
            text = f"{fence.opening_line}\n{text}"
        if fence := self.find_enclosing_fence(span.end):
            text = text.removesuffix("\n") + f"\n{fence.closing_line}\n"
        return text

    def _parse_lines(self, is_markdown: bool) -> None:
        lines = self.text.split("\n")
        line_end, is_block_start, follows_heading = 0, True, False
        open_fence: CodeFence | None = None
        for line, next_line in zip(lines, [*lines[1:], ""], strict=True):
            start, line_end = line_end, min(line_end + len(line) + 1, len(self.text))
            if open_fence:
                if _is_closing_line(line, open_fence):
                    self.fences.append(open_fence._replace(end=line_end))
                    open_fence, is_block_start = None, True
                continue
            if not line.strip():
                is_block_start = True
                continue
            if follows_heading and _SETEXT_UNDERLINE.fullmatch(line):
                continue
            heading = None
            if is_markdown and not (open_fence := self._parse_fence(line, start, is_block_start)):
                heading = self._parse_heading(line, next_line if is_block_start else "", start)
            if heading:
                self.headings.append(heading)
            if (is_block_start or heading or open_fence) and not follows_heading:
                self.block_starts.append(start)
            is_block_start, follows_heading = False, heading is not None
        if open_fence:
            self.fences.append(open_fence)

    def _parse_fence(self, line: str, start: int, is_block_start: bool) -> CodeFence | None:
        """Return the fence that `line` opens. Until it is closed, it ends with the text."""
        if not (match := _FENCE.match(line)) or len(line) > _MAX_TITLE_LENGTH:
            return None
        marker, info = match["marker"], line[match.end() :]
        # reStructuredText underlines a title with tildes.
        is_underline = marker.startswith("~~~~") and not info and not is_block_start
        if is_underline or marker[0] in info:
            return None
        indent = re.sub(r"[^\t>]", " ", match["indent"])
        return CodeFence(start, len(self.text), line, indent + marker)

    def _parse_heading(self, line: str, next_line: str, start: int) -> Heading | None:
        if len(line) > _MAX_HEADING_LINE_LENGTH or len(self.headings) >= _MAX_HEADING_COUNT:
            return None
        text = line.rstrip()
        if match := _ATX_HEADING.match(text):
            level, text = len(match["marker"]), match["text"]
        elif _SETEXT_UNDERLINE.fullmatch(next_line) and len(text) <= _MAX_TITLE_LENGTH:
            level = 1 if next_line.startswith("=") else 2
        elif "#" in text:
            level = DEFINITION_LEVEL
        else:
            return None
        anchors = (*_EXPLICIT_ANCHOR.findall(text), *map(unquote, _PERMALINK.findall(text)))
        if level == DEFINITION_LEVEL and not anchors:
            return None
        text = _LINK.sub(r"\1", _PERMALINK.sub("", _EXPLICIT_ANCHOR.sub("", text)))
        text = _INLINE_MARKUP.sub("", _BOLD_TEXT.sub(r"\1", text))
        title = " ".join(text.split())[:_MAX_TITLE_LENGTH]
        slug = "" if level == DEFINITION_LEVEL else self._generate_slug(title)
        return Heading(start, level, title, slug, anchors)

    def _generate_slug(self, title: str) -> str:
        slug = _NON_SLUG_CHARACTER.sub("", title.lower()).replace(" ", "-") or "section"
        duplicate_count = self._slug_counts[slug]
        self._slug_counts[slug] += 1
        return f"{slug}-{duplicate_count}" if duplicate_count else slug


def _is_closing_line(line: str, fence: CodeFence) -> bool:
    marker, content = fence.closing_line.lstrip(" \t>"), line.rstrip()
    candidate = content.lstrip(" \t>" if ">" in fence.closing_line else " \t")
    extra_indent = (len(content) - len(candidate)) - (len(fence.closing_line) - len(marker))
    return candidate.startswith(marker) and not candidate.strip(marker[0]) and extra_indent < 4
