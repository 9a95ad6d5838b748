"""Tests for the SearXNG provider."""

import pytest

from searchdeck.errors import CallFailure
from searchdeck.results import Source
from tests.support.fakes.server import Response


@pytest.mark.parametrize(
    ("response", "expected_text"),
    [
        (Response(b"<h1>Forbidden</h1>", 403), "search.formats"),
        (Response({"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]}), "google"),
    ],
)
async def test_searxng_disabled_json_format_and_failed_engines_are_reported(
    api, services, response, expected_text
):
    services["searxng"].queued_responses.append(response)
    with pytest.raises(CallFailure, match=expected_text):
        await api.calls.search("tides", "searxng")


async def test_searxng_operator_prefixes_in_query_are_quoted(api, services):
    await api.calls.search("css :has !important <3 !!g a:b site:a.example", "searxng")
    expected_query = 'css ":has" "!important" "<3" "!!g" a:b site:a.example'
    assert services["searxng"].searches == [(expected_query, None)]


@pytest.mark.parametrize(
    "link",
    [{"id": "https://a.example/tide"}, {"id": "Q1", "urls": [{"url": "https://a.example/tide"}]}],
)
async def test_searxng_infobox_becomes_source(api, services, link):
    infobox = {"infobox": "Tide", "content": "The sea's rise and fall.", **link}
    services["searxng"].queued_responses.append(Response({"results": [], "infoboxes": [infobox]}))
    assert (await api.calls.search("tide", "searxng")).sources == (
        Source("https://a.example/tide", "Tide", "The sea's rise and fall."),
    )
