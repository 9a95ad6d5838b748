"""Parses a search's date range from `after:` and `before:` operators and a recency."""

import re
from contextlib import suppress
from datetime import date, timedelta

from msgspec import Struct

from searchdeck.errors import InvalidInput
from searchdeck.i18n import _
from searchdeck.search_arguments import RECENCY_DAYS

_VALID_YEARS = range(1900, 3000)
# Only a value shaped like a date is an operator, so CSS such as after:content-none stays text.
_QUOTED_TEXT_OR_OPERATOR = re.compile(
    r"""
    "[^"]*" | “[^“”]*” | `[^`]*`
    | (?P<open>(?<!\w)\()? (?<![A-Za-z0-9_:./?=&{@$-]) (?P<name>after|before) [:：] (?P<quote>"?)
      (?P<value>\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4} | \d{4}[-/]\d{1,2} | (?:199|20\d)\d)
      (?:T\d\d:[\d:.]+(?:Z|[+-][\d:]+)?)? (?P=quote) (?![-/.]?[A-Za-z0-9_]) (?(open)\)) [,;，；]?
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


class DateRange(Struct, frozen=True, kw_only=True):
    """An inclusive range of publication dates. None is an open bound."""

    start: date | None = None
    end: date | None = None
    recency: str | None = None
    """The recency, if it alone defines the range."""

    @property
    def is_bounded(self) -> bool:
        return bool(self.start or self.end)

    def is_allowed(self, published_at: str | None) -> bool:
        """Return whether the ISO 8601 time `published_at` is unknown or within the range."""
        if published_at is None:
            return True
        day = date.fromisoformat(published_at[:10])
        return (self.start or date.min) <= day <= (self.end or date.max)


def remove_date_operators(query: str) -> str:
    """Return `query` without its `after:` and `before:` operators."""
    text = _QUOTED_TEXT_OR_OPERATOR.sub(lambda match: " " if match["name"] else match[0], query)
    return " ".join(text.split())


def parse_date_range(query: str, recency: str | None, today: date) -> DateRange:
    """Return the intersection of the operators in `query` and the `recency` that ends `today`.

    Raise `InvalidInput` for an invalid date, an empty range or a query without search terms.
    """
    starts: dict[date, str] = {}
    ends: dict[date, str] = {}
    for match in _QUOTED_TEXT_OR_OPERATOR.finditer(query):
        if match["name"]:
            operator = f"{match['name']}:{match['value']}"
            bounds = starts if match["name"].lower() == "after" else ends
            bounds[_parse_date(match["value"], operator)] = operator
    recency_start = today - timedelta(days=RECENCY_DAYS[recency]) if recency else None
    if recency_start:
        starts[recency_start] = f"recency={recency}"
    start, end = max(starts, default=None), min(ends, default=None)
    if start and end and start > end:
        problem = _("The date range is empty: {start} begins later than {end}.")
        raise InvalidInput(
            problem.format(start=starts[start], end=ends[end]), _("Change or remove one of them.")
        )
    if not remove_date_operators(query):
        raise InvalidInput(_("The query has only date filters."), _("Add search terms."))
    is_recency_only = start == recency_start and end is None
    return DateRange(start=start, end=end, recency=recency if is_recency_only else None)


def _parse_date(value: str, operator: str) -> date:
    """Return the date `value` of `operator`. A year or a month means its first day."""
    year, month, day, *_defaults = (*map(int, re.split("[-/.]", value)), 1, 1)
    if year in _VALID_YEARS:
        with suppress(ValueError):
            return date(year, month, day)
    raise InvalidInput(
        _("{operator} is not a valid date.").format(operator=operator),
        _("Use YYYY-MM-DD, or put it in quotes to search for the text."),
    )
