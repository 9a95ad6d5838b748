"""Tests for which failures start a cooldown, how long it lasts and how it is shared."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from searchdeck.results import Kind
from tests.support.calls import search_and_get_provider
from tests.support.fakes.server import DROP, HANG, Response


@pytest.mark.usefixtures("failover_route_at_fixed_time")
@pytest.mark.parametrize(
    ("response", "cooldown"),
    [
        (Response({}, 429, {"Retry-After": "90"}), timedelta(seconds=90)),
        (
            Response({}, 432),
            datetime(2027, 4, 1, tzinfo=UTC) - datetime(2027, 3, 15, 4, tzinfo=UTC),
        ),
        (Response({}, 401), timedelta(hours=1)),
    ],
)
async def test_cooldown_duration_depends_on_cause(api, tavily, clock, response, cooldown):
    await api.calls.refresh_quotas(in_background=False)
    tavily.queued_responses.append(response)
    await api.calls.search("tides")
    assert api.get_overview().routes[Kind.SEARCH].until == clock.fixed + cooldown
    clock.fixed += cooldown - timedelta(seconds=1)
    assert await search_and_get_provider(api) == "baidu"
    assert len(tavily.calls) == 1
    clock.fixed += timedelta(seconds=1)
    assert await search_and_get_provider(api) == "tavily"


@pytest.mark.usefixtures("failover_route_at_fixed_time")
async def test_backoff_grows_per_outage_not_per_concurrent_query(api, tavily, clock):
    for seconds, expected_text in (
        (15, "Server error · retry in 15 s"),
        (30, "Server error · retry in 30 s"),
        (60, "Server error · retry in 1 min"),
    ):
        tavily.queued_responses.clear()
        tavily.queued_responses.extend([tavily.make_error_response(Cause.OUTAGE)] * 3)
        await asyncio.gather(*(api.calls.search(query) for query in "abc"))
        assert api.get_overview().providers["tavily"].captions[Kind.SEARCH] == expected_text
        clock.fixed += timedelta(seconds=seconds)


@pytest.mark.usefixtures("failover_route_at_fixed_time")
@pytest.mark.parametrize("clear_method", ["test", "new key", "reading"])
async def test_cooldown_is_shared_across_processes_and_can_be_cleared(
    api, tavily, clock, cli, clear_method
):
    clock.fixed = None
    tavily.queued_responses.append(tavily.make_error_response(Cause.SPENT))
    await api.calls.search("tides")
    assert "instead of Tavily (quota used up)" in cli("search", "tides").stderr
    tavily.keys.add("new")
    if clear_method == "new key":
        api.settings.save_provider("tavily", Draft(pasted="new"))
    else:
        await (
            api.calls.test_provider("tavily", Draft())
            if clear_method == "test"
            else api.calls.refresh_quotas(in_background=False)
        )
    assert await search_and_get_provider(api) == "tavily"


@pytest.mark.usefixtures("failover_route_at_fixed_time")
async def test_earliest_expiring_provider_is_tried_when_all_are_in_cooldown(api, tavily, baidu):
    tavily.queued_responses.append(tavily.make_error_response(Cause.SPENT))
    baidu.queued_responses.append(baidu.make_error_response(Cause.RATE_LIMITED))
    with suppress(CallFailure):
        await api.calls.search("tides")
    assert await search_and_get_provider(api) == "baidu"
    assert len(tavily.calls) == 1


@pytest.mark.usefixtures("failover_route")
@pytest.mark.parametrize("response", [HANG, DROP, Response({}, 504), Response(b"\xff")])
async def test_failed_fetch_starts_no_search_cooldown(api, tavily, response):
    api.settings.configure({"providers.tavily.timeout_seconds": 1})
    tavily.queued_responses.append(response)
    with suppress(CallFailure):
        await api.calls.fetch("https://slow.example/")
    assert await search_and_get_provider(api) == "tavily"


@pytest.mark.usefixtures("failover_route")
async def test_single_fetch_timeout_starts_no_cooldown(api, tavily, glm):
    api.settings.configure({"use.fetch": "tavily, glm", "providers.tavily.timeout_seconds": 1})
    tavily.queued_responses.append(HANG)
    fetched = [await api.calls.fetch("https://a.example/") for _ in range(2)]
    assert [page.provider for page in fetched] == ["glm", "tavily"]


@pytest.mark.usefixtures("failover_route")
@pytest.mark.parametrize("status", [400, 404, 413, 418, 451])
async def test_client_error_fails_over_without_cooldown(api, tavily, status):
    tavily.queued_responses.append(Response({"detail": "No"}, status))
    assert [await search_and_get_provider(api) for _ in range(2)] == ["baidu", "tavily"]
