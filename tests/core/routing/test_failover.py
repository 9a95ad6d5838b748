"""Tests for failing over to the next provider of a route."""

import asyncio
from datetime import UTC, datetime

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from searchdeck.usage import formatting
from tests.support.calls import search_and_get_provider
from tests.support.fakes.server import DROP, HANG
from tests.support.waiting import wait_until


@pytest.fixture(autouse=True)
def failover_route(api, tavily, baidu, clock):
    clock.fixed = datetime(2027, 3, 15, 4, tzinfo=UTC)
    api.settings.configure({"use.search": "tavily, baidu"})


async def test_result_and_ledger_record_failover_provider_and_cause(api, tavily):
    tavily.queued_responses.append(tavily.make_error_response(Cause.SPENT))
    result = await api.calls.search("tides")
    assert (
        formatting.format_result_notice(result)
        == "Served by Baidu instead of Tavily (quota used up)."
    )
    assert (
        formatting.format_attempts(api.activity.list_calls(1)[0])
        == "Tavily (quota used up) → Baidu (succeeded)"
    )


async def test_error_lists_each_attempt_when_all_providers_fail(api, tavily, baidu):
    api.settings.configure({"use.search": "tavily, exa, baidu, default"})
    tavily.queued_responses.append(tavily.make_error_response(Cause.OUTAGE))
    baidu.queued_responses.append(DROP)
    with pytest.raises(
        CallFailure, match=r"Tavily returned a server error.*Exa has no key.*Baidu could not be"
    ):
        await api.calls.search("tides")


async def test_canceled_call_does_not_fail_over(api, tavily, baidu):
    tavily.queued_responses.append(HANG)
    search = asyncio.create_task(api.calls.search("tides"))
    await wait_until(lambda: tavily.calls)
    search.cancel()
    await asyncio.wait([search])
    assert baidu.requests == []
    assert await search_and_get_provider(api) == "tavily"


async def test_hanging_provider_fails_over_before_deadline_without_retry(api, tavily):
    api.settings.save_provider("tavily", Draft(pasted="second"), add_keys=True)
    api.settings.configure({"budget.search_seconds": 1})
    tavily.queued_responses.append(HANG)
    assert await search_and_get_provider(api) == "baidu"
    assert len(tavily.calls) == 1


async def test_failed_fetch_fails_over(api, tavily, glm):
    api.settings.configure({"use.fetch": "tavily, glm"})
    tavily.unreadable_urls.add("https://a.example/")
    assert (await api.calls.fetch("https://a.example/")).provider == "glm"
