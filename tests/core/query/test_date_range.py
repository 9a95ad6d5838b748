"""Tests for parsing `after:` and `before:` operators."""

from datetime import date

import pytest

from searchdeck.errors import InvalidInput
from searchdeck.query.chinese import select_search_route
from searchdeck.query.date_range import DateRange, parse_date_range, remove_date_operators
from searchdeck.settings.sections import Use

TODAY = date(2027, 3, 15)


@pytest.mark.parametrize(
    "query",
    [
        "tides after:2026-06-01",
        "After:2026/6/1, tides",
        'tides after:"2026-06-01"',
        "tides (after:2026-06)",
        "tides after:2026-06-01T08:00:00Z",
        "tides after:2025 after：2026-06-01",
    ],
)
def test_operator_is_parsed_and_removed(query):
    assert parse_date_range(query, None, TODAY) == DateRange(start=date(2026, 6, 1))
    assert remove_date_operators(query) == "tides"


@pytest.mark.parametrize(
    "query",
    [
        "a::after content",
        "li:before:2026-06-01",
        "tailwind after:content-none before:w-1/2",
        '"tides after:2026-13-01" syntax',
        "gmail `after:2026-06-01`",
        "Retry-After:2026-06-01",
        "timeout after:3000 or after:2000ms",
        "https://a.example/?q=after:2026-06-01",
    ],
)
def test_quoted_text_and_code_are_not_filters(query):
    assert not parse_date_range(query, None, TODAY).is_bounded
    assert remove_date_operators(query) == query


@pytest.mark.parametrize(
    ("query", "recency", "expected_message"),
    [
        ("tides after:2026-02-30", None, "after:2026-02-30 is not a valid date"),
        ("tides before:06/01/2026", None, "before:06/01/2026 is not a valid date"),
        ("tides before:9999-12-31", None, "before:9999-12-31 is not a valid date"),
        ("tides after:2026-02 before:2025", None, "after:2026-02 begins later than before:2025"),
        ("tides before:2026-01-01", "week", "recency=week begins later than before:2026-01-01"),
        ("after:2026-01-01", None, "only date filters"),
    ],
)
def test_invalid_range_error_names_the_value(query, recency, expected_message):
    with pytest.raises(InvalidInput, match=expected_message):
        parse_date_range(query, recency, TODAY)


def test_operators_do_not_count_as_words_in_chinese_query():
    use = Use(search=("tavily",), search_chinese=("baidu",))
    assert select_search_route("Go 泛型after:2026-01-01 before:2027-01-01", use)[0] == "baidu"
