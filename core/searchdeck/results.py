"""Data types for the callers and results of calls."""

import json
import sys
from bisect import bisect_right
from collections.abc import Awaitable, Callable
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.errors import Cause


class Kind(StrEnum):
    """The operation that a call performs."""

    SEARCH = "search"
    FETCH = "fetch"


VISION = "vision"
"""Image description, which has no route of its own."""


class SkippedProvider(Struct, frozen=True):
    """A provider from which a call failed over, and the cause."""

    provider: str
    cause: Cause


def encode_skipped_providers(skipped_providers: tuple[SkippedProvider, ...]) -> str | None:
    return " ".join(f"{skipped.provider}:{skipped.cause}" for skipped in skipped_providers) or None


class DelegationRequest(Struct, frozen=True, kw_only=True):
    """Asks the caller to serve a call with its own provider, which is what Default means."""

    kind: Kind
    passed_over: tuple[SkippedProvider, ...]
    is_private: bool
    """Whether the URL may be private, so that only a local fetch may receive it."""
    has_date_filter: bool
    seconds: float | None
    """The time within which the caller must report. Set only if other providers follow."""


class DelegationResult(Struct, frozen=True, kw_only=True):
    """The outcome of a call that was delegated to the caller's own provider."""

    failure: Cause | None = None
    complaint: str = ""
    can_go_on: bool = False
    """Whether the caller waits for the result of a failover to another provider."""
    page_status: int = 200
    page_content: str = ""
    page_is_html: bool = False


class Caller(Struct, frozen=True, kw_only=True):
    """The origin of a call, and its capabilities."""

    name: str
    may_prompt: bool
    """Whether a user is present to respond to a keyring prompt."""
    updates_cooldowns: bool = True
    """Whether its failures start cooldowns and its successes clear them."""
    delegate: Callable[[DelegationRequest], Awaitable[DelegationResult]] | None = None
    """Runs a call on the caller's own provider. If None, Default is skipped."""
    is_agent: bool = True
    """Whether a model, rather than the user, chose the input."""
    uses_cache: bool = True
    is_test: bool = False
    """Whether the call ignores state cached by earlier calls."""


DSH = Caller(name="dsh", may_prompt=False)
USER = Caller(name="user", may_prompt=True, is_agent=False)
TEST = Caller(name="test", may_prompt=True, is_agent=False, uses_cache=False, is_test=True)
COMPARE = Caller(
    name="compare", may_prompt=True, is_agent=False, uses_cache=False, updates_cooldowns=False
)


class Source(Struct, frozen=True):
    """One web page in a search result."""

    url: str
    title: str | None = None
    snippet: str | None = None
    published_at: str | None = None


class DateFilterSupport(StrEnum):
    """How much of a search's date range the provider applied."""

    FULL = "full"
    PARTIAL = "partial"
    NONE = "none"


class SearchResult(Struct, frozen=True):
    """The normalized result of a search."""

    provider: str
    content: str | None
    sources: tuple[Source, ...]
    shortened_query: str | None
    latency_seconds: float
    passed_over: tuple[SkippedProvider, ...] = ()
    date_filter: DateFilterSupport | None = None
    """None means that the search had no date range."""


class ImageDescription(Struct, frozen=True):
    """The result of a vision call."""

    provider: str
    text: str
    model: str
    tokens: int | None
    latency_seconds: float
    passed_over: tuple[SkippedProvider, ...] = ()


class OutputLimit(Struct, frozen=True, kw_only=True):
    """The maximum length of a text that a caller accepts at once."""

    size: int
    """UTF-16 code units, or with `counts_json_bytes` the bytes of the text as a JSON string."""
    lines: int = sys.maxsize
    counts_json_bytes: bool = False

    def fits(self, text: str) -> bool:
        return (
            len(text) <= self.size
            and self._measure_size(text) <= self.size
            and text.count("\n") <= self.lines
        )

    def get_fitting_length(self, text: str) -> int:
        """Return the length of the longest prefix of `text` that is within this limit."""
        max_length = min(len(text), self.size)
        if self.fits(text[:max_length]):
            return max_length
        lengths = range(1, max_length)
        return bisect_right(lengths, False, key=lambda length: not self.fits(text[:length]))

    def subtract(self, text: str) -> OutputLimit:
        """Return the limit that remains after `text`."""
        size, lines = self._measure_size(text) if text else 0, text.count("\n")
        return replace(self, size=self.size - size, lines=self.lines - lines)

    def _measure_size(self, text: str) -> int:
        if self.counts_json_bytes:
            return len(json.dumps(text, ensure_ascii=False).encode(errors="replace"))
        return len(text.encode("utf-16-le", errors="replace")) // 2


class PageRequest(Struct, frozen=True, kw_only=True):
    """What a caller wants of a page, in addition to the fragment of its URL."""

    find: str = ""
    part_number: int | None = None
    output_limit: OutputLimit | None = None
    """If None, the selected content is returned whole."""
    is_url_only: bool = False
    """Whether the caller can pass only a URL, so that notes must name fragments."""


WHOLE_PAGE_REQUEST = PageRequest()
# DSH omits the middle of a result of about 50,000 characters, which includes the URL and the notes.
DSH_PAGE_REQUEST = PageRequest(output_limit=OutputLimit(size=45_000), is_url_only=True)


class OutlineEntry(Struct, frozen=True):
    """One heading of a page."""

    title: str
    level: int
    anchor: str


class Page(Struct, frozen=True):
    """The result of a fetch. `content` is what the request selected from the page."""

    provider: str
    url: str
    content: str
    latency_seconds: float
    passed_over: tuple[SkippedProvider, ...] = ()
    status: int = 200
    """The HTTP status of the page itself, if the service reports it."""
    truncated: bool = False
    title: str = ""
    is_converted: bool = False
    """Whether `content` is known to be converted from HTML or PDF, and so has other lines."""
    outline: tuple[OutlineEntry, ...] = ()
    """Every heading of the whole page."""
    outline_text: str = ""
    """The outline to show before `content`, if that is not all that was requested."""
    note: str = ""
    """Says what `content` is and how to get the rest. It contains no text of the page."""

    def format_body(self) -> str:
        return f"{self.outline_text}\n\n{self.content}" if self.outline_text else self.content

    def format_text(self, notice: str) -> str:
        """Return `notice`, the outline, the content and the note as one text."""
        return "\n\n".join(filter(None, (notice, self.format_body(), self.note)))
