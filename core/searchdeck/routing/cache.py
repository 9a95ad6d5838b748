"""Recent searches, in this process's memory only."""

import time
from collections import OrderedDict
from collections.abc import Hashable

from searchdeck.providers.base import SearchResponse

MAX_SEARCHES = 200
MAX_ENTRY_CHARACTERS = 50_000


class SearchCache:
    """A size-limited cache of search responses."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[float, SearchResponse]] = OrderedDict()

    def get(self, cache_key: Hashable, ttl_seconds: float) -> SearchResponse | None:
        # The wall clock, because the monotonic one stands still while the machine sleeps.
        stored_at, response = self._entries.get(cache_key, (0, None))
        return response if 0 <= time.time() - stored_at < ttl_seconds else None

    def put(self, cache_key: Hashable, response: SearchResponse) -> None:
        size = len(str(response.answer)) + sum(
            len(f"{hit.title}{hit.snippet}{hit.url}") for hit in response.hits
        )
        if size <= MAX_ENTRY_CHARACTERS:
            self._entries[cache_key] = (time.time(), response)
            self._entries.move_to_end(cache_key)
            if len(self._entries) > MAX_SEARCHES:
                self._entries.popitem(last=False)
