"""Reads individual fields of a JSON response, so that one malformed field does not invalidate the
rest.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _

# Rules out infinity and NaN, and keeps a count within SQLite's integers.
_MAX_MAGNITUDE = 1e15
MAX_VALUES = 300_000
# Each value follows a bracket or a comma that stands outside any string.
_TOO_MANY_VALUES = re.compile(rb'(?:(?:[^"{\[,]++|"(?:[^"\\]++|\\.)*+")*+[{\[,]){%d}+' % MAX_VALUES)


def check_json_size(text: bytes | str) -> None:
    """Raise `CallFailure` if `text` has more than `MAX_VALUES` values, whose parsing would take
    hundreds of megabytes.
    """
    if len(text) < 2 * MAX_VALUES:
        return
    data = text.encode(errors="replace") if isinstance(text, str) else text
    # Count the delimiters first: that is much faster than the regex, which skips strings.
    delimiter_count = len(data) - len(data.translate(None, b"{[,"))
    if delimiter_count >= MAX_VALUES and _TOO_MANY_VALUES.match(data):
        too_many = _("more than {count:,} values").format(count=MAX_VALUES)
        raise CallFailure(Cause.BAD_RESPONSE, too_many)


def get_rows(document: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    value = document.get(name) or []
    if not isinstance(value, list):
        raise CallFailure(Cause.BAD_RESPONSE, _("“{name}” is not a list").format(name=name))
    return [row for row in value if isinstance(row, dict)]


def require_rows(document: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    """Return the objects in the list `name`.

    The service always sends it, so raise `CallFailure` if it is missing.
    """
    if not (document.get(name) or document.get(name) == []):
        raise _build_missing_field_failure(name)
    return get_rows(document, name)


def get_object(document: Mapping[str, Any], name: str) -> dict[str, Any]:
    value = document.get(name)
    return value if isinstance(value, dict) else {}


def require_object(document: Mapping[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(document.get(name), dict):
        raise _build_missing_field_failure(name)
    return get_object(document, name)


def _build_missing_field_failure(name: str) -> CallFailure:
    return CallFailure(Cause.BAD_RESPONSE, _("the response has no “{name}”").format(name=name))


def get_number(document: Mapping[str, Any], name: str) -> float | None:
    try:
        value = float(document[name])
    except KeyError, TypeError, ValueError, OverflowError:
        return None
    return value if abs(value) < _MAX_MAGNITUDE else None


def get_timestamp(
    document: Mapping[str, Any], name: str, units_per_second: int = 1
) -> datetime | None:
    """Read `name` as a time since the epoch, in `units_per_second`.

    Return None if it is missing or implausible.
    """
    if since_epoch := get_number(document, name):
        with suppress(ValueError, OverflowError, OSError):
            value = datetime.fromtimestamp(since_epoch / units_per_second, UTC)
            return value if 2000 < value.year < 3000 else None
    return None
