"""Tests for parsing the search and fetch responses of services that take one request per call."""

import json

import pytest

from searchdeck.errors import CallFailure
from tests.support.fakes.server import Response
from tests.support.fakes.services.rest import PAGE_TEXT


@pytest.mark.parametrize("provider_id", ["exa", "firecrawl"])
async def test_fetch_returns_page_text_or_fails_for_unreadable_page(
    api, configure_service, provider_id
):
    configure_service(provider_id)
    assert (await api.calls.fetch("https://a.example/", provider_id)).content == PAGE_TEXT
    with pytest.raises(CallFailure, match="could not fetch the page"):
        await api.calls.fetch("https://broken.example/", provider_id)


@pytest.mark.parametrize(
    ("provider_id", "get_rows"),
    [
        ("exa", lambda response: response["results"]),
        ("firecrawl", lambda response: response["data"]["web"]),
        ("serper", lambda response: response["organic"]),
    ],
)
async def test_recorded_search_responses_are_parsed(
    api, configure_service, recorded_directory, provider_id, get_rows
):
    content = (recorded_directory / provider_id / "search.json").read_bytes()
    configure_service(provider_id).queued_responses.append(Response(content))
    sources = (await api.calls.search("tides", provider_id)).sources
    rows = get_rows(json.loads(content))[:8]
    assert [source.url for source in sources] == [row.get("url") or row["link"] for row in rows]
    assert all(source.title and source.snippet for source in sources[:1])
