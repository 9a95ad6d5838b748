"""Tests for removing `data:` URLs from result text."""

import time

import pytest

from searchdeck.query.data_urls import clean_text

BASE64_DATA = "iVBORw0KGgo+/" * 6
PNG_DATA_URL = f"data:image/png;base64,{BASE64_DATA}=="
SVG_DATA_URL = "data:image/svg+xml;charset=utf-8,%3Csvg width='9' fill='rgb(0, 0, 0)'%3E%3C/svg%3E"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"A ![tide chart]({PNG_DATA_URL}) B", "A tide chart B"),
        (f'![]({PNG_DATA_URL} "Logo")Tides', "Tides"),
        (f"[![Logo]({PNG_DATA_URL})](https://a.example/)", "[Logo](https://a.example/)"),
        ("![dot](data:image/gif;base64,R0lG)", "dot"),
        (f"![icon]({SVG_DATA_URL}) after", "icon after"),
        (f'<img src="{SVG_DATA_URL}" alt="a">', '<img src="…" alt="a">'),
        (f"url({PNG_DATA_URL});", "url(…);"),
        (f"图片{PNG_DATA_URL}之后", "图片…之后"),
        (f"cut off data:application/pdf;base64,{BASE64_DATA}", "cut off …"),
        (f"data:image/png;base64,{BASE64_DATA}\n{BASE64_DATA}\nAB==\nNext line", "…\nNext line"),
        (f"data:image/png;base64,{BASE64_DATA}\nNext line", "…\nNext line"),
    ],
)
def test_data_url_is_removed_and_surrounding_text_is_preserved(text, expected):
    assert clean_text(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        'src = "data:image/png;base64," + encode(the_bytes_of_a_rather_long_name)',
        "`data:text/csv;charset=utf-8,${encodeURIComponent(theRowsOfTheTable)}`",
        "For example data:text/plain;base64,SGVsbG8= says hello.",
        'data: {"type": "message_start", "message": {"id": "a-long-identifier"}}',
        "metadata:text/plain,a-list-of-many-things-without-any-spaces",
    ],
)
def test_code_and_prose_mentioning_data_urls_are_unchanged(text):
    assert clean_text(text) == text


@pytest.mark.parametrize("unit", ["data:", '"data:,', "(data:,(", "[", "![a](data:,", "data:a/a;a"])
def test_pathological_page_is_cleaned_within_time_limit(unit):
    started = time.process_time()
    assert PNG_DATA_URL not in clean_text(PNG_DATA_URL + " " + unit * (500_000 // len(unit)))
    assert time.process_time() - started < 3


async def test_data_urls_are_removed_from_results_without_marking_truncation(api, tavily):
    text = f"![chart](data:image/png;base64,{BASE64_DATA * 2000}) High water at six."
    tavily.pages, tavily.page_text = [("https://a.example/", "Tides", text, None)], text
    (source,) = (await api.calls.search("tides")).sources
    page = await api.calls.fetch("https://a.example/")
    assert source.snippet == page.content == "chart High water at six."
    assert not page.truncated
