"""The result and the errors of a conversion. Importing this module loads no parser."""

import re
from enum import StrEnum
from typing import NamedTuple

from searchdeck.i18n import N_, _

MAX_PDF_PAGES = 300
MAX_MARKDOWN_LENGTH = 5_000_000
MAX_TITLE_LENGTH = 500

_BLOCK_MARKER = re.compile(r"^(?=#{1,6} |```|~~~)", re.MULTILINE)


class ConvertedPage(NamedTuple):
    """A document as Markdown. `truncated` is true if a limit excluded the end of the document."""

    title: str
    markdown: str
    truncated: bool = False
    is_converted: bool = True
    """False for a text file, whose lines are unchanged."""


class ConversionCause(StrEnum):
    """The reason why a document has no Markdown form."""

    UNSUPPORTED_TYPE = "unsupported_type"
    NEEDS_SCRIPTS = "needs_scripts"
    BOT_WALL = "bot_wall"
    MALFORMED = "malformed"
    ENCRYPTED = "encrypted"
    NO_TEXT = "no_text"


_MESSAGES = {
    ConversionCause.UNSUPPORTED_TYPE: N_("the content type is not HTML, text or PDF"),
    ConversionCause.NEEDS_SCRIPTS: N_("the page requires JavaScript"),
    ConversionCause.BOT_WALL: N_("the site returned a bot check instead of the page"),
    ConversionCause.MALFORMED: N_("the file is malformed"),
    ConversionCause.ENCRYPTED: N_("the PDF is password-protected"),
    ConversionCause.NO_TEXT: N_("the document contains no text"),
}


class ConversionError(Exception):
    """A failed conversion. Its string form describes `cause` in the active language."""

    def __init__(self, cause: ConversionCause) -> None:
        super().__init__(_(_MESSAGES[cause]))
        self.cause = cause


def escape_block_markers(text: str) -> str:
    """Return `text` with a backslash before each line that would start a heading or a fence."""
    return _BLOCK_MARKER.sub(r"\\", text)
