"""Tests for the Bocha provider."""

from tests.support.fakes.server import Response


async def test_bocha_crawl_date_is_parsed_as_beijing_time(api, configure_service):
    page = {"url": "https://a.example/", "dateLastCrawled": "2026-03-03T09:15:00Z"}
    configure_service("bocha").queued_responses.append(
        Response({"code": 200, "data": {"webPages": {"value": [page]}}})
    )
    assert (await api.calls.search("潮", "bocha")).sources[
        0
    ].published_at == "2026-03-03T09:15:00+08:00"
