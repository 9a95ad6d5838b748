"""Tests for which results are cached, when they expire and what a cache hit costs."""

import time
from contextlib import suppress

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from searchdeck.results import COMPARE, DSH
from searchdeck.routing import cache
from searchdeck.usage import formatting
from tests.support.calls import get_recorded_costs, is_capped, search_and_get_urls, try_search
from tests.support.fakes.server import Response
from tests.support.queries import make_pages


@pytest.fixture
def cache_enabled(api):
    api.settings.configure({"cache.seconds": 300})


@pytest.mark.usefixtures("failover_route_at_fixed_time")
async def test_repeated_query_is_served_from_cache_and_counted_as_hit(api, tavily):
    api.settings.configure({"cache.seconds": 300})
    first, second = await api.calls.search("tides"), await api.calls.search(" tides ")
    assert first.sources == second.sources
    assert len(tavily.calls) == 1
    assert "1 call · 1 from cache" in formatting.format_month_totals(api.usage.get_totals("tavily"))
    await api.calls.search("tides", max_results=2)
    api.settings.configure({"providers.tavily.search_depth": "advanced"})
    await api.calls.search("tides")
    api.settings.configure({"cache.seconds": 0})
    await api.calls.search("tides")
    assert len(tavily.calls) == 4


@pytest.mark.usefixtures("failover_route_at_fixed_time")
async def test_errors_empty_results_and_tests_are_never_cached(api, tavily):
    api.settings.configure({"cache.seconds": 300, "use.search": "tavily"})
    for _ in range(2):
        await api.calls.test_provider("tavily", Draft())
    tavily.pages = []
    tavily.queued_responses.append(tavily.make_error_response(Cause.REFUSED))
    for _ in range(3):
        with suppress(CallFailure):
            await api.calls.search("tides")
    assert len(tavily.calls) == 5


@pytest.mark.usefixtures("tavily_at_mid_month")
async def test_cache_hit_has_zero_cost_and_does_not_count_toward_cap(api, tavily, cache_enabled):
    api.settings.configure({"providers.tavily.daily_cap": 2})
    await try_search(api)
    await try_search(api, caller=DSH)
    assert get_recorded_costs(api) == ["1.0", "0.0"]
    assert await is_capped(api) is False


@pytest.mark.usefixtures("tavily_at_mid_month")
async def test_cache_is_separate_per_provider(api, services, cache_enabled):
    for provider_id in ("serper", "perplexity"):
        type(services[provider_id]).store_key(api, provider_id)
    for provider_id in ("tavily", "serper", "perplexity"):
        await try_search(api, provider_id=provider_id)
        assert len(services[provider_id].searches) == 1


@pytest.mark.usefixtures("tavily_at_mid_month")
async def test_cached_fallback_result_is_not_used_after_primary_recovers(
    api, tavily, baidu, cache_enabled
):
    api.settings.configure({"use.search": "tavily, baidu"})
    tavily.queued_responses.append(Response({}, 400))
    assert [(await try_search(api)).provider for _ in range(2)] == ["baidu", "tavily"]


@pytest.mark.usefixtures("tavily_at_mid_month")
async def test_compare_and_try_now_bypass_cache(api, tavily, cache_enabled):
    for _ in range(2):
        await try_search(api, caller=COMPARE)
        await api.calls.retry_provider("tavily")
        await try_search(api)
    assert len(tavily.searches) == 5


@pytest.mark.usefixtures("tavily_at_mid_month")
async def test_changed_query_or_site_rule_misses_cache(api, tavily, cache_enabled):
    await try_search(api)
    await try_search(api, "tides at Dover")
    api.settings.configure({"results.blocked_sites": "b.example"})
    await try_search(api)
    assert len(tavily.searches) == 3


@pytest.mark.usefixtures("tavily_at_mid_month")
@pytest.mark.parametrize(
    ("elapsed_seconds", "expected_request_count"), [(290, 1), (310, 2), (-60, 2)]
)
async def test_cached_result_expires_after_ttl(
    api, tavily, cache_enabled, monkeypatch, elapsed_seconds, expected_request_count
):
    await try_search(api)
    now = time.time()
    monkeypatch.setattr(cache, "time", type("Later", (), {"time": lambda: now + elapsed_seconds}))
    await try_search(api)
    assert len(tavily.searches) == expected_request_count


@pytest.mark.usefixtures("tavily_at_mid_month")
async def test_cache_skips_oversized_result_and_evicts_oldest(
    api, tavily, cache_enabled, monkeypatch
):
    monkeypatch.setattr(cache, "MAX_SEARCHES", 2)
    for query in "abcca":
        await try_search(api, query)
    tavily.pages = [("https://a.example/", "Tides", "x" * cache.MAX_ENTRY_CHARACTERS, None)]
    for query in "dd":
        await try_search(api, query)
    assert "".join(query for query, _count in tavily.searches) == "abcadd"


async def test_cached_results_respect_site_rules_and_snippet_length(api, tavily):
    api.settings.configure({"cache.seconds": 300})
    tavily.pages = [
        ("https://a.com/", "Tides", "High water. " * 40, None),
        *make_pages("https://b.com/"),
    ]
    assert len(await search_and_get_urls(api)) == len(await search_and_get_urls(api)) == 2
    api.settings.configure({"results.snippet_length": 40})
    assert (await api.calls.search("tides")).sources[0].snippet == "High water. …"
    assert len(tavily.searches) == 1
    assert await search_and_get_urls(api, "tides site:a.com") == ["https://a.com/"]
    api.settings.configure({"results.blocked_sites": "a.com"})
    assert await search_and_get_urls(api) == ["https://b.com/"]
    assert len(tavily.searches) == 3
