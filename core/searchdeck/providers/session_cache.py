"""Caches a provider's state between calls with one key and one set of options."""

import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asyncio import Lock


_TTL_SECONDS = 1800


class SessionCache:
    """Caches values that a call had to load, such as a session or a model name."""

    def __init__(self) -> None:
        self.provider_state: dict[str, Any] = {}
        """Provider-specific values, kept for the lifetime of the process."""
        self._entries: dict[str, tuple[float, Any]] = {}
        self._load_locks: dict[str, Lock] = {}

    async def get_or_load[T](self, name: str, load: Callable[[], Awaitable[T]]) -> T:
        """Return the cached value of `name`, or await `load`.

        Concurrent calls share one load, and a failure is not cached.
        """
        import asyncio

        async with self._load_locks.setdefault(name, asyncio.Lock()):
            if name not in self._entries or time.time() - self._entries[name][0] > _TTL_SECONDS:
                self._entries[name] = (time.time(), await load())
            value: T = self._entries[name][1]
            return value

    def invalidate(self, name: str) -> None:
        self._entries.pop(name, None)
