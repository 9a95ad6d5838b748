"""Exports every request as a CSV row."""

import csv
import io
import time
from collections.abc import Iterable
from functools import lru_cache
from typing import IO, Any

from searchdeck.storage.database import Database

_COLUMNS = (
    "at, provider, key_id, kind, origin, outcome, latency_seconds, cost, tokens, instead_of,"
    " estimate, currency"
)
_FORMULA_PREFIXES = tuple("=+-@\t\r＝＋－＠")
_BATCH_SIZE = 5_000


def write_csv(database: Database, stream: IO[str]) -> None:
    csv.writer(stream).writerow(_COLUMNS.split(", "))
    last_row = 0
    query = f"SELECT rowid, {_COLUMNS} FROM requests WHERE rowid > ? ORDER BY rowid LIMIT ?"
    # In batches, so that the window's own reads are not held up.
    while True:
        with database.open_reader() as connection:
            rows = connection.execute(query, (last_row, _BATCH_SIZE)).fetchall()
        if not rows:
            return
        last_row = rows[-1][0]
        stream.write("".join(map(_format_row, rows)))


def escape_formulas(cells: Iterable[object]) -> list[object]:
    """Escape the `cells` that a spreadsheet would evaluate as formulas, such as "=…"."""
    return [
        f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_PREFIXES) else cell
        for cell in cells
    ]


def _format_row(row: tuple[Any, ...]) -> str:
    """Return `row` as a CSV line.

    Only the time and latency vary much, so the other cells are cached.
    """
    local = time.localtime(row[1])
    when = time.strftime("%Y-%m-%dT%H:%M:%S", local)
    return (
        f"{when}{_format_utc_offset(local.tm_gmtoff)},{_format_name_cells(row[2:7])},"
        f"{row[7]},{_format_cells(row[8:])}\r\n"
    )


@lru_cache(1024)
def _format_name_cells(names: tuple[str, ...]) -> str:
    provider, key_id, *others = names
    # A spreadsheet would take a fingerprint such as 12e3 for a number.
    return _format_cells((provider, key_id and f"key-{key_id}", *others))


@lru_cache(1024)
def _format_cells(cells: tuple[object, ...]) -> str:
    csv.writer(line := io.StringIO()).writerow(escape_formulas(cells))
    return line.getvalue().removesuffix("\r\n")


@lru_cache
def _format_utc_offset(offset_seconds: int) -> str:
    hours, minutes = divmod(abs(offset_seconds) // 60, 60)
    return f"{'-' if offset_seconds < 0 else '+'}{hours:02}:{minutes:02}"
