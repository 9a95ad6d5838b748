"""Stores queries, URLs and service error text for the retention period, then erases them."""

import os
from contextlib import suppress
from datetime import datetime, timedelta
from sqlite3 import Connection

import msgspec

from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.ledger.calls import CallRecord
from searchdeck.ledger.redaction import redact_credentials
from searchdeck.results import Kind
from searchdeck.settings.file import SettingsFile
from searchdeck.storage.database import Database

RETENTION_DAYS_SETTING = "history.keep_queries_days"

# Rows that expire within this margin are erased too, so the table is rewritten at most once an
# hour.
_EXPIRY_MARGIN = timedelta(hours=1)
_LONG_LOCK_TIMEOUT_SECONDS = 2
_SHORT_LOCK_TIMEOUT_SECONDS = 0.05
_NEVER = float("inf")


class QueryTextRepository:
    """Reads and writes the `call_texts` table and enforces its retention period."""

    def __init__(self, database: Database, settings: SettingsFile) -> None:
        self._database = database
        self._settings = settings

    def get_display_cutoff(self, now: datetime) -> float:
        """Return the timestamp before which text must not be shown, even if it is not yet
        erased.
        """
        with suppress(SearchdeckError):
            return self._get_retention_cutoff(now)
        return _NEVER

    def store_text(self, call_id: int, call: CallRecord) -> None:
        with self._database.begin_transaction() as connection:
            # Checked under the lock, so that an in-flight call cannot write after an erasure.
            if not self._is_retention_enabled():
                return
            subject = redact_credentials(call.subject or "", is_url=call.kind != Kind.SEARCH)
            details = [redact_credentials(attempt.detail or "") for attempt in call.attempts]
            row = (call_id, call.at.timestamp(), subject, msgspec.json.encode(details).decode())
            connection.execute("INSERT OR REPLACE INTO call_texts VALUES (?, ?, ?, ?)", row)

    def is_erase_due(self, now: datetime) -> bool:
        """Return whether text has expired or an erasure is incomplete.

        Unreadable settings give False.
        """
        with suppress(SearchdeckError):
            return self._has_expired(now) or bool(self._get_pending_erasures())
        return False

    def erase_if_due(self, now: datetime) -> SearchdeckError | None:
        """Erase expired text with a short lock timeout.

        Return the error if the erasure is incomplete.
        """
        return (
            self._erase_expired(now, _SHORT_LOCK_TIMEOUT_SECONDS)
            if self.is_erase_due(now)
            else None
        )

    def apply_retention_setting(self, now: datetime) -> SearchdeckError | None:
        """Apply a changed retention setting. Return the error if the erasure is incomplete."""
        if not self._is_retention_enabled():
            try:
                # A call that read the earlier setting may be writing its query just now.
                with self._database.begin_transaction(_LONG_LOCK_TIMEOUT_SECONDS):
                    pass
            except SearchdeckError as error:
                return _build_erase_error(error)
        return (
            self._erase_expired(now, _LONG_LOCK_TIMEOUT_SECONDS) if self.is_erase_due(now) else None
        )

    def _erase_expired(self, now: datetime, timeout_seconds: float) -> SearchdeckError | None:
        """Erase expired text. An incomplete erasure stays due for every process."""
        try:
            # Each write triggers the GUI's file watcher, so an unconditional write would loop
            # forever.
            if self._has_expired(now):
                with self._database.begin_transaction(timeout_seconds) as connection:
                    _delete_text_before(
                        connection, self._get_retention_cutoff(now + _EXPIRY_MARGIN)
                    )
            unfinished = self._get_pending_erasures()
            self._database.truncate_wal(timeout_seconds)
            with self._database.begin_transaction(timeout_seconds) as connection:
                connection.executemany("DELETE FROM erasures WHERE token = ?", unfinished)
        except SearchdeckError as error:
            return _build_erase_error(error)
        return None

    def _get_pending_erasures(self) -> list[tuple[bytes]]:
        """Return the erasures whose text may remain in the write-ahead log or the pages that it
        replaces.
        """
        with self._database.open_reader() as connection:
            return connection.execute("SELECT token FROM erasures").fetchall()

    def _is_retention_enabled(self) -> bool:
        # Not the last good settings: the edit that broke the file may have turned it off.
        with suppress(SearchdeckError):
            return self._settings.read().history.keep_queries_days > 0
        return False

    def _get_retention_cutoff(self, now: datetime) -> float:
        days = self._settings.read_or_last_good().history.keep_queries_days
        return (now - timedelta(days=days)).timestamp() if days else _NEVER

    def _has_expired(self, now: datetime) -> bool:
        with self._database.open_reader() as connection:
            (oldest,) = connection.execute("SELECT min(at) FROM call_texts").fetchone()
        return oldest is not None and oldest < self._get_retention_cutoff(now)


def _build_erase_error(error: SearchdeckError) -> SearchdeckError:
    problem = _("Expired queries could not be deleted yet. {problem}")
    next_step = _("{step} Searchdeck retries automatically.").format(step=error.next_step)
    return SearchdeckError(problem.format(problem=error.problem), next_step)


def _delete_text_before(connection: Connection, since: float) -> None:
    # SQLite zeroes a deleted row, but not the copies that it left when it moved rows between
    # pages. Emptying the table zeroes every page.
    retained_rows = connection.execute(
        "SELECT * FROM call_texts WHERE at >= ?", (since,)
    ).fetchall()
    connection.execute("DELETE FROM call_texts")
    connection.executemany("INSERT INTO call_texts VALUES (?, ?, ?, ?)", retained_rows)
    connection.execute("INSERT INTO erasures VALUES (?)", (os.urandom(8),))
