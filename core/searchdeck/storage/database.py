"""The SQLite file that all Searchdeck processes share."""

import errno
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.storage.files import hold_file_lock, translate_file_errors
from searchdeck.storage.migrations import FORMAT, migrate_database, read_format_version
from searchdeck.storage.paths import Paths

_WRITE_TIMEOUT_SECONDS = 5
# Only a program that locks the whole file keeps a reader waiting.
_READ_TIMEOUT_SECONDS = 1
_SHORT_TIMEOUT_SECONDS = 0.05
_BUSY_STATE_TTL_SECONDS = 60
_MIN_FREE_BYTES = 256 * 1024


class LedgerBusy(SearchdeckError):
    """Another program holds the file's lock, so trying later may work."""


class _Session:
    """One connection, which is reopened when the file at its path is moved or replaced."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.connection: sqlite3.Connection | None = None
        self.inode: int | None = None
        self.timeout_seconds: float | None = None
        self.busy_at: float | None = None

    def close(self) -> None:
        with self.lock:
            if self.connection:
                self.connection.close()
            self.connection = self.timeout_seconds = None


class Database:
    """The ledger's SQLite database.

    It opens on first use and is thread-safe; reads never wait for a write.
    """

    def __init__(self, paths: Paths) -> None:
        self._path = paths.ledger
        self._creation_lock = paths.locks / "usage.lock"
        self._settings_path = paths.settings
        self._was_open = False
        self._reader = _Session()
        self._writer = _Session()
        self._writing_thread: int | None = None
        # Touched after each commit: not every system reports writes to a file that stays open.
        self.change_marker = paths.data / "usage.changed"
        self.loss_marker = paths.data / "usage.lost"

    @contextmanager
    def open_reader(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection for reading.

        Inside a write transaction, it sees the uncommitted changes.
        """
        is_writing = self._writing_thread == threading.get_ident()
        session = self._writer if is_writing else self._reader
        with self._use_session(session, _READ_TIMEOUT_SECONDS) as connection:
            self._require_known_format(connection)
            yield connection

    @contextmanager
    def begin_transaction(
        self, timeout_seconds: float = _WRITE_TIMEOUT_SECONDS
    ) -> Iterator[sqlite3.Connection]:
        """Yield a connection in a write transaction. A nested call joins the outer transaction."""
        with self._use_session(self._writer, timeout_seconds) as connection:
            if connection.in_transaction:
                yield connection
                return
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                self._require_known_format(connection)
                self._writing_thread = threading.get_ident()
                try:
                    yield connection
                finally:
                    self._writing_thread = None
            self.change_marker.touch()

    def truncate_wal(self, timeout_seconds: float) -> None:
        """Checkpoint and truncate the write-ahead log, so that neither it nor the file holds an
        outdated page.
        """
        with self._use_session(self._writer, timeout_seconds) as connection:
            is_busy = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        if is_busy:
            raise self._build_error(sqlite3.OperationalError("database is locked"), is_busy=True)

    def get_data_loss_time(self) -> datetime | None:
        """Return when this ledger replaced an earlier one, or None if it did not or the user has
        acknowledged it.
        """
        with translate_file_errors(self.loss_marker), suppress(FileNotFoundError):
            return datetime.fromtimestamp(self.loss_marker.stat().st_mtime, UTC)
        return None

    def get_settings_mtime(self) -> float:
        """Return the settings file's modification time in seconds since the epoch, or 0 if it is
        missing.
        """
        with translate_file_errors(self._settings_path), suppress(FileNotFoundError):
            return self._settings_path.stat().st_mtime
        return 0

    def acknowledge_data_loss(self) -> None:
        with self.begin_transaction():
            self.loss_marker.unlink(missing_ok=True)

    def require_writable_disk(self) -> None:
        """Raise if the ledger is read-only or its disk is full.

        Readers check this, because a process that cannot write cannot record that error either.
        """
        import shutil

        with translate_file_errors(self._path):
            if not all(os.access(path, os.W_OK) for path in (self._path, self._path.parent)):
                raise OSError(errno.EROFS, os.strerror(errno.EROFS))
            if shutil.disk_usage(self._path.parent).free < _MIN_FREE_BYTES:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def require_writable(self) -> None:
        """Raise if a write would fail because of the disk or a lock. This changes no file."""
        with self._use_session(self._writer, _READ_TIMEOUT_SECONDS) as connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.rollback()
        self.require_writable_disk()

    def close(self) -> None:
        self._reader.close()
        self._writer.close()
        self._was_open = False

    @contextmanager
    def _use_session(
        self, session: _Session, timeout_seconds: float
    ) -> Iterator[sqlite3.Connection]:
        with session.lock, translate_file_errors(self._path):
            # After a long busy timeout has expired, later calls use a short one.
            is_long_timeout = timeout_seconds >= _READ_TIMEOUT_SECONDS
            if session.busy_at and time.monotonic() - session.busy_at < _BUSY_STATE_TTL_SECONDS:
                timeout_seconds = _SHORT_TIMEOUT_SECONDS
            try:
                yield self._get_connection(session, timeout_seconds)
                session.busy_at = None
            except sqlite3.Error as error:
                is_busy = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
                if is_busy and is_long_timeout:
                    session.busy_at = time.monotonic()
                raise self._build_error(error, is_busy=is_busy) from error

    def _build_error(self, error: sqlite3.Error, *, is_busy: bool) -> SearchdeckError:
        problem = _("Cannot access the usage history in {path}: {reason}.").format(
            path=self._path, reason=error
        )
        if is_busy:
            return LedgerBusy(problem, _("Close the program that has it open."))
        return SearchdeckError(
            problem,
            _(
                "If the file is damaged, move or rename it to start a new one. Providers with a"
                " cap then stay blocked until you reset the count."
            ),
        )

    def _get_connection(self, session: _Session, timeout_seconds: float) -> sqlite3.Connection:
        connection = session.connection
        if connection and connection.in_transaction:
            return connection
        if connection is None or session.inode != _get_inode(self._path):
            session.close()
            connection = session.connection = self._open(timeout_seconds)
            session.inode = _get_inode(self._path)
        if session.timeout_seconds != timeout_seconds:
            connection.execute(f"PRAGMA busy_timeout = {timeout_seconds * 1000:.0f}")
            session.timeout_seconds = timeout_seconds
        return connection

    def _open(self, timeout_seconds: float) -> sqlite3.Connection:
        if not self._path.exists():
            self._require_not_removed()
            self._create_empty_file()
        connection = sqlite3.connect(
            self._path, timeout=timeout_seconds, isolation_level=None, check_same_thread=False
        )
        try:
            self._initialize_connection(connection)
        except BaseException:
            connection.close()
            raise
        self._was_open = True
        return connection

    def _require_not_removed(self) -> None:
        """Raise if the data was removed, so that a process that outlives "Remove everything"
        creates no new ledger.
        """
        if self._was_open and not (self.change_marker.exists() or self._settings_path.exists()):
            raise SearchdeckError(
                _("{path} is missing.").format(path=self._path), _("Restart Searchdeck.")
            )

    def _create_empty_file(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with hold_file_lock(self._creation_lock):
            # A moved ledger leaves its WAL index behind, which a running process still has open.
            if not self._path.exists():
                Path(f"{self._path}-shm").unlink(missing_ok=True)
                self._path.touch()

    def _initialize_connection(self, connection: sqlite3.Connection) -> None:
        if read_format_version(connection) < FORMAT:
            # The switch to WAL does not wait for other connections as a write does.
            with hold_file_lock(self._creation_lock):
                if (file_format := read_format_version(connection)) < FORMAT:
                    if file_format == 0 and self.change_marker.exists():
                        self.loss_marker.touch()
                    migrate_database(connection)
                    self.change_marker.touch()
        self._require_known_format(connection)
        connection.execute("PRAGMA synchronous = NORMAL")
        # Erased queries must stay neither in free pages nor in a temporary file.
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA temp_store = MEMORY")

    def _require_known_format(self, connection: sqlite3.Connection) -> None:
        """Raise if the format is newer than `FORMAT`.

        This runs on each use, because a newer version may migrate the open file.
        """
        if read_format_version(connection) > FORMAT:
            raise SearchdeckError(
                _("{path} was written by a newer version of Searchdeck.").format(path=self._path),
                _("Upgrade Searchdeck. The file was not changed."),
            )


def _get_inode(path: Path) -> int | None:
    with suppress(FileNotFoundError):
        return path.stat().st_ino
    return None
