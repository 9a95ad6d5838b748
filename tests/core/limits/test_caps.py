"""Tests for enforcing a call cap, and for which requests count toward it."""

import asyncio
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from searchdeck.results import COMPARE
from tests.support.calls import is_capped, lock_ledger, search_and_get_provider, try_search
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import DROP
from tests.support.sandbox import reserve_closed_port
from tests.support.waiting import wait_until

CONCURRENT_SEARCH_SCRIPT = """
import asyncio
from searchdeck.api import CoreApi
async def search(calls):
    await asyncio.gather(*(calls.search(str(n)) for n in range(15)))
asyncio.run(search(CoreApi().calls))
"""


@pytest.mark.usefixtures("failover_route_at_fixed_time")
@pytest.mark.parametrize(
    ("cap", "elapsed"), [("daily_cap", timedelta(days=1)), ("monthly_cap", timedelta(days=17))]
)
async def test_cap_blocks_calls_until_period_ends(api, tavily, clock, cap, elapsed):
    api.settings.configure({f"providers.tavily.{cap}": 2})
    assert [await search_and_get_provider(api) for _ in range(3)] == ["tavily", "tavily", "baidu"]
    with pytest.raises(CallFailure, match="Your cap"):
        await api.calls.test_provider("tavily", Draft())
    clock.fixed += elapsed
    assert await search_and_get_provider(api) == "tavily"


@pytest.mark.usefixtures("failover_route_at_fixed_time")
def test_a_cap_is_exact_across_processes(api, tavily, baidu):
    api.settings.configure({"providers.tavily.daily_cap": 23})
    processes = [
        subprocess.Popen([sys.executable, "-c", CONCURRENT_SEARCH_SCRIPT]) for _ in range(4)
    ]
    assert [process.wait(60) for process in processes] == [0] * 4
    assert len(tavily.searches) == 23
    assert len(baidu.searches) == 37


@pytest.mark.usefixtures("tavily_at_mid_month")
async def test_in_flight_request_counts_toward_cap(api, tavily):
    api.settings.configure({"providers.tavily.daily_cap": 1})
    release = tavily.block_next_call()
    first = asyncio.create_task(try_search(api))
    await wait_until(lambda: tavily.calls)
    assert await is_capped(api)
    release.set()
    assert (await first).sources


@pytest.mark.usefixtures("tavily_at_mid_month")
async def test_cap_is_per_provider_across_call_kinds_and_keys(api, tavily, baidu):
    api.settings.configure({"providers.tavily.monthly_cap": 4})
    tavily.keys.add("typed")
    await api.calls.search("tides", "baidu")
    await api.calls.fetch("https://a.example/")
    await api.calls.test_provider("tavily", Draft(pasted="typed"))
    await try_search(api, caller=COMPARE)
    assert not await is_capped(api)
    assert await is_capped(api)


@pytest.mark.usefixtures("tavily_at_mid_month")
async def test_daily_cap_uses_service_time_zone_and_monthly_cap_includes_imports(api, baidu, clock):
    api.settings.configure({"use.search": "baidu", "providers.baidu.daily_cap": 1})
    clock.fixed = datetime(2027, 3, 15, 15, 59, tzinfo=UTC)
    assert not await is_capped(api)
    assert await is_capped(api)
    clock.fixed += timedelta(minutes=1)
    assert not await is_capped(api)
    assert await is_capped(api)
    api._ledger.requests.import_months({("baidu", "2027-03"): 5, ("baidu", "2027-02"): 99})
    api.settings.configure({"providers.baidu.daily_cap": 0, "providers.baidu.monthly_cap": 8})
    assert not await is_capped(api)
    assert await is_capped(api)


@pytest.mark.usefixtures("failover_route")
async def test_refused_connection_does_not_count_toward_cap(api, tavily):
    api.settings.configure({"use.search": "tavily", "providers.tavily.daily_cap": 1})
    with reserve_closed_port() as closed_address:
        api.settings.configure({"providers.tavily.base_url": f"http://{closed_address}"})
        assert (await expect_call_failure(api.calls.search("tides"))).cause is Cause.NETWORK
    api.settings.configure({"providers.tavily.base_url": tavily.url})
    assert await search_and_get_provider(api) == "tavily"


@pytest.mark.usefixtures("failover_route")
async def test_call_canceled_before_sending_does_not_count_toward_cap(api, tavily):
    api.settings.configure({"providers.tavily.daily_cap": 1})
    with lock_ledger(api):
        search = asyncio.create_task(api.calls.search("tides"))
        await asyncio.wait([search], timeout=0.3)
        search.cancel()
    await asyncio.wait([search])
    await wait_until(lambda: api.usage.get_totals("tavily").calls_this_month)
    assert tavily.requests == []
    assert await search_and_get_provider(api) == "tavily"


@pytest.mark.usefixtures("failover_route")
async def test_dropped_request_counts_toward_cap(api, tavily):
    api.settings.configure({"use.search": "tavily", "providers.tavily.daily_cap": 1})
    tavily.queued_responses.append(DROP)
    await expect_call_failure(api.calls.search("tides"))
    assert (await expect_call_failure(api.calls.search("tides"))).cause is Cause.CAPPED
