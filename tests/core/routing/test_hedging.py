"""Tests for hedged requests to a slow provider."""

import asyncio
import random
from collections import deque
from pathlib import Path

import pytest

from searchdeck.errors import Cause
from searchdeck.results import Kind
from searchdeck.routing import hedging
from searchdeck.status.dsh import build_live_dsh_status
from searchdeck.usage import formatting
from tests.support.factories.ledger import DELEGATING_CALLER, make_request_record
from tests.support.fakes.server import HANG
from tests.support.waiting import wait_until


@pytest.fixture
def short_hedge_delay(failover_route, monkeypatch):
    monkeypatch.setattr(hedging, "MIN_HEDGE_DELAY_SECONDS", 0.3)
    monkeypatch.setattr(hedging, "compute_hedge_delay", lambda *_: 0.3)


def get_last_attempts(api):
    return [
        (attempt.provider, attempt.outcome, attempt.sent)
        for attempt in api.activity.list_calls(1)[0].attempts
    ]


async def test_first_response_wins_and_both_requests_count(api, tavily, short_hedge_delay):
    tavily.queued_responses.append(HANG)
    result = await api.calls.search("tides")
    assert (
        formatting.format_result_notice(result) == "Served by Baidu instead of Tavily (too slow)."
    )
    await wait_until(tavily.calls[0].client_disconnected.is_set)
    assert get_last_attempts(api) == [("tavily", "slow", True), ("baidu", "ok", True)]
    assert [
        api.usage.get_totals(provider_id).calls_this_month for provider_id in ("tavily", "baidu")
    ] == [1, 1]
    assert (await api.calls.search("next")).provider == "baidu"
    assert len(tavily.calls) == 1


async def test_slow_primary_that_responds_first_gets_no_cooldown(
    api, tavily, baidu, short_hedge_delay
):
    baidu.queued_responses.append(HANG)
    release = tavily.block_next_call()
    search = asyncio.create_task(api.calls.search("tides"))
    await wait_until(lambda: baidu.calls)
    release.set()
    result = await search
    assert result.provider == "tavily"
    assert result.passed_over == ()
    assert get_last_attempts(api) == [("tavily", "ok", True), ("baidu", "cancelled", True)]
    assert not any(
        state.unavailable_labels
        for state in api.get_overview().providers.values()
        if state.is_ready
    )


async def test_single_slow_query_among_successes_starts_no_cooldown(
    api, tavily, baidu, short_hedge_delay
):
    tavily.queued_responses.append(HANG)
    release = baidu.block_next_call()
    slow_search = asyncio.create_task(api.calls.search("slow"))
    await wait_until(lambda: baidu.calls)
    await api.calls.search("quick")
    release.set()
    assert (await slow_search).provider == "baidu"
    assert (await api.calls.search("next")).provider == "tavily"


async def test_canceling_call_cancels_both_attempts(api, tavily, baidu, short_hedge_delay):
    tavily.queued_responses.append(HANG)
    baidu.queued_responses.append(HANG)
    search = asyncio.create_task(api.calls.search("tides"))
    await wait_until(lambda: baidu.calls)
    search.cancel()
    await asyncio.wait([search])
    await wait_until(
        lambda: all(service.calls[0].client_disconnected.is_set() for service in (tavily, baidu))
    )
    assert get_last_attempts(api) == [("tavily", "cancelled", True), ("baidu", "cancelled", True)]


async def test_default_provider_is_never_used_as_hedge(api, tavily, short_hedge_delay):
    api.settings.configure({"use.search": "tavily, default"})
    release = tavily.block_next_call()
    search = asyncio.create_task(api.calls.search("tides", caller=DELEGATING_CALLER))
    await asyncio.wait([search], timeout=1)
    release.set()
    assert (await search).provider == "tavily"
    assert get_last_attempts(api) == [("tavily", "ok", True)]


async def test_hedge_delay_uses_latencies_from_ledger(
    api, tavily, baidu, failover_route, monkeypatch
):
    monkeypatch.setattr(hedging, "MIN_HEDGE_DELAY_SECONDS", 0.1)
    for _ in range(30):
        api._ledger.requests.insert_request(
            make_request_record(api.now(), "tavily", "k", "ok", 0.02)
        )
    tavily.queued_responses.append(HANG)
    await api.calls.search("tides")
    assert api.activity.list_calls(1)[0].attempts[0].latency_seconds < 3


def test_hedge_delay_scales_with_declared_and_observed_latency():
    assert hedging.compute_hedge_delay(20, []) > 30
    assert hedging.compute_hedge_delay(2, []) <= 4
    assert hedging.compute_hedge_delay(2, [0.8] * 200) < 4
    assert hedging.compute_hedge_delay(2, [6, *[0.5] * 199]) > 6


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("declared", "median"), [(2, 0.4), (2, 1.5), (2, 3), (20, 18)])
@pytest.mark.parametrize("tail", ["log-normal", "Pareto"])
def test_healthy_provider_is_rarely_hedged(seed, declared, median, tail):
    rng, latencies, hedged_count, call_count = random.Random(seed), deque(maxlen=200), 0, 3000
    for _ in range(call_count):
        if tail == "Pareto":
            seconds = median * rng.paretovariate(2) / 2**0.5
        else:
            seconds = median * rng.lognormvariate(0, 0.7)
        if seconds > hedging.compute_hedge_delay(declared, list(latencies)):
            # Worst case for the estimate: the hedged request always wins, so this latency is never
            # recorded.
            hedged_count += 1
        else:
            latencies.appendleft(seconds)
    assert hedged_count / call_count < 0.02


async def test_failed_hedge_is_not_reported_as_skipped_provider(
    api, tavily, baidu, short_hedge_delay
):
    baidu.queued_responses.append(baidu.make_error_response(Cause.OUTAGE))
    release = tavily.block_next_call()
    search = asyncio.create_task(api.calls.search("tides"))
    await wait_until(
        lambda: (
            "baidu"
            in {
                provider_id
                for provider_id, state in api.get_overview().providers.items()
                if state.unavailable_labels and state.is_ready
            }
        )
    )
    release.set()
    await search
    route, last_call = api.get_overview().routes[Kind.SEARCH], api.activity.list_calls(1)[0]
    detail = build_live_dsh_status(Path(), route, last_call, api.now()).detail
    assert ": Tavily, " in detail
    assert "Baidu" not in detail


@pytest.mark.parametrize("cap", [0, 5])
async def test_canceled_hedge_is_recorded_once(api, tavily, baidu, short_hedge_delay, cap):
    api.settings.configure({"providers.baidu.daily_cap": cap})
    baidu.queued_responses.append(HANG)
    release = tavily.block_next_call()
    search = asyncio.create_task(api.calls.search("tides"))
    await wait_until(lambda: baidu.calls)
    release.set()
    await search
    with api._ledger.database.open_reader() as connection:
        rows = connection.execute("SELECT provider, outcome, instead_of FROM requests").fetchall()
    assert rows == [("tavily", "ok", None), ("baidu", "cancelled", None)]
