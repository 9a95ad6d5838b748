"""Tests for failover after a provider returns no results."""

import pytest

from searchdeck.errors import Cause
from searchdeck.usage import formatting
from tests.support.fakes.server import Response


async def test_empty_result_fails_over_without_cooldown(api, tavily, failover_route):
    tavily.queued_responses.append(Response({"results": []}))
    result = await api.calls.search("tides")
    assert (
        formatting.format_result_notice(result) == "Served by Baidu instead of Tavily (no results)."
    )
    assert api.usage.get_totals("tavily").failures == {}
    assert (await api.calls.search("tides")).provider == "tavily"


@pytest.mark.parametrize("fallback_cause", [Cause.EMPTY, Cause.OUTAGE])
async def test_empty_result_is_returned_when_no_fallback_has_results(
    api, tavily, baidu, failover_route, fallback_cause
):
    tavily.pages = baidu.pages = []
    if fallback_cause is Cause.OUTAGE:
        baidu.queued_responses.append(baidu.make_error_response(fallback_cause))
    result = await api.calls.search("tides")
    assert result.provider == "tavily"
    assert result.sources == ()
    assert result.passed_over[0].cause == fallback_cause
    assert api.activity.list_calls(1)[0].outcome == "empty"
