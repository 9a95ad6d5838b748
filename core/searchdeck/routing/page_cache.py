"""Keeps recent pages in this process's memory, and lets concurrent calls share one download."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from typing import NamedTuple

from searchdeck.errors import CallFailure
from searchdeck.pages.selection import PageIndex
from searchdeck.results import Page
from searchdeck.routing.call import Call
from searchdeck.settings.sections import DEFAULT_PROVIDER

MAX_PAGES = 100
MAX_CHARACTERS = 4_000_000
CONTINUATION_SECONDS = 3_600
"""How long a page serves its later parts, whose boundaries a new download could shift."""


class IndexedPage(NamedTuple):
    """A whole page, and the index from which its sections are selected."""

    page: Page
    page_index: PageIndex


class PageKey(NamedTuple):
    """A URL without its anchor, and the `variant` of all else that determines its page."""

    url: str
    variant: Hashable


class _Entry(NamedTuple):
    stored_at: float
    indexed_page: IndexedPage


class _Download:
    """A download in progress. `failure` is set if it also applies to the calls that wait."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.finished = asyncio.Event()
        self.failure: CallFailure | None = None

    @property
    def was_delegated(self) -> bool:
        """Whether the caller's own provider ran, whose outcome no other call can use."""
        return self.call.caller.delegate is not None and any(
            attempt.provider == DEFAULT_PROVIDER for attempt in self.call.attempts
        )


class PageCache:
    """A least-recently-used cache. The newest page is kept even if it exceeds `MAX_CHARACTERS`."""

    def __init__(self) -> None:
        self._entries: OrderedDict[PageKey, _Entry] = OrderedDict()
        self._downloads: dict[PageKey, _Download] = {}

    async def get_or_download(
        self,
        key: PageKey,
        max_age_seconds: float,
        call: Call,
        download_page: Callable[[], Awaitable[IndexedPage]],
    ) -> IndexedPage:
        """Return the page for `key`, and run `download_page` only if no other call provides it.

        If the call that downloads is canceled, one of those that wait for it takes over.
        """
        while (
            max_age_seconds
            and not self._get_page(key, max_age_seconds)
            and (other := self._downloads.get(key))
        ):
            await other.finished.wait()
            if other.was_delegated:
                break
            if other.failure:
                for attempt in other.call.attempts:
                    call.begin_attempt(attempt.provider, attempt.key_id).outcome = attempt.outcome
                raise other.failure
        if cached_page := self._get_page(key, max_age_seconds):
            self._entries.move_to_end(key)
            return cached_page
        download = self._downloads[key] = _Download(call)
        try:
            indexed_page = await download_page()
            self._store_page(key, indexed_page)
            return indexed_page
        except CallFailure as failure:
            download.failure = failure
            raise
        finally:
            if self._downloads.get(key) is download:
                del self._downloads[key]
            download.finished.set()

    def _get_page(self, key: PageKey, max_age_seconds: float) -> IndexedPage | None:
        # The wall clock, because the monotonic one stands still while the machine sleeps.
        entry = self._entries.get(key)
        is_fresh = entry and 0 <= time.time() - entry.stored_at < max_age_seconds
        return entry.indexed_page if entry and is_fresh else None

    def _store_page(self, key: PageKey, indexed_page: IndexedPage) -> None:
        """Store `indexed_page` under `key`, and under its final URL if it was redirected."""
        page = indexed_page.page
        if page.provider == DEFAULT_PROVIDER or page.status >= 400:
            return
        entry = _Entry(time.time(), indexed_page)
        # A service's final URL can lack the client-side route or query that selected the page.
        is_selector_lost = "#" in key.url or ("?" in key.url and "?" not in page.url)
        for url in [key.url] if is_selector_lost else [page.url, key.url]:
            self._entries[key._replace(url=url)] = entry
            self._entries.move_to_end(key._replace(url=url))
        while next(iter(self._entries.values())) is not entry and self._is_over_capacity():
            self._entries.popitem(last=False)

    def _is_over_capacity(self) -> bool:
        lengths = {
            id(entry): len(entry.indexed_page.page.content) for entry in self._entries.values()
        }
        return len(lengths) > MAX_PAGES or sum(lengths.values()) > MAX_CHARACTERS
