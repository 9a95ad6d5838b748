"""Serper's featured snippet."""

import pytest

from tests.support.fakes.server import Response
from tests.support.sandbox import save_key, start_fake_services

FEATURED_URL, ORGANIC_URL = "https://a.example/trains", "https://a.example/station"
ORGANIC = [{"link": ORGANIC_URL, "title": "Station", "snippet": "Lockers."}]


@pytest.fixture
def serper(api):
    with start_fake_services(api, ["serper"]) as started:
        save_key(api, "serper", use_for=["search"])
        yield started["serper"]


def test_featured_snippet_is_the_first_result(serper, cli):
    box = {"link": FEATURED_URL, "title": "Trains", "snippet": "The last train is at 23:15."}
    serper.queued_responses.append(Response({"answerBox": box, "organic": ORGANIC}))
    output = cli("search", "last train").stdout
    assert output.index(FEATURED_URL) < output.index("23:15") < output.index(ORGANIC_URL)


@pytest.mark.parametrize(
    ("box", "expected_snippet"),
    [
        ({"link": ORGANIC_URL, "snippet": "Open all night."}, "Open all night."),
        ({"link": ORGANIC_URL}, "Lockers."),
        ({"snippet": "No link."}, "Lockers."),
    ],
)
async def test_answer_box_adds_no_duplicate_or_empty_result(api, serper, box, expected_snippet):
    serper.queued_responses.append(Response({"answerBox": box, "organic": ORGANIC}))
    (source,) = (await api.calls.search("station")).sources
    assert source.url == ORGANIC_URL
    assert source.snippet == expected_snippet
