"""Finds and counts recorded calls."""

from collections.abc import Iterator, Mapping
from datetime import datetime, time
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from searchdeck.errors import Cause
from searchdeck.ledger.calls import COLUMNS, CallRecord, RecoveryKind, parse_call_row
from searchdeck.ledger.requests import CACHED, OK
from searchdeck.providers.registry import PROVIDERS, get_provider_name
from searchdeck.storage.database import Database
from searchdeck.usage import formatting

MAX_FILTER_LENGTH = 200

# A long scan runs in batches, so that other readers in this process can run between them.
_SCAN_BATCH_SIZE = 20_000
_IS_PROBLEM = f"(outcome NOT IN ('{OK}', '{CACHED}', '{Cause.CANCELLED}') OR detour IS NOT NULL)"


class CallFilter(Struct, frozen=True, kw_only=True):
    """Criteria that select recorded calls."""

    text: str = ""
    """Matched against stored text and the names of providers, callers and outcomes."""
    provider: str | None = None
    """Matches calls with an attempt at this provider."""
    caller: str | None = None
    only_problems: bool = False


class CallCounts(Struct, frozen=True, kw_only=True):
    """Call counts for the local month. A canceled call counts as neither answered nor failed."""

    since: float = 0
    calls: int = 0
    answered: int = 0
    failed: int = 0
    by_fallback: int = 0
    callers: frozenset[str] = frozenset()
    """Every recorded caller, not only this month's."""
    newest_id: int = 0


class ActivityRepository:
    """Filters and counts the rows of `call_log`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get_newest_id(self) -> int:
        return int(self._fetch_all("SELECT coalesce(max(id), 0) FROM call_log", {})[0][0])

    def find_calls(
        self,
        call_filter: CallFilter,
        batch_size: int,
        *,
        ids: range | None,
        text_cutoff: float,
        caller_names: Mapping[str, str],
    ) -> Iterator[CallRecord]:
        """Lazily yield the calls that match `call_filter`, newest first."""
        ids = range(self.get_newest_id() + 1) if ids is None else ids
        condition, values = _build_condition(call_filter, caller_names)
        query = (
            f"SELECT subject, details, {COLUMNS} FROM call_log LEFT JOIN"
            " (SELECT call_id, subject, details FROM call_texts WHERE at >= :kept_since)"
            f" ON call_id = id WHERE id >= :low AND id < :high AND {condition}"
            " ORDER BY id DESC LIMIT :limit"
        )
        values |= {"kept_since": text_cutoff, "limit": batch_size}
        high = ids.stop
        while high > ids.start:
            low = max(high - _SCAN_BATCH_SIZE, ids.start)
            calls = [
                _parse_row_with_text(*row)
                for row in self._fetch_all(query, values | {"low": low, "high": high})
            ]
            yield from calls
            high = calls[-1].id if len(calls) == batch_size else low

    def count_calls(self, now: datetime, previous: CallCounts | None) -> CallCounts:
        """Return this month's counts. Given `previous`, only newer calls are read."""
        since = datetime.combine(now.astimezone().date().replace(day=1), time()).timestamp()
        newest_id, counts = self.get_newest_id(), previous
        if counts is None or counts.since != since or counts.newest_id > newest_id:
            counts = CallCounts(since=since)
        query = (
            "SELECT json_group_array(DISTINCT caller), total(at >= :since),"
            " total(at >= :since AND provider IS NOT NULL),"
            f" total(at >= :since AND provider IS NULL AND outcome != '{Cause.CANCELLED}'),"
            f" total(at >= :since AND detour = '{RecoveryKind.FALLBACK}')"
            " FROM call_log WHERE id > :low AND id <= :high"
        )
        for low in range(counts.newest_id, newest_id, _SCAN_BATCH_SIZE):
            step = {"since": since, "low": low, "high": min(low + _SCAN_BATCH_SIZE, newest_id)}
            ((callers, calls, answered, failed, by_fallback),) = self._fetch_all(query, step)
            counts = CallCounts(
                since=since,
                calls=counts.calls + int(calls),
                answered=counts.answered + int(answered),
                failed=counts.failed + int(failed),
                by_fallback=counts.by_fallback + int(by_fallback),
                callers=counts.callers.union(msgspec.json.decode(callers)),
                newest_id=newest_id,
            )
        return counts

    def _fetch_all(self, query: str, values: Mapping[str, object]) -> list[Any]:
        with self._database.open_reader() as connection:
            return connection.execute(query, values).fetchall()


def _parse_row_with_text(subject: str | None, details: str | None, *row: Any) -> CallRecord:
    call = parse_call_row(row)
    if details is None:
        return call
    for attempt, detail in zip(call.attempts, msgspec.json.decode(details), strict=False):
        attempt.detail = detail or None
    return replace(call, subject=subject)


def _build_condition(
    call_filter: CallFilter, caller_names: Mapping[str, str]
) -> tuple[str, dict[str, object]]:
    values: dict[str, object] = {}

    def bind_value(value: str) -> str:
        values[name := f"v{len(values)}"] = value
        return f":{name}"

    def build_attempt_condition(field: str, value: str) -> str:
        pair = f'"{field}":"{value}"'
        return f"instr(attempts, {bind_value(pair)})"

    parts = [_IS_PROBLEM if call_filter.only_problems else "1"]
    if call_filter.caller is not None:
        # The unary plus makes SQLite scan by id instead of using the caller index.
        parts.append(f"+caller = {bind_value(call_filter.caller)}")
    if call_filter.provider is not None:
        parts.append(build_attempt_condition("provider", call_filter.provider))
    if text := call_filter.text.strip()[:MAX_FILTER_LENGTH].lower():
        pattern = bind_value(_build_case_insensitive_glob(text))
        conditions = [f"subject GLOB {pattern}", f"caller GLOB {pattern}"]
        conditions.append(
            "details IS NOT NULL AND"
            f" EXISTS (SELECT 1 FROM json_each(details) WHERE value GLOB {pattern})"
        )
        for caller, name in caller_names.items():
            if text in name.lower():
                conditions.append(f"+caller = {bind_value(caller)}")
        for id in PROVIDERS:
            if text in get_provider_name(id).lower():
                conditions.append(build_attempt_condition("provider", id))
        for code in (OK, CACHED, *Cause):
            if text in formatting.format_outcome(code).lower():
                conditions += [
                    f"outcome = {bind_value(code)}",
                    build_attempt_condition("outcome", code),
                ]
        parts.append(f"({' OR '.join(conditions)})")
    return " AND ".join(parts), values


def _build_case_insensitive_glob(text: str) -> str:
    """Return a GLOB pattern that matches `text` in any case. LIKE folds only ASCII letters."""

    def build_character_class(letter: str) -> str:
        if len(upper := letter.upper()) == 1 and upper != letter:
            return f"[{letter}{upper}]"
        return f"[{letter}]" if letter in "*?[" else letter

    return f"*{''.join(map(build_character_class, text))}*"
