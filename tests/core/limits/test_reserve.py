"""Tests for skipping a provider whose remaining quota has reached its reserve."""

import asyncio
from datetime import timedelta

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import Cause
from tests.support.calls import search_and_get_provider, try_search
from tests.support.fakes.server import HANG, Response


@pytest.mark.usefixtures("failover_route_at_fixed_time")
async def test_provider_is_skipped_when_reserve_is_reached(api, tavily, clock):
    clock.fixed = None
    api.settings.configure({"providers.tavily.reserve_percent": 20})
    tavily.credits_used = 798
    assert [await search_and_get_provider(api) for _ in range(3)] == ["tavily", "tavily", "baidu"]


@pytest.mark.usefixtures("failover_route")
@pytest.mark.parametrize("quota_response", [Response({}, 500), Response({"account": {}}), HANG])
async def test_provider_is_skipped_when_reserve_cannot_be_checked(api, tavily, quota_response):
    api.settings.configure({"providers.tavily.reserve_percent": 20, "budget.search_seconds": 8})
    tavily.queue_applies_to_usage = True
    tavily.queued_responses.append(quota_response)
    result = await api.calls.search("tides")
    assert result.provider == "baidu"
    assert result.passed_over[0].cause == Cause.RESERVED
    assert tavily.searches == []


@pytest.mark.usefixtures("failover_route")
async def test_new_key_can_be_tested_without_quota_reading(api, tavily):
    api.settings.configure({"providers.tavily.reserve_percent": 20})
    tavily.keys.add("new")
    assert await api.calls.test_provider("tavily", Draft(pasted="new"))


@pytest.mark.usefixtures("failover_route")
async def test_concurrent_queries_share_one_quota_refresh(api, tavily):
    api.settings.configure({"providers.tavily.reserve_percent": 20})
    assert (
        await asyncio.gather(*(search_and_get_provider(api, query) for query in "abcd"))
        == ["tavily"] * 4
    )
    assert len(tavily.usage_requests) == 1


@pytest.mark.usefixtures("failover_route")
async def test_reserve_uses_recent_reading_when_refresh_fails(api, tavily, clock):
    api.settings.configure({"providers.tavily.reserve_percent": 20})
    await api.calls.search("tides")
    tavily.queue_applies_to_usage = True
    for elapsed, expected in ((timedelta(minutes=10), "tavily"), (timedelta(hours=2), "baidu")):
        clock.fixed = clock() + elapsed
        tavily.queued_responses.append(Response({}, 500))
        assert await search_and_get_provider(api) == expected


@pytest.mark.usefixtures("tavily_at_mid_month")
async def test_calls_before_quota_reading_are_not_subtracted_twice(api, clock):
    for step in (try_search(api), api.calls.refresh_quotas(in_background=False), try_search(api)):
        await step
        clock.fixed += timedelta(seconds=10)
    quota = api.get_overview().providers["tavily"].usage.headline
    assert (
        quota.remaining
        == api._ledger.readings.get_latest(
            "tavily", api.get_overview().providers["tavily"].usage.key_id
        )
        .account.balances[0]
        .remaining
        - 1
    )
