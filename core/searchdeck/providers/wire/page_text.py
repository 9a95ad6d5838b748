"""Reads the text of a fetched page from a service's response."""

from collections.abc import Mapping

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _


def require_page_text(document: Mapping[str, object], name: str) -> str:
    """Return the text in the field `name`.

    Raise `CallFailure` for a bad response if it is missing, and for an unreadable page if it is
    empty.
    """
    if name not in document:
        raise CallFailure(Cause.BAD_RESPONSE, _("the response has no “{name}”").format(name=name))
    text = document[name]
    if not isinstance(text, str) or not text.strip():
        raise CallFailure(Cause.PAGE_UNREADABLE, _("the page is empty"))
    return text
