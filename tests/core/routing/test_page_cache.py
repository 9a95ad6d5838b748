"""Tests for which fetches share a download, and for the limits of the page cache."""

import asyncio
import time

import pytest

from searchdeck.errors import CallFailure
from searchdeck.results import COMPARE, Kind, OutputLimit, PageRequest
from searchdeck.routing import page_cache
from tests.support.factories.manuals import make_manual
from tests.support.fakes.server import HANG, Response

PAGE_URL = "https://93.184.216.34/manual"


@pytest.fixture(autouse=True)
def cached_route(api, tavily):
    api.settings.set_primary("tavily", Kind.FETCH)
    api.settings.configure({"cache.seconds": 300})


async def test_concurrent_fetches_share_one_download(api, tavily):
    tavily.page_text = make_manual()
    pages = await asyncio.gather(*(api.calls.fetch(f"{PAGE_URL}#group-{n}") for n in range(8)))
    assert [page.content[:10] for page in pages] == [f"## Group {n}" for n in range(8)]
    assert tavily.extracts == [PAGE_URL]
    assert sorted(call.outcome for call in api.activity.list_calls(9)) == ["cached"] * 7 + ["ok"]


async def test_concurrent_fetches_share_a_failure_that_is_not_cached(api, tavily):
    tavily.unreadable_urls.add(PAGE_URL)
    calls = (api.calls.fetch(PAGE_URL) for _ in range(3))
    failures = await asyncio.gather(*calls, return_exceptions=True)
    assert [failure.cause for failure in failures] == ["page_unreadable"] * 3
    assert tavily.extracts == [PAGE_URL]
    tavily.unreadable_urls.clear()
    assert "High water" in (await api.calls.fetch(PAGE_URL)).content


async def test_waiting_fetch_downloads_when_the_first_is_canceled(api, tavily):
    tavily.queued_responses.append(HANG)
    first, second = (asyncio.create_task(api.calls.fetch(PAGE_URL)) for _ in range(2))
    async with asyncio.timeout(20):
        while tavily.queued_responses:
            await asyncio.sleep(0.01)
        first.cancel()
        assert "High water" in (await second).content


async def test_expired_page_serves_only_its_later_parts(api, tavily, monkeypatch):
    tavily.page_text, limit, now = make_manual(), OutputLimit(size=9_000), time.time()
    await api.calls.fetch(PAGE_URL)
    monkeypatch.setattr(time, "time", lambda: now + 400)
    await api.calls.fetch(PAGE_URL, request=PageRequest(part_number=2, output_limit=limit))
    assert len(tavily.extracts) == 1
    await api.calls.fetch(f"{PAGE_URL}#group-1")
    assert len(tavily.extracts) == 2


async def test_compare_other_routes_and_zero_seconds_bypass_the_cache(api, tavily):
    await api.calls.fetch(PAGE_URL)
    await api.calls.fetch(PAGE_URL, caller=COMPARE)
    await api.calls.fetch(f"{PAGE_URL}#/route")
    api.settings.configure({"cache.seconds": 0})
    await api.calls.fetch(PAGE_URL)
    assert len(tavily.extracts) == 4


async def test_credential_in_fragment_is_refused_although_the_page_is_cached(api):
    await api.calls.fetch(PAGE_URL)
    with pytest.raises(CallFailure):
        await api.calls.fetch(f"{PAGE_URL}#access_token=abc")


async def test_final_url_of_a_redirect_uses_the_same_copy(api, tavily):
    page = {"url": f"{PAGE_URL}/v2", "raw_content": "Moved."}
    tavily.queued_responses.append(Response({"results": [page], "failed_results": []}))
    await api.calls.fetch(PAGE_URL)
    assert (await api.calls.fetch(f"{PAGE_URL}/v2")).content == "Moved."


async def test_canonical_url_without_the_query_does_not_get_the_copy(api, tavily):
    page = {"url": PAGE_URL, "raw_content": "Second page of replies."}
    tavily.queued_responses.append(Response({"results": [page], "failed_results": []}))
    await api.calls.fetch(f"{PAGE_URL}?page=2")
    assert "High water" in (await api.calls.fetch(PAGE_URL)).content


async def test_least_recently_used_page_is_evicted_over_the_size_limit(api, tavily):
    tavily.page_text = "x" * (page_cache.MAX_CHARACTERS * 2 // 5)
    for name in "abacab":
        await api.calls.fetch(f"{PAGE_URL}/{name}")
    assert [url[-1] for url in tavily.extracts] == list("abcb")
