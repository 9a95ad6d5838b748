"""Tests for searches while the ledger is unreadable, missing, replaced or locked."""

import time
from datetime import timedelta

import pytest

from searchdeck.errors import Cause
from tests.support.calls import lock_ledger, search_and_get_provider
from tests.support.failures import expect_call_failure
from tests.support.platforms import moves_open_files
from tests.support.waiting import wait_until


@pytest.mark.usefixtures("failover_route_at_fixed_time")
async def test_capped_primary_and_billable_fallback_are_skipped_when_ledger_is_unreadable(
    api, tavily, baidu
):
    api.settings.configure({"providers.tavily.daily_cap": 100})
    api.close()
    api.paths.ledger.write_bytes(b"not a database " * 100)
    failure = await expect_call_failure(api.calls.search("tides"))
    assert failure.cause is Cause.LEDGER_UNAVAILABLE
    assert tavily.requests == baidu.requests == []


@pytest.mark.usefixtures("failover_route")
def test_missing_ledger_blocks_capped_providers_until_counts_are_reset(api, tavily, cli):
    api.settings.configure({"use.search": "tavily", "providers.tavily.monthly_cap": 1})
    cli("search", "tides")
    api.close()
    api.paths.ledger.write_bytes(b"not a database " * 100)
    api.paths.ledger.rename(api.paths.ledger.with_name("damaged"))
    assert "--restart-counts" in cli("search", "tides", status=1).stderr
    cli("search", "tides", "--provider", "baidu")
    assert len(tavily.searches) == 1
    cli("usage", "--restart-counts")
    cli("search", "tides")
    cli("search", "tides", status=1)


@pytest.mark.usefixtures("failover_route")
@moves_open_files
async def test_lost_counts_stop_blocking_after_cap_period_ends(api, tavily, clock):
    api.settings.configure({"providers.tavily.daily_cap": 5})
    await api.calls.search("tides")
    api.paths.ledger.unlink()
    assert await search_and_get_provider(api) == "baidu"
    clock.fixed = clock() + timedelta(days=1)
    assert await search_and_get_provider(api) == "tavily"


@pytest.mark.usefixtures("failover_route")
@moves_open_files
async def test_running_process_reopens_replaced_ledger(api, cli):
    await api.calls.search("before")
    api.paths.ledger.rename(api.paths.ledger.with_name("moved"))
    cli("search", "from another process")
    await api.calls.search("after")
    assert len(cli("usage", "--csv").stdout.splitlines()) == 1 + 2


@pytest.mark.usefixtures("failover_route")
async def test_locked_ledger_does_not_block_searches_or_lose_records(api):
    with lock_ledger(api):
        started = time.monotonic()
        assert [await search_and_get_provider(api, query) for query in "abcd"] == ["tavily"] * 4
        assert time.monotonic() - started < 5
    await wait_until(lambda: api.usage.get_totals("tavily").calls_this_month == 4)
