"""Tests for normalizing dates, URLs and query length."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchdeck.query.normalization import normalize_date, truncate_text
from searchdeck.text import parse_web_url
from tests.support.calls import search_and_get_urls
from tests.support.queries import make_pages


@pytest.mark.parametrize(
    "date_text", ["March 3, 2026", "Mar 3, 2026", "3 March 2026", "2026年3月3日", "2026/3/3"]
)
def test_common_date_formats_are_parsed(date_text):
    assert normalize_date(date_text, UTC) == "2026-03-03"


@pytest.mark.parametrize(
    "date_text", ["03/04/2026", "2 days ago", "2026-13-01", "Smarch 3, 2026", 7]
)
def test_ambiguous_or_invalid_date_returns_none(date_text):
    assert normalize_date(date_text, UTC) is None


@given(st.text("0123456789-:+TZ ,年月日MarGT") | st.datetimes().map(datetime.isoformat))
def test_parsed_date_is_iso_8601_or_none(date_text):
    if parsed := normalize_date(date_text, UTC):
        assert len(parsed) == 10 or datetime.fromisoformat(parsed).tzinfo


@given(st.text("htps:/[]@.%\\1a #\n潮").map("http://".__add__))
def test_accepted_url_has_no_whitespace_and_normalization_is_idempotent(text):
    if url := parse_web_url(text):
        assert url.split() == [url]
        assert parse_web_url(url) == url


@given(st.text("ab 潮", min_size=1).map(str.split).filter(bool).map(" ".join), st.integers(2, 20))
def test_shortened_query_is_prefix_within_limit(query, limit):
    shortened = truncate_text(query, limit, lambda character: len(character.encode("gbk")))
    assert shortened
    assert query.startswith(shortened)
    assert len(shortened.encode("gbk")) <= limit


async def test_urls_differing_by_tracking_parameters_are_deduplicated(api, tavily):
    pages = ["https://a.com/?id=1&p=2", "https://a.com/?id=2", "https://a.com/?id=2&ref=main"]
    duplicates = ["https://a.com/?utm_source=x&p=2&id=1", "https://a.com/?id=2&spm=1.2&gclid=3#top"]
    tavily.pages = make_pages(*pages, *duplicates)
    assert await search_and_get_urls(api) == pages
