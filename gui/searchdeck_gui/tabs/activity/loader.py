"""Loads calls into the table: the newest page, then new calls, and older pages on demand."""

import asyncio
from datetime import date, timedelta
from typing import NamedTuple

from searchdeck.api import CallFilter, CoreApi, Overview
from searchdeck_gui.tabs.activity.table import CallRow, CallTable, build_call_row

PAGE_SIZE = 100


class _QueryKey(NamedTuple):
    """The inputs that the loaded rows depend on. Rows are reloaded when it changes."""

    call_filter: CallFilter
    keep_days: int
    today: date


class CallLoader:
    """Pages calls into a `CallTable`. The caller must run only one of its coroutines at a time."""

    def __init__(self, api: CoreApi, table: CallTable) -> None:
        self._api = api
        self._table = table
        self._query_key: _QueryKey | None = None
        self._newest_id = 0
        self._has_older = False

    def clear(self) -> None:
        self._query_key, self._has_older = None, False
        self._table.show_rows([])

    async def load_newer(self, call_filter: CallFilter, overview: Overview) -> None:
        query_key = _QueryKey(
            call_filter=call_filter,
            keep_days=overview.settings.history.keep_queries_days,
            today=overview.now.astimezone().date(),
        )
        newest_id = await asyncio.to_thread(self._api.activity.get_newest_id)
        is_same = query_key == self._query_key and newest_id >= self._newest_id
        is_same = is_same and not self._has_expired_rows(overview)
        if is_same and newest_id == self._newest_id:
            return
        ids = range(self._newest_id + 1 if is_same else 0, newest_id + 1)
        rows = await asyncio.to_thread(self._read_rows, call_filter, ids, overview)
        if is_same and self._query_key is None:
            # The table was cleared while these rows were being read.
            return
        self._query_key, self._newest_id = query_key, newest_id
        if is_same and len(rows) < PAGE_SIZE:
            self._table.add_newer(rows)
        else:
            self._has_older = len(rows) == PAGE_SIZE
            self._table.show_rows(rows)

    @property
    def should_load_older(self) -> bool:
        return self._has_older and self._table.is_near_bottom

    async def load_older(self, overview: Overview) -> None:
        if (query_key := self._query_key) and self.should_load_older:
            ids = range(self._table.call_model.rows[-1].call.id)
            rows = await asyncio.to_thread(self._read_rows, query_key.call_filter, ids, overview)
            if query_key is self._query_key:
                self._has_older = len(rows) == PAGE_SIZE
                self._table.add_older(rows)

    def _read_rows(self, call_filter: CallFilter, ids: range, overview: Overview) -> list[CallRow]:
        calls = self._api.activity.list_calls(PAGE_SIZE, call_filter, ids)
        return [build_call_row(call, overview.now) for call in calls]

    def _has_expired_rows(self, overview: Overview) -> bool:
        since = overview.now - timedelta(days=overview.settings.history.keep_queries_days)
        oldest = next(
            (row for row in reversed(self._table.call_model.rows) if row.call.subject), None
        )
        return oldest is not None and oldest.call.at < since
