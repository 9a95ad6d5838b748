"""Tests that a budget blocks billed calls and that costs it cannot count or cover are reported."""

import asyncio
import subprocess
import sys
from datetime import timedelta

import pytest

from searchdeck.api import Draft, Health, RemedyAction, list_budget_coverage_warnings
from searchdeck.errors import Cause
from searchdeck.results import COMPARE, Kind
from tests.support.failures import expect_call_failure
from tests.support.spending import get_spending, make_exa_response, search_and_get_outcome
from tests.support.waiting import wait_until

_CONCURRENT_SEARCH_SCRIPT = """
import asyncio, sys
from searchdeck.api import CoreApi

async def search_concurrently(api):
    print(flush=True)
    sys.stdin.readline()
    searches = (api.calls.search(f"q{number}", sys.argv[1]) for number in range(6))
    await asyncio.gather(*searches, return_exceptions=True)
    await api.calls.close()

api = CoreApi()
api.calls
asyncio.run(search_concurrently(api))
"""


async def search_and_get_outcomes(api, count):
    return [await search_and_get_outcome(api) for _ in range(count)]


def get_search_status(api):
    return api.get_overview().routes[Kind.SEARCH]


def test_eight_concurrent_processes_do_not_exceed_budget(api, configure_route, services):
    budget, prices = 0.1, {"perplexity": 0.005, "serper": 0.003}
    configure_route(*prices, settings={"spending.monthly_usd": budget, "providers.serper.price": 3})
    api.get_overview()
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", _CONCURRENT_SEARCH_SCRIPT, provider_id],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        for provider_id in [*prices] * 4
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.flush()
    for process in processes:
        process.communicate(timeout=90)
    billed = round(
        sum(len(services[provider_id].calls) * price for provider_id, price in prices.items()), 9
    )
    assert budget - max(prices.values()) < billed <= budget
    assert get_spending(api) == {"USD": billed}


async def test_over_budget_provider_fails_over_to_free_provider(
    api, configure_route, clock, mid_month
):
    primary = configure_route("perplexity", "tavily", settings={"spending.monthly_usd": 0.015})
    assert await search_and_get_outcomes(api, 4) == ["perplexity"] * 3 + ["tavily"]
    blocked_attempt = api.activity.list_calls(1)[0].attempts[0]
    assert blocked_attempt.outcome == Cause.OVER_BUDGET
    assert blocked_attempt.sent is False
    assert len(primary.calls) == 3

    status = get_search_status(api)
    assert status.health == Health.DEGRADED
    assert status.active_id == "tavily"
    assert "($0.015 of $0.015) Perplexity will be available on Apr 1." in status.reason
    assert status.remedy.action == RemedyAction.RAISE_BUDGET
    assert status.remedy.option == "spending.monthly_usd"

    api.settings.configure({"spending.monthly_usd": 0.024})
    assert get_search_status(api).health is Health.OK
    assert await search_and_get_outcomes(api, 2) == ["perplexity", "tavily"]
    clock.fixed += timedelta(days=20)
    assert await search_and_get_outcome(api) == "perplexity"


async def test_each_currency_has_its_own_budget(api, configure_route):
    configure_route(
        "bocha", "perplexity", settings={"spending.monthly_cny": 0.04, "spending.monthly_usd": 0.01}
    )
    assert await search_and_get_outcomes(api, 4) == [
        "bocha",
        "perplexity",
        "perplexity",
        Cause.OVER_BUDGET,
    ]


async def test_key_with_free_calls_is_used_when_budget_is_exhausted(
    api, configure_route, mid_month
):
    baidu = configure_route(
        "baidu", settings={"providers.baidu.daily_allowance": 1, "spending.monthly_cny": 0.01}
    )
    api.settings.configure({"providers.baidu.separate_accounts": True})
    baidu.keys.add("second")
    api.settings.save_provider("baidu", Draft(pasted="second"), add_keys=True)
    assert await search_and_get_outcomes(api, 3) == ["baidu", "baidu", Cause.OVER_BUDGET]
    assert [request.bearer for request in baidu.calls] == [baidu.key, "second"]


async def test_exceeded_budget_does_not_block_free_call(api, configure_route):
    configure_route("perplexity", "tavily")
    await search_and_get_outcome(api)
    api.settings.configure({"spending.monthly_usd": 0.001})
    assert await search_and_get_outcome(api) == "tavily"


async def test_budget_applies_to_provider_test_and_compare(api, configure_route):
    service = configure_route("perplexity", settings={"spending.monthly_usd": 0.005})
    await api.calls.test_provider("perplexity", Draft())
    for call in (
        api.calls.test_provider("perplexity", Draft()),
        api.calls.search("a", caller=COMPARE),
    ):
        assert (await expect_call_failure(call)).cause is Cause.OVER_BUDGET
    assert len(service.calls) == 1


async def test_in_flight_request_reserves_cost_until_rejected(api, configure_route):
    service = configure_route("perplexity", settings={"spending.monthly_usd": 0.005})
    release = service.block_next_call()
    first = asyncio.create_task(search_and_get_outcome(api))
    await wait_until(lambda: service.calls)
    assert await search_and_get_outcome(api) is Cause.OVER_BUDGET
    service.keys.clear()
    release.set()
    assert await first is Cause.BAD_KEY
    service.keys.add(service.key)
    assert await search_and_get_outcome(api) == "perplexity"


@pytest.mark.parametrize("hour", [4, 20])
async def test_in_flight_request_reserves_last_free_call(
    api, configure_route, clock, mid_month, hour
):
    clock.fixed = clock.fixed.replace(hour=hour)
    baidu = configure_route(
        "baidu", settings={"providers.baidu.daily_allowance": 1, "spending.monthly_cny": 0.01}
    )
    release = baidu.block_next_call()
    first = asyncio.create_task(search_and_get_outcome(api))
    await wait_until(lambda: baidu.calls)
    second = await search_and_get_outcome(api)
    release.set()
    assert await first == "baidu"
    assert second == Cause.OVER_BUDGET


async def test_request_in_flight_at_month_end_reserves_cost_in_new_month(
    api, configure_route, clock
):
    service = configure_route("perplexity", settings={"spending.monthly_usd": 0.005})
    clock.fixed = clock().astimezone().replace(2027, 1, 31, 23, 59, 59)
    release = service.block_next_call()
    first = asyncio.create_task(search_and_get_outcome(api))
    await wait_until(lambda: service.calls)
    clock.fixed += timedelta(seconds=2)
    second = await search_and_get_outcome(api)
    release.set()
    assert await first == "perplexity"
    assert second == Cause.OVER_BUDGET
    assert get_spending(api) == {"USD": 0.005}


async def test_charge_above_list_price_raises_next_estimate(api, configure_route):
    configure_route("exa", settings={"spending.monthly_usd": 3}).queued_responses.extend(
        [make_exa_response(4)] * 4
    )
    assert await search_and_get_outcomes(api, 4) == ["exa"] * 3 + [Cause.OVER_BUDGET]
    assert get_spending(api) == {"USD": 2}


async def test_quota_is_refreshed_before_budget_relies_on_free_credits(api, configure_route):
    tavily = configure_route("tavily", settings={"spending.monthly_usd": 0.001})
    tavily.credits_used, tavily.paid_use = 1000, {"paygo_usage": 7, "paygo_limit": None}
    assert await search_and_get_outcome(api) == Cause.OVER_BUDGET
    assert tavily.searches == []


async def test_unreadable_ledger_blocks_only_billable_calls(api, configure_route):
    configure_route("perplexity", "tavily", "searxng", settings={"spending.monthly_usd": 50})
    await search_and_get_outcome(api)
    api.close()
    api.paths.ledger.write_bytes(b"not a database " * 100)
    status = get_search_status(api)
    assert status.cause == Cause.LEDGER_UNAVAILABLE
    assert status.remedy.action == RemedyAction.OPEN_DOCTOR
    assert status.active_id == "searxng"
    assert await search_and_get_outcome(api) == "searxng"


async def test_replaced_ledger_blocks_billable_calls_until_counts_are_reset(api, configure_route):
    configure_route("perplexity", "exa", "tavily", settings={"spending.monthly_usd": 50})
    await search_and_get_outcome(api)
    api.close()
    api.paths.ledger.unlink()
    # Exa's credit was counted locally and is lost. Tavily reports its own quota.
    assert await search_and_get_outcome(api) == "tavily"
    assert get_search_status(api).remedy.action is RemedyAction.RESTART_COUNTS
    api.usage.accept_lost_counts()
    assert await search_and_get_outcome(api) == "perplexity"


@pytest.mark.parametrize(
    ("provider_id", "budget", "is_written"),
    [("perplexity", 0, False), ("searxng", 5, False), ("bocha", 5, False), ("perplexity", 5, True)],
)
async def test_request_is_recorded_before_sending_only_if_budget_applies(
    api, configure_route, provider_id, budget, is_written
):
    service = configure_route(provider_id, settings={"spending.monthly_usd": budget})
    release = service.block_next_call()
    search = asyncio.create_task(search_and_get_outcome(api))
    await wait_until(lambda: service.calls)
    assert api.usage.get_totals(provider_id).calls_this_month == is_written
    release.set()
    await search


@pytest.mark.parametrize("is_primary", [True, False])
async def test_budget_alerts_once_at_80_percent_and_once_at_limit(
    api, configure_route, clock, mid_month, is_primary
):
    async def search_and_collect_alerts(count):
        alerts = []
        for _ in range(count):
            await asyncio.gather(api.calls.search("潮汐", "perplexity"), return_exceptions=True)
            alerts.append(" ".join(api.usage.claim_alerts(api.get_overview())))
        return alerts

    configure_route(
        *("perplexity", "searxng")[:: 1 if is_primary else -1],
        settings={"spending.monthly_usd": 0.0375},
    )
    *early_alerts, warning_alert, limit_alert, later_alert = await search_and_collect_alerts(8)
    assert set(early_alerts) == {""}
    assert later_alert == ""
    assert warning_alert == "Your monthly budget is running low: about $0.03 of $0.0375 spent."
    assert limit_alert.count("budget") == 1
    assert "blocks billed calls" in limit_alert or "billed calls are blocked" in limit_alert
    api.settings.configure({"spending.monthly_usd": 0.045})
    assert "running low" in (await search_and_collect_alerts(1))[0]
    clock.fixed += timedelta(days=20)
    assert "running low" in (await search_and_collect_alerts(8))[-1]


def test_setting_budget_warns_about_uncovered_providers(api, configure_route, cli):
    configure_route("perplexity", "responses", "bocha", "searxng", "default")
    assert list_budget_coverage_warnings(api.settings.read()) == []
    unknown, other_currency, default = cli(
        "config", "set", "spending.monthly_usd", "5"
    ).stderr.splitlines()
    assert "Harness model because its price is unknown" in unknown
    assert "Bocha bills in CNY" in other_currency
    assert "covers Default" in default
    api.settings.configure({"providers.responses.price": 2, "spending.monthly_cny": 9})
    assert list_budget_coverage_warnings(api.settings.read()) == [default]
