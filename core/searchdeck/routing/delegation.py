"""Delegates a call to the caller's own provider (Default) and checks the reported outcome."""

import asyncio
from html.parser import HTMLParser
from typing import override

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.providers.services.default import DEFAULT
from searchdeck.results import Caller, DelegationRequest, DelegationResult, Kind
from searchdeck.routing.attempt import AttemptTracker
from searchdeck.text import collapse_whitespace

_MAX_ERROR_DETAIL_LENGTH = 400
# A page with a script and less text than this is an app's loading placeholder.
_MIN_VISIBLE_CHARACTERS = 40
_INVISIBLE_TAGS = {"script", "style", "noscript", "template", "title", "svg"}
_CHUNK_SIZE = 16_384


class DelegationAbortedError(CallFailure):
    """The delegated call failed, and the caller accepts no other result."""


async def delegate_call(
    caller: Caller, delegation: DelegationRequest, tracker: AttemptTracker
) -> None:
    """Pass `delegation` to `caller`. Raise `CallFailure` if it gives no usable result."""
    assert caller.delegate is not None
    try:
        report = await caller.delegate(delegation)
    except asyncio.CancelledError:
        tracker.record_failure(CallFailure(Cause.CANCELLED), sent=True)
        raise
    cause, detail = report.failure, collapse_whitespace(report.complaint[:_MAX_ERROR_DETAIL_LENGTH])
    if cause is None and report.can_go_on and delegation.kind is Kind.FETCH:
        if report.page_status >= 400:
            cause, detail = Cause.PAGE_UNREADABLE, f"HTTP {report.page_status}"
        elif not await asyncio.to_thread(_has_text, report):
            cause, detail = Cause.PAGE_UNREADABLE, _("the page has no readable text")
    if cause is None:
        tracker.record_success(cost=None)
        return
    failure = (CallFailure if report.can_go_on else DelegationAbortedError)(
        cause, detail, _(DEFAULT.name)
    )
    tracker.record_failure(failure, sent=True)
    raise failure


def _has_text(report: DelegationResult) -> bool:
    if not report.page_is_html:
        return bool(report.page_content.strip())
    page, content = _VisibleTextCounter(), report.page_content
    for start in range(0, len(content), _CHUNK_SIZE):
        page.feed(content[start : start + _CHUNK_SIZE])
        if page.characters >= _MIN_VISIBLE_CHARACTERS:
            return True
    page.close()
    return page.characters >= (_MIN_VISIBLE_CHARACTERS if page.has_script else 1)


class _VisibleTextCounter(HTMLParser):
    """Counts the visible characters of an HTML page."""

    def __init__(self) -> None:
        super().__init__()
        self.characters = 0
        self.has_script = False
        self._hidden_by: str | None = None

    @override
    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.has_script |= tag == "script"
        if self._hidden_by is None and tag in _INVISIBLE_TAGS:
            self._hidden_by = tag

    @override
    def handle_endtag(self, tag: str) -> None:
        if tag == self._hidden_by:
            self._hidden_by = None

    @override
    def handle_data(self, data: str) -> None:
        if self._hidden_by is None:
            self.characters += len(data.strip())
