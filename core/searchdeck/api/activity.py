"""Exposes recorded calls and their retained queries."""

from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path

from searchdeck.errors import SearchdeckError
from searchdeck.ledger.calls import CallRecord
from searchdeck.ledger.query_text import QueryTextRepository
from searchdeck.settings.file import SettingsFile
from searchdeck.status import call_formatting
from searchdeck.status.call_reports import format_public_report, write_calls_csv
from searchdeck.storage.files import translate_file_errors
from searchdeck.usage.activity import ActivityRepository, CallCounts, CallFilter

_EXPORT_BATCH = 2_000


class ActivityApi:
    """Lists, counts and exports recorded calls."""

    def __init__(
        self,
        activity: ActivityRepository,
        texts: QueryTextRepository,
        settings: SettingsFile,
        clock: Callable[[], datetime],
    ) -> None:
        self._activity = activity
        self._texts = texts
        self._settings = settings
        self._clock = clock

    def list_calls(
        self, limit: int, call_filter: CallFilter | None = None, ids: range | None = None
    ) -> list[CallRecord]:
        """Return up to `limit` calls, newest first.

        Ids increase with time, so `ids` selects an older page or newer calls.
        """
        return list(islice(self._find_calls(call_filter or CallFilter(), limit, ids), limit))

    def get_newest_id(self) -> int:
        return self._activity.get_newest_id()

    def count_calls(self, previous: CallCounts | None = None) -> CallCounts:
        return self._activity.count_calls(self._clock(), previous)

    def format_public_report(self, call: CallRecord) -> str:
        return format_public_report(call)

    def export_csv(self, path: Path, call_filter: CallFilter) -> int:
        """Write the calls that match `call_filter` to `path`, and return their count."""
        settings = self._settings.read_or_last_good()
        # Excel needs the byte order mark to read UTF-8.
        with (
            translate_file_errors(path),
            path.open("w", encoding="utf-8-sig", newline="") as stream,
        ):
            return write_calls_csv(
                stream, self._find_calls(call_filter, _EXPORT_BATCH, None), settings
            )

    def erase_expired(self) -> SearchdeckError | None:
        """Erase expired queries. Return the error if some remain."""
        return self._texts.erase_if_due(self._clock())

    def _find_calls(
        self, call_filter: CallFilter, batch_size: int, ids: range | None
    ) -> Iterator[CallRecord]:
        return self._activity.find_calls(
            call_filter,
            batch_size,
            ids=ids,
            text_cutoff=self._texts.get_display_cutoff(self._clock()),
            caller_names=call_formatting.get_caller_names(),
        )
