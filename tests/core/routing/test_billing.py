"""Tests for the cost that each outcome of a request records."""

import asyncio
from datetime import UTC, datetime

import pytest

from searchdeck.errors import Cause
from searchdeck.routing import hedging
from tests.support.calls import get_recorded_costs, is_capped, try_search
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import DROP, HANG, Response
from tests.support.sandbox import reserve_closed_port
from tests.support.waiting import wait_until

UNKNOWN_COST = ""


@pytest.fixture(autouse=True)
def mid_month(tavily, clock):
    clock.fixed = datetime(2027, 3, 15, 4, 7, tzinfo=UTC)


@pytest.mark.parametrize(
    ("response", "counts_toward_cap", "cost"),
    [
        (None, True, "1.0"),
        (Response({"results": []}), True, "1.0"),
        (Response({}, 400), True, "0.0"),
        (Response({}, 500), True, "0.0"),
        (Response(b"<html>"), True, UNKNOWN_COST),
        (DROP, True, UNKNOWN_COST),
        (HANG, True, UNKNOWN_COST),
        (Response({}, 401), False, "0.0"),
        (Response({}, 429), False, "0.0"),
        (Response({}, 432), False, "0.0"),
    ],
)
async def test_outcome_determines_cap_count_and_cost(
    api, tavily, response, counts_toward_cap, cost
):
    api.settings.configure({"providers.tavily.daily_cap": 1})
    api.settings.configure({"providers.tavily.timeout_seconds": 0.5 if response == HANG else 30})
    tavily.queued_responses.append(response)
    await try_search(api)
    assert get_recorded_costs(api) == [cost]
    assert await is_capped(api) == counts_toward_cap


async def test_unsent_request_has_zero_cost(api):
    with reserve_closed_port() as closed_address:
        api.settings.configure({"providers.tavily.base_url": f"http://{closed_address}"})
        await try_search(api)
    assert get_recorded_costs(api) == ["0.0"]
    assert api.activity.list_calls(1)[0].attempts[0].sent is False


@pytest.mark.parametrize("cancel_reason", ["abort", "hedged"])
async def test_canceled_request_counts_toward_cap_with_unknown_cost(
    api, tavily, baidu, monkeypatch, cancel_reason
):
    api.settings.configure({"providers.tavily.daily_cap": 1})
    if cancel_reason == "hedged":
        api.settings.configure({"use.search": "tavily, baidu"})
        monkeypatch.setattr(hedging, "MIN_HEDGE_DELAY_SECONDS", 0.5)
        monkeypatch.setattr(hedging, "compute_hedge_delay", lambda *_: 0.5)
    tavily.queued_responses.append(HANG)
    call = asyncio.create_task(try_search(api))
    await wait_until(lambda: tavily.calls)
    if cancel_reason == "abort":
        call.cancel()
    await asyncio.wait([call])
    assert get_recorded_costs(api)[-1] == UNKNOWN_COST
    assert (await expect_call_failure(api.calls.search("tides", "tavily"))).cause is Cause.CAPPED
