"""Validates the optional arguments of a search. The MCP server imports this module at start-up."""

import json

from searchdeck.errors import InvalidInput
from searchdeck.i18n import _

MAX_RESULT_COUNT = 20
RECENCY_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
"""The length of each recency period, shortest first."""

_MAX_QUOTED_LENGTH = 40


def parse_result_count(value: object, name: str) -> int | None:
    """Return `value` as a result count, or raise `InvalidInput` for the parameter `name`."""
    if value is None:
        return None
    text = str(value).strip().removesuffix(".0")
    if text.isdecimal() and len(text) <= 2 and 1 <= int(text) <= MAX_RESULT_COUNT:
        return int(text)
    problem = _("{name} must be an integer from 1 to {maximum}; got {value}.")
    raise InvalidInput(
        problem.format(name=name, maximum=MAX_RESULT_COUNT, value=quote_value(value)),
        _("Omit it to use the default."),
    )


def parse_recency(value: object, name: str) -> str | None:
    """Return `value` as a key of `RECENCY_DAYS`, or raise `InvalidInput` for the parameter
    `name`.
    """
    if value is None or value == "":
        return None
    if (text := str(value).strip().lower()) in RECENCY_DAYS:
        return text
    problem = _("{name} must be one of {choices}; got {value}.")
    raise InvalidInput(
        problem.format(name=name, choices=", ".join(RECENCY_DAYS), value=quote_value(value)),
        _("For another period, put after:YYYY-MM-DD in the query."),
    )


def quote_value(value: object) -> str:
    """Return `value` as one truncated line of ASCII JSON, for use in a message."""
    text = json.dumps(value)
    return text if len(text) <= _MAX_QUOTED_LENGTH else text[:_MAX_QUOTED_LENGTH] + "…"
