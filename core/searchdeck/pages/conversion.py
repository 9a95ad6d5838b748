"""Selects the converter for a downloaded document."""

import re
from contextlib import suppress
from email.message import Message

from turbohtml.detect import detect

from searchdeck.pages.document import ConversionCause, ConversionError, ConvertedPage
from searchdeck.pages.html import convert_html
from searchdeck.text import strip_unprintable

_HTML_TYPES = {"text/html", "application/xhtml+xml"}
# Servers give these types to source files too: a TypeScript file is often video/mp2t.
_AMBIGUOUS_TYPE = re.compile(r"|\w+/octet-stream|application/(?:x-.+|typescript)|video/mp2t")
_TEXT_TYPE = re.compile(
    r"text/.+|application/(?:.+\+|x-)?(?:json|ndjson|xml|yaml|toml|javascript|sh|sql|markdown)"
)
_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|head|body|!--)", re.I)
_SNIFF_LENGTH = 1_024


def convert_document(content: bytes, content_type: str, url: str) -> ConvertedPage:
    """Return `content`, downloaded from `url`, as Markdown, or raise `ConversionError`.

    `content_type` is the value of the Content-Type header, or "" if there was none.
    """
    header = Message()
    header["Content-Type"] = content_type
    charset = header.get_content_charset() or None
    media_type = content_type.partition(";")[0].strip().lower()
    if _AMBIGUOUS_TYPE.fullmatch(media_type) and not _TEXT_TYPE.fullmatch(media_type):
        media_type = _sniff_media_type(content[:_SNIFF_LENGTH])
    if media_type == "application/pdf" or content.startswith(b"%PDF-"):
        # Only a PDF pays for loading PDFium.
        from searchdeck.pages.pdf import convert_pdf

        return convert_pdf(content)
    if media_type in _HTML_TYPES:
        return convert_html(content, charset, url)
    if not _TEXT_TYPE.fullmatch(media_type):
        raise ConversionError(ConversionCause.UNSUPPORTED_TYPE)
    text = strip_unprintable(_decode_text(content, charset)).removeprefix("\ufeff")
    if not text.strip():
        raise ConversionError(ConversionCause.NO_TEXT)
    return ConvertedPage("", text, is_converted=False)


def _sniff_media_type(prefix: bytes) -> str:
    if _HTML_START.match(prefix):
        return "text/html"
    return "application/octet-stream" if re.search(rb"[\0-\x08]", prefix) else "text/plain"


def _decode_text(content: bytes, charset: str | None) -> str:
    """Decode `content` as `charset` if that is a WHATWG label, or else as the detected encoding."""
    if charset:
        with suppress(LookupError, ValueError):
            return content.decode(f"whatwg-{charset}")
    return content.decode(detect(content).codec or "utf-8", "replace")
