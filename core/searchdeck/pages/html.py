"""Converts the main content of an HTML page to Markdown."""

import re
from contextlib import suppress
from itertools import islice

import turbohtml
from turbohtml import Document, Element, Markdown, Text

from searchdeck.pages.anchors import append_anchors, mark_anchors
from searchdeck.pages.code_blocks import normalize_code_blocks
from searchdeck.pages.document import (
    MAX_MARKDOWN_LENGTH,
    MAX_TITLE_LENGTH,
    ConversionCause,
    ConversionError,
    ConvertedPage,
    escape_block_markers,
)
from searchdeck.pages.links import normalize_links, resolve_url
from searchdeck.pages.main_content import remove_boilerplate
from searchdeck.pages.placeholders import PlaceholderDetector
from searchdeck.pages.tables import normalize_tables
from searchdeck.text import collapse_whitespace, strip_unprintable

MAX_TAG_COUNT = 150_000
"""The input is truncated after this many `<` characters, which bounds the parser's time."""
_MAX_DEPTH = 80
_MAX_FILTERED_ELEMENT_COUNT = 30_000
"""A page with more elements keeps its boilerplate, which is a negligible part of it."""
_MAX_REWRITE_COUNT = 5_000
_MAX_RETRY_SIZE = 100_000

_EXPONENT = re.compile(r"[-+\u2212]?\d+|[a-z]")
_TAG_LIMIT = re.compile(rb"(?:[^<]*+<){%d}" % (MAX_TAG_COUNT + 1))
_BACKSLASH_LINE = re.compile(r"^([ >]*+)\\$", re.MULTILINE)
_NON_TEXT_ELEMENTS = (
    "script, style, template, svg, canvas, iframe, object, embed, video, audio, map, noframes,"
    " noembed, input, select, textarea, title, meta, link, .katex-html, .ttc"
)
_MARKDOWN_OPTIONS = Markdown(
    inline=Markdown.Inline(ignore_emphasis=True),
    images=Markdown.Images(mode="ignore"),
    tables=Markdown.Tables(cell_blocks="text"),
    escaping=Markdown.Escaping(mode="none", asterisks=False, underscores=False),
)


def convert_html(content: bytes, charset: str | None, url: str) -> ConvertedPage:
    """Return the main content of the page at `url`. `charset` is the one in the HTTP header."""
    if content.count(b"<") > MAX_TAG_COUNT and (limit := _TAG_LIMIT.match(content)):
        page = convert_html(content[: limit.end() - 1], charset, url)
        return page._replace(truncated=True)
    try:
        return _convert_document(_parse_html(content, charset), url, keeps_boilerplate=False)
    except ConversionError as error:
        if error.cause is not ConversionCause.NO_TEXT or len(content) > _MAX_RETRY_SIZE:
            raise
    # The page may consist of navigation, as a site map does.
    return _convert_document(_parse_html(content, charset), url, keeps_boilerplate=True)


def _convert_document(document: Document, url: str, *, keeps_boilerplate: bool) -> ConvertedPage:
    title_element = document.find("title")
    title = collapse_whitespace(title_element.text[:MAX_TITLE_LENGTH]) if title_element else ""
    if (body := document.find("body")) is None:
        raise ConversionError(ConversionCause.NO_TEXT)
    detector = PlaceholderDetector(document)
    base = document.find("base", href=True)
    base_url = (base and resolve_url(url, base.attr("href") or "")) or url
    markdown = _convert_body(body, base_url, keeps_boilerplate=keeps_boilerplate)
    if cause := detector.detect_cause(title, markdown):
        raise ConversionError(cause)
    return ConvertedPage(title, markdown[:MAX_MARKDOWN_LENGTH], len(markdown) > MAX_MARKDOWN_LENGTH)


def _parse_html(content: bytes, charset: str | None) -> Document:
    with suppress(LookupError, ValueError):
        return turbohtml.parse(content, encoding=charset, detect_encoding=True, positions=False)
    return turbohtml.parse(content, detect_encoding=True, positions=False)


def _convert_body(body: Element, base_url: str, *, keeps_boilerplate: bool) -> str:
    body.remove(_NON_TEXT_ELEMENTS)
    _flatten_deep_elements(body)
    body.remove("button:not(h1 *, h2 *, h3 *, h4 *, dt *)")
    _replace_formulas(body)
    normalize_code_blocks(body)
    mark_anchors(body)
    normalize_tables(body)
    is_huge = any(islice(body.iter_elements(), _MAX_FILTERED_ELEMENT_COUNT, None))
    if not keeps_boilerplate and not is_huge:
        remove_boilerplate(body)
    append_anchors(body)
    normalize_links(body, base_url)
    _escape_prose(body)
    for item in body.select("li")[:_MAX_REWRITE_COUNT]:
        if next(item.stripped_strings, None) is None:
            item.extract()
    for superscript in body.select("sup:not(:has(*), a *)")[:_MAX_REWRITE_COUNT]:
        if _EXPONENT.fullmatch(superscript.text):
            superscript.insert(0, Text("^"))
    return _render_markdown(body)


def _flatten_deep_elements(body: Element) -> None:
    """Replace the markup below `_MAX_DEPTH` with its text, which bounds the later passes."""
    for element in body.select("body" + " > *" * _MAX_DEPTH + ":has(> *)"):
        element.set_text(" ".join(element.stripped_strings))


def _replace_formulas(body: Element) -> None:
    """Replace MathML with its TeX source, and images that stand for text with their `alt`."""
    selector = "math:not(math *), img[alt]:is(.math *, [class*=math], [class*=formula], td > *)"
    for element in body.select(selector)[:_MAX_REWRITE_COUNT]:
        if element.tag == "img":
            element.replace_with(Text(element.attr("alt") or ""))
            continue
        annotation = element.select_one("annotation[encoding*=tex]")
        if source := annotation.text if annotation else element.attr("alttext"):
            element.replace_with(Text(f"${source.strip()}$"))


def _render_markdown(body: Element) -> str:
    markdown = body.to_markdown(_MARKDOWN_OPTIONS)
    # The renderer writes a backslash for a `br` on an empty line. One in code must stay.
    if "\\\n" in markdown and not any(
        _BACKSLASH_LINE.search(block.text) for block in body.iter_elements("pre")
    ):
        markdown = _BACKSLASH_LINE.sub(r"\1", markdown)
    return strip_unprintable(markdown[: 2 * MAX_MARKDOWN_LENGTH]).strip()


def _escape_prose(body: Element) -> None:
    """Escape the text outside code that Markdown would parse as a heading or a code fence."""
    text = body.text
    if not any(marker in text for marker in ("# ", "```", "~~~")):
        return
    for node in body.descendants:
        if type(node) is Text and node.data.lstrip().startswith(("#", "```", "~~~")):
            parent = node.parent
            if isinstance(parent, Element) and parent.tag != "code":
                node.data = escape_block_markers(node.data.lstrip())
