"""A response to an earlier request does not end or shorten a cooldown that started after it."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from searchdeck.errors import Cause
from searchdeck.results import Kind
from tests.support.fakes.server import Response
from tests.support.waiting import wait_until

RATE_LIMIT = Response({}, 429, {"Retry-After": "90"})


@pytest.fixture(autouse=True)
def route(api, tavily, baidu, clock):
    clock.fixed = datetime(2027, 3, 15, 4, tzinfo=UTC)
    api.settings.configure({"use.search": "tavily, baidu"})


async def overlap_searches(api, tavily, clock, second_response):
    """Complete a search with `second_response` while the first search is in flight."""
    release = tavily.block_next_call()
    first_search = asyncio.create_task(api.calls.search("first"))
    await wait_until(lambda: tavily.calls)
    clock.fixed += timedelta(seconds=1)
    tavily.queued_responses.append(second_response)
    await api.calls.search("second")
    release.set()
    await first_search


@pytest.mark.parametrize("response", [RATE_LIMIT, Response({}, 432), Response({}, 401)])
async def test_earlier_success_keeps_key_cooldown(api, tavily, clock, response):
    await overlap_searches(api, tavily, clock, response)
    clock.fixed += timedelta(seconds=89)
    assert (await api.calls.search("third")).provider == "baidu"
    assert len(tavily.calls) == 2


async def test_earlier_success_ends_outage_cooldown(api, tavily, clock):
    await overlap_searches(api, tavily, clock, tavily.make_error_response(Cause.OUTAGE))
    assert (await api.calls.search("third")).provider == "tavily"


async def test_earlier_request_does_not_shorten_retry_after(api, tavily, clock):
    tavily.handle_request = lambda _request: tavily.make_error_response(Cause.RATE_LIMITED)
    await overlap_searches(api, tavily, clock, RATE_LIMIT)
    assert api.get_overview().routes[Kind.SEARCH].until == clock.fixed + timedelta(seconds=90)


async def test_earlier_quota_reading_keeps_spent_cooldown(api, tavily, clock):
    tavily.queue_applies_to_usage = True
    release = tavily.block_next_call()
    refresh = asyncio.create_task(api.calls.refresh_quotas(in_background=False))
    await wait_until(lambda: tavily.usage_requests)
    clock.fixed += timedelta(seconds=1)
    tavily.queued_responses.append(tavily.make_error_response(Cause.SPENT))
    await api.calls.search("first")
    release.set()
    await refresh
    assert (await api.calls.search("second")).provider == "baidu"


async def test_success_clears_cooldown_after_the_clock_is_set_back(api, tavily, clock):
    tavily.queued_responses.append(RATE_LIMIT)
    await api.calls.search("first")
    clock.fixed -= timedelta(days=1)
    await api.calls.search("second", "tavily")
    assert (await api.calls.search("third")).provider == "tavily"
