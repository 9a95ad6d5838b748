"""Validates a request's date, country and language fields for the fake services."""

import re

DATE = r"\d{4}-\d\d-\d\d"
US_DATE = r"\d\d?/\d\d?/\d{4}"
RECENCY = "day|week|month|year"
COUNTRY = "[A-Z]{2}"
LANGUAGE = "[a-z]{2}|zh-cn|zh-tw"


def has_valid_fields(fields, /, **patterns):
    """Return whether each of `fields` is named in `patterns` and matches its pattern."""
    return all(
        name in patterns and re.fullmatch(patterns[name], value) for name, value in fields.items()
    )
