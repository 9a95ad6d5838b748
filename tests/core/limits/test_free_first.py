"""Tests that free calls go first, and that nothing is billed against the user's settings."""

import asyncio
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from searchdeck.api import Draft, Health, RemedyAction
from searchdeck.errors import Cause
from searchdeck.results import Kind
from searchdeck.routing import hedging
from tests.support.calls import claim_alerts
from tests.support.factories.ledger import DELEGATING_CALLER
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import HANG
from tests.support.spending import get_spending, make_exa_response, search_and_get_outcome
from tests.support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("mid_month")
_ONE_FREE_CALL = {"providers.baidu.daily_allowance": 1}


async def search_repeatedly(api, count):
    return [await search_and_get_outcome(api, f"query {number}") for number in range(count)]


def get_search_status(api):
    return api.get_overview().routes[Kind.SEARCH]


def get_last_attempts(api):
    attempts = api.activity.list_calls(1)[0].attempts
    return [(attempt.provider, attempt.outcome) for attempt in attempts]


@pytest.mark.parametrize("free_provider_id", ["glm", "tavily", "searxng", "firecrawl"])
async def test_used_allowance_defers_to_free_provider(
    api, configure_route, clock, free_provider_id
):
    configure_route("baidu", "bocha", free_provider_id, settings=_ONE_FREE_CALL)
    assert await search_repeatedly(api, 3) == ["baidu", free_provider_id, free_provider_id]
    assert get_last_attempts(api) == [("baidu", Cause.DEFERRED), (free_provider_id, "ok")]
    assert api.activity.list_calls(1)[0].recovery_kind is None
    assert not any(get_spending(api).values())
    status = get_search_status(api)
    assert (status.health, status.active_id) == (Health.OK, free_provider_id)
    clock.fixed += timedelta(days=1)
    assert await search_and_get_outcome(api) == "baidu"


async def test_deferred_provider_is_paid_after_free_provider_fails(api, configure_route, services):
    configure_route("baidu", "bocha", "tavily", settings=_ONE_FREE_CALL)
    services["tavily"].keys.clear()
    assert await search_repeatedly(api, 2) == ["baidu", "baidu"]
    assert get_last_attempts(api) == [
        ("baidu", Cause.DEFERRED),
        ("tavily", Cause.BAD_KEY),
        ("baidu", "ok"),
    ]
    assert get_spending(api, "baidu") == {"CNY": 0.036}
    assert get_search_status(api).active_id == "baidu"


async def test_deferred_provider_is_not_paid_while_free_provider_is_slow(
    api, configure_route, services, monkeypatch
):
    configure_route("baidu", "tavily", settings=_ONE_FREE_CALL)
    assert await search_and_get_outcome(api, "last free call") == "baidu"
    monkeypatch.setattr(hedging, "MIN_HEDGE_DELAY_SECONDS", 0.1)
    monkeypatch.setattr(hedging, "compute_hedge_delay", lambda *_: 0.1)
    asyncio.get_running_loop().call_later(2.5, services["tavily"].block_next_call().set)
    assert await search_and_get_outcome(api, "slow call") == "tavily"
    assert len(services["baidu"].calls) == 1


async def test_provider_is_not_deferred_without_free_provider(api, configure_route):
    configure_route("baidu", "bocha", "default", settings=_ONE_FREE_CALL)
    assert await search_repeatedly(api, 2) == ["baidu", "baidu"]
    assert get_last_attempts(api) == [("baidu", "ok")]


@pytest.mark.parametrize(
    "settings", [{"providers.baidu.overage": "allow"}, {"providers.baidu.price": 30}]
)
async def test_allowed_overage_or_custom_price_keeps_position(api, configure_route, settings):
    configure_route("baidu", "tavily", settings=_ONE_FREE_CALL | settings)
    assert await search_repeatedly(api, 2) == ["baidu", "baidu"]
    assert get_search_status(api).active_id == "baidu"


async def test_concurrent_calls_do_not_pay_while_free_provider_remains(api, configure_route):
    baidu = configure_route("baidu", "tavily", settings={"providers.baidu.daily_allowance": 2})
    providers = await asyncio.gather(*(search_and_get_outcome(api, f"q{n}") for n in range(6)))
    assert sorted(providers) == ["baidu"] * 2 + ["tavily"] * 4
    assert len(baidu.calls) == 2


async def test_stopped_overage_is_never_paid(api, configure_route):
    baidu = configure_route("baidu", settings=_ONE_FREE_CALL | {"providers.baidu.overage": "stop"})
    assert await search_repeatedly(api, 2) == ["baidu", Cause.OVERAGE_STOPPED]
    await expect_call_failure(api.calls.test_provider("baidu", Draft()))
    assert len(baidu.calls) == 1
    status = get_search_status(api)
    assert (status.health, status.remedy.option) == (Health.FAILING, "overage")


async def test_free_only_blocks_paid_and_unknown_prices(api, configure_route, services):
    route = ("perplexity", "responses", "baidu", "default")
    configure_route(*route, settings=_ONE_FREE_CALL | {"spending.free_only": True})
    assert await search_repeatedly(api, 2) == ["baidu", Cause.FREE_ONLY]
    assert get_last_attempts(api) == [(provider_id, Cause.FREE_ONLY) for provider_id in route]
    assert [len(services[provider_id].calls) for provider_id in route[:3]] == [0, 0, 1]
    assert get_search_status(api).health is Health.FAILING
    page = await api.calls.fetch("https://a.example/", caller=DELEGATING_CALLER)
    assert page.provider == "default"


@pytest.mark.parametrize("route", [("perplexity", "default"), ("perplexity", "responses")])
async def test_reached_budget_stops_unknown_price(api, configure_route, route):
    configure_route(*route, settings={"spending.monthly_usd": 0.005})
    assert await search_repeatedly(api, 2) == ["perplexity", Cause.OVER_BUDGET]
    assert get_last_attempts(api) == [(provider_id, Cause.OVER_BUDGET) for provider_id in route]
    assert get_search_status(api).health is Health.FAILING


async def test_unknown_price_is_sent_while_budget_stops_no_provider(api, configure_route, services):
    configure_route("perplexity", "default", settings={"spending.monthly_usd": 1})
    services["perplexity"].keys.clear()
    assert await search_and_get_outcome(api) == "default"


async def test_budget_stop_ends_when_daily_allowance_renews(api, configure_route, clock):
    configure_route("baidu", settings=_ONE_FREE_CALL | {"spending.monthly_cny": 0.01})
    assert await search_repeatedly(api, 2) == ["baidu", Cause.OVER_BUDGET]
    assert get_search_status(api).until == clock() + timedelta(hours=12)


@pytest.mark.parametrize("last_provider_id", ["searxng", "default"])
async def test_locked_ledger_under_cap_does_not_bill_fallback(
    api, configure_route, services, last_provider_id
):
    configure_route(
        "tavily", "perplexity", last_provider_id, settings={"providers.tavily.daily_cap": 50}
    )
    await search_and_get_outcome(api)
    with closing(sqlite3.connect(api.paths.ledger, isolation_level=None)) as other_connection:
        other_connection.execute("BEGIN IMMEDIATE")
        outcome = await search_and_get_outcome(api, "locked")
        status = get_search_status(api)
    assert services["perplexity"].calls == []
    assert outcome == ("searxng" if last_provider_id == "searxng" else Cause.LEDGER_UNAVAILABLE)
    assert status.active_id == ("searxng" if last_provider_id == "searxng" else None)
    assert "database is locked" in status.reason
    assert status.next_step == "Close the program that has it open."
    assert status.remedy.action is RemedyAction.OPEN_DOCTOR


async def test_full_disk_under_cap_does_not_bill_fallback(
    api, configure_route, services, monkeypatch
):
    configure_route("tavily", "perplexity", settings={"providers.tavily.daily_cap": 50})
    await search_and_get_outcome(api)
    monkeypatch.setattr("searchdeck.storage.database._MIN_FREE_BYTES", 2**62)
    failure = await expect_call_failure(api.calls.search("full"))
    assert services["perplexity"].calls == []
    assert "No space left" in str(failure)
    assert "Raise the cap" not in str(failure)
    status = get_search_status(api)
    assert (status.health, status.cause) == (Health.FAILING, Cause.LEDGER_UNAVAILABLE)


async def test_concurrent_large_searches_do_not_exceed_budget(api, configure_route):
    exa = configure_route(
        "exa", settings={"spending.monthly_usd": 0.05, "providers.exa.requests_per_second": 0}
    )
    api._ledger.requests.import_months({("exa", "2027-03"): 2000})
    exa.queued_responses.extend([make_exa_response(0.017)] * 7)
    searches = (api.calls.search(f"q{number}", max_results=20) for number in range(7))
    await asyncio.gather(*searches, return_exceptions=True)
    assert 0 < len(exa.calls) * 0.017 <= 0.05


async def test_canceled_search_counts_at_its_maximum_cost(api, configure_route):
    exa = configure_route("exa")
    api._ledger.requests.import_months({("exa", "2027-03"): 2000})
    exa.queued_responses.append(HANG)
    search = asyncio.create_task(api.calls.search("tides", max_results=20))
    await wait_until(lambda: exa.calls)
    search.cancel()
    await asyncio.wait([search])
    assert get_spending(api) == {"USD": 0.037}


async def test_deferral_and_first_paid_call_notify_once_per_period(api, configure_route, clock):
    def claim_spending_alerts():
        return [text for text in claim_alerts(api) if "free allowance" in text]

    configure_route("baidu", "tavily", settings=_ONE_FREE_CALL)
    for _day in range(2):
        await search_repeatedly(api, 2)
        (deferral,) = claim_spending_alerts()
        assert "Tavily" in deferral
        assert claim_spending_alerts() == []
        api.settings.configure({"providers.baidu.overage": "allow"})
        assert claim_spending_alerts() == []
        await search_and_get_outcome(api, "paid")
        (first_payment,) = claim_spending_alerts()
        assert "¥0.036" in first_payment
        await search_and_get_outcome(api, "paid again")
        assert claim_spending_alerts() == []
        api.settings.configure({"providers.baidu.overage": "defer"})
        clock.fixed += timedelta(days=1)


async def test_usage_reports_savings_at_list_prices(api, configure_route, clock, cli):
    clock.fixed = None
    configure_route("baidu", settings={"providers.baidu.daily_allowance": 2})
    await search_repeatedly(api, 3)
    assert "Free allowances saved ¥0.072" in cli("usage").stdout


async def test_chinese_provider_defers_to_search_route(api, configure_route, services):
    configure_route("baidu")
    configure_route("tavily", settings=_ONE_FREE_CALL | {"use.search_chinese": "baidu"})
    providers = [await search_and_get_outcome(api, f"潮汐时间表{number}") for number in range(5)]
    assert providers == ["baidu"] + ["tavily"] * 4
    status = get_search_status(api)
    assert (status.health, status.deferred_ids) == (Health.OK, {"baidu"})


async def test_repeated_deferrals_past_paid_provider_keep_status_ok(api, configure_route, clock):
    configure_route("baidu", "bocha", "tavily", settings=_ONE_FREE_CALL)
    for number in range(6):
        clock.fixed += timedelta(seconds=5)
        await search_and_get_outcome(api, f"query {number}")
    status = get_search_status(api)
    assert status.health is Health.OK
    assert status.detail == "The free allowance at Baidu is used up, so Tavily goes first."
