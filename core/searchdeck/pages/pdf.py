"""Converts a PDF to Markdown, with one heading for each page."""

from collections import defaultdict
from contextlib import closing, suppress
from itertools import islice

import pypdfium2

from searchdeck.pages.document import (
    MAX_MARKDOWN_LENGTH,
    MAX_PDF_PAGES,
    MAX_TITLE_LENGTH,
    ConversionCause,
    ConversionError,
    ConvertedPage,
    escape_block_markers,
)
from searchdeck.text import collapse_whitespace, strip_unprintable

_MAX_BOOKMARK_COUNT = 2_000
_MAX_HEADING_LENGTH = 120


def convert_pdf(content: bytes) -> ConvertedPage:
    """Return the text of the first `MAX_PDF_PAGES` pages of the PDF in `content`."""
    try:
        with closing(pypdfium2.PdfDocument(content)) as document:
            page_count = len(document)
            title = _read_title(document)
            bookmark_titles = _read_bookmark_titles(document)
            texts = _extract_pages(document)
    except pypdfium2.PdfiumError as error:
        is_encrypted = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
        cause = ConversionCause.ENCRYPTED if is_encrypted else ConversionCause.MALFORMED
        raise ConversionError(cause) from error
    if not any(texts):
        raise ConversionError(ConversionCause.NO_TEXT)
    blocks = [
        f"{_format_heading(index + 1, bookmark_titles[index])}\n\n{text}".rstrip()
        for index, text in enumerate(texts)
    ]
    truncated = len(texts) < page_count
    if truncated:
        blocks.append(f"[Truncated: only the first {len(texts)} of {page_count} pages were read.]")
    return ConvertedPage(title, "\n\n".join(blocks), truncated)


def _read_title(document: pypdfium2.PdfDocument) -> str:
    try:
        return collapse_whitespace(document.get_metadata_value("Title")[:MAX_TITLE_LENGTH])
    except UnicodeDecodeError:
        return ""


def _read_bookmark_titles(document: pypdfium2.PdfDocument) -> defaultdict[int, list[str]]:
    """Return the titles of the bookmarks in `document`, by the index of their page."""
    titles = defaultdict(list)
    for bookmark in islice(document.get_toc(), _MAX_BOOKMARK_COUNT):
        with suppress(UnicodeDecodeError, pypdfium2.PdfiumError):
            title = collapse_whitespace(bookmark.get_title()[:_MAX_HEADING_LENGTH])
            if title and (destination := bookmark.get_dest()):
                titles[destination.get_index()].append(title)
    return titles


def _format_heading(page_number: int, bookmark_titles: list[str]) -> str:
    # A title must not be parsed as an anchor.
    summary = "; ".join(bookmark_titles).replace("{#", "{ #")
    title = f"Page {page_number}: {summary}" if summary else f"Page {page_number}"
    if len(title) > _MAX_HEADING_LENGTH:
        title = f"{title[: _MAX_HEADING_LENGTH - 1]}…"
    return f"## {title} {{#page={page_number}}}"


def _extract_pages(document: pypdfium2.PdfDocument) -> list[str]:
    texts = []
    total_length = 0
    for index in range(min(len(document), MAX_PDF_PAGES)):
        with closing(document[index]) as page, closing(page.get_textpage()) as text_page:
            text = escape_block_markers(strip_unprintable(text_page.get_text_bounded()).strip())
        texts.append(text)
        total_length += len(text)
        if total_length >= MAX_MARKDOWN_LENGTH:
            break
    return texts
