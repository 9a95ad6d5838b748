"""Shows other processes whether an MCP server or a DSH worker is running.

A running process holds a shared lock on an empty SQLite file. The operating system releases the
lock however the process exits. `filelock` is not used because it imports asyncio, which is a third
of an idle MCP server's memory.
"""

import os
import sqlite3
import zlib
from contextlib import closing, suppress
from typing import Self

from searchdeck.storage.paths import Paths

# Long enough to outlast another process's probe.
_PROBE_TIMEOUT_SECONDS = 0.05


class LivenessLock:
    """The lock that running processes hold for `name`, an MCP client or a DSH profile.

    All MCP servers of a client share one file, which remains as evidence that one has started.
    Each worker has a file of its own, with its process id in `prefix`.
    """

    def __init__(self, paths: Paths, name: str, *, prefix: str = "mcp") -> None:
        self._file = paths.locks / _build_file_name(prefix, name)
        self._connection: sqlite3.Connection | None = None

    @classmethod
    def create_for_worker(cls, paths: Paths, name: str) -> Self:
        return cls(paths, name, prefix=f"worker-{os.getpid()}")

    @classmethod
    def list_for_workers(cls, paths: Paths, name: str) -> list[Self]:
        """Return the locks of all workers for `name`, including workers that were killed."""
        files = paths.locks.glob(_build_file_name("worker-*", name))
        return [cls(paths, name, prefix=file.name.rpartition("-")[0]) for file in files]

    def acquire(self) -> None:
        """Hold the lock until `release`. Raise `OSError` or `sqlite3.Error` on failure."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._connection = sqlite3.connect(self._file, timeout=0.2, isolation_level=None)
        try:
            self._connection.execute("BEGIN")
            self._connection.execute("SELECT * FROM sqlite_master")
        except sqlite3.Error:
            self.release()
            raise

    def try_acquire(self) -> None:
        with suppress(OSError, sqlite3.Error):
            self.acquire()

    def release(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def has_started(self) -> bool:
        with suppress(OSError):
            return self._file.exists()
        return False

    def is_running(self, timeout_seconds: float = _PROBE_TIMEOUT_SECONDS) -> bool:
        """Return whether the lock is still held after `timeout_seconds`."""
        try:
            uri = f"{self._file.absolute().as_uri()}?mode=rw"
            with closing(sqlite3.connect(uri, timeout=timeout_seconds, uri=True)) as probe:
                probe.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        return False

    def delete_if_idle(self, timeout_seconds: float = _PROBE_TIMEOUT_SECONDS) -> None:
        if not self.is_running(timeout_seconds):
            with suppress(OSError):
                self._file.unlink()


def _build_file_name(prefix: str, name: str) -> str:
    return f"{prefix}-{zlib.crc32(name.encode(errors='surrogatepass')):08x}.lock"
