"""Tests that the hedge delay adapts to a slower provider and to the price of the fallback."""

import asyncio
import math
import random
import time

import pytest

from tests.support.factories.ledger import make_request_record
from tests.support.fakes.server import HANG
from tests.support.hedge_simulation import LATENCY_DISTRIBUTIONS, simulate_calls


@pytest.mark.slow
async def test_steadily_slow_fetch_provider_stops_being_hedged(api, tavily, glm):
    api.settings.configure({"use.fetch": "tavily, glm"})
    handle_request = tavily.handle_request

    def handle_slowly(request):
        time.sleep(6 if request.path == "/extract" else 0)
        return handle_request(request)

    tavily.handle_request = handle_slowly
    for _ in range(3):
        await asyncio.gather(*(api.calls.fetch(f"https://a.example/{page}") for page in "abcd"))
    assert [len(call.attempts) for call in api.activity.list_calls(8)] == [1] * 8


@pytest.mark.parametrize(("price", "expected_range"), [(0, (1, 2)), (5, (3, 6))])
async def test_hung_primary_is_hedged_sooner_if_fallback_is_free(
    api, configure_route, price, expected_range
):
    tavily = configure_route("tavily", "serper", settings={"providers.serper.price": price})
    for _ in range(30):
        api._ledger.requests.insert_request(
            make_request_record(api.now(), "tavily", "k", "ok", 0.5)
        )
    tavily.queued_responses.append(HANG)
    assert (await api.calls.search("tides")).provider == "serper"
    # The hung attempt lasts until the fallback has responded.
    minimum, maximum = expected_range
    assert minimum <= api.activity.list_calls(1)[0].attempts[0].latency_seconds < maximum


@pytest.mark.parametrize("is_fallback_free", [False, True])
@pytest.mark.parametrize(("seconds", "max_hedged_count"), [(6, 2), (25, 6)])
def test_provider_that_became_slow_is_hedged_a_few_times(
    is_fallback_free, seconds, max_hedged_count
):
    calls = simulate_calls([seconds] * 50, is_fallback_free=is_fallback_free, history=[0.5] * 200)
    assert not any(is_hedged for _, is_hedged in calls[max_hedged_count:])


def test_hung_provider_keeps_short_delay_for_most_calls():
    calls = simulate_calls([math.inf] * 100, is_fallback_free=True, history=[0.5] * 200)
    assert sum(delay > 2 for delay, _ in calls) <= 6


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("median", [0.2, 0.4, 0.8, 3])
@pytest.mark.parametrize("tail", LATENCY_DISTRIBUTIONS)
def test_healthy_provider_with_free_fallback_is_rarely_hedged(seed, median, tail):
    rng, draw_factor = random.Random(seed), LATENCY_DISTRIBUTIONS[tail]
    calls = simulate_calls([median * draw_factor(rng) for _ in range(3000)], is_fallback_free=True)
    assert sum(is_hedged for _, is_hedged in calls) / len(calls) < 0.02
