"""Tests for the estimated cost of each attempt.

Expected values come from the services' price lists.
"""

import asyncio
import csv
import io
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import Cause
from searchdeck.results import Kind
from searchdeck.routing import hedging
from searchdeck.storage.migrations import _TO_FORMAT_1
from tests.support.factories.ledger import as_version_0_1_0
from tests.support.fakes.server import DROP, HANG, Response
from tests.support.sandbox import reserve_closed_port
from tests.support.spending import (
    advance_and_refresh_quotas,
    get_last_call_costs,
    get_spending,
    make_exa_response,
    search_and_get_costs,
    search_and_get_outcome,
)
from tests.support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("mid_month")


async def test_price_change_does_not_alter_recorded_estimates(api, configure_route):
    configure_route("bocha")
    await search_and_get_outcome(api)
    api.settings.configure({"providers.bocha.price": 100})
    await search_and_get_outcome(api)
    attempts = [call.attempts[0] for call in api.activity.list_calls(2)]
    assert [(attempt.estimate, attempt.currency) for attempt in attempts] == [
        (0.1, "CNY"),
        (0.036, "CNY"),
    ]
    assert get_spending(api) == {"CNY": 0.136}
    api.usage.write_csv(stream := io.StringIO())
    rows = csv.DictReader(stream.getvalue().splitlines())
    assert [(row["cost"], row["estimate"], row["currency"]) for row in rows] == [
        ("1.0", "0.036", "CNY"),
        ("1.0", "0.1", "CNY"),
    ]


async def test_reported_charge_overrides_list_price_and_consumes_credit(api, configure_route):
    configure_route("exa").queued_responses.extend(map(make_exa_response, (9.5, 0.75, 0.002)))
    assert await search_and_get_costs(api, 4) == [0, 0.25, 0.002, 0.007]


async def test_configured_price_overrides_reported_charge_and_allowance(api, configure_route):
    configure_route("exa", settings={"providers.exa.price": 30}).queued_responses.append(
        make_exa_response(10)
    )
    assert await search_and_get_costs(api, 1) == [0.03]
    api.settings.configure({"providers.exa.price": 0})
    assert await search_and_get_costs(api, 1) == [0]
    # Calls at the configured price still consumed the free credit.
    api.settings.configure({"providers.exa.price": ""})
    assert await search_and_get_costs(api, 1) == [0.007]


async def test_daily_allowance_of_separate_accounts_is_per_key_and_resets_at_service_midnight(
    api, configure_route, clock
):
    baidu = configure_route(
        "baidu",
        settings={"providers.baidu.daily_allowance": 2, "providers.baidu.separate_accounts": True},
    )
    assert await search_and_get_costs(api, 3) == [0, 0, 0.036]
    baidu.keys.add("another")
    api.settings.save_provider("baidu", Draft(pasted="another"))
    assert await search_and_get_costs(api, 3) == [0, 0, 0.036]
    # It is noon in Beijing.
    clock.fixed += timedelta(hours=11, minutes=59)
    assert await search_and_get_costs(api, 1) == [0.036]
    clock.fixed += timedelta(minutes=1)
    assert await search_and_get_costs(api, 1) == [0]


@pytest.mark.parametrize(
    ("provider_id", "free_calls", "price", "next_month_cost"),
    [("doubao", 500, 0.02, 0), ("serper", 2500, 0.001, 0.001), ("exa", 1427, 0.003, 0)],
)
async def test_account_allowance_counts_legacy_rows_and_persists_across_keys(
    api, configure_route, clock, provider_id, free_calls, price, next_month_cost
):
    service = configure_route(provider_id)
    as_version_0_1_0(api, provider_id, "ok", 1, count=free_calls - 1 + (provider_id == "exa"))
    service.keys.add("another")
    api.settings.save_provider(provider_id, Draft(pasted="another"))
    assert await search_and_get_costs(api, 2) == [0, price]
    clock.fixed += timedelta(days=20)
    assert await search_and_get_costs(api, 1) == [next_month_cost]


async def test_migrated_calls_have_unknown_cost_and_consume_allowance(api, configure_route):
    configure_route("doubao")
    at = (api.now() - timedelta(days=3)).timestamp()
    api.close()
    api.paths.ledger.unlink(missing_ok=True)
    with closing(sqlite3.connect(api.paths.ledger)) as ledger, ledger:
        ledger.executescript(f"{_TO_FORMAT_1} PRAGMA user_version = 1;")
        insert = "INSERT INTO calls VALUES (?, 'doubao', 'k', 'search', 'dsh', ?, 1, ?, NULL, NULL)"
        ledger.executemany(insert, [(at, "ok", 1)] * 499 + [(at, "bad_key", 0)])
    assert get_spending(api) == {"CNY": None}
    assert await search_and_get_costs(api, 2) == [0, 0.02]
    assert api.get_overview().spending.total[0].unpriced_calls == 499


async def test_imported_calls_have_unknown_cost_and_consume_allowance(api, configure_route):
    configure_route("doubao")
    api._ledger.requests.import_months({("doubao", "2027-03"): 499, ("doubao", "2027-02"): 9})
    assert await search_and_get_costs(api, 2) == [0, 0.02]
    assert api.get_overview().spending.total[0].unpriced_calls == 499


async def test_keyless_calls_do_not_consume_allowance(api, configure_route):
    configure_route("parallel", settings={"providers.parallel.keyless": True})
    as_version_0_1_0(api, "parallel", "ok", 1, count=5000)
    api.settings.configure({"providers.parallel.keyless": False})
    assert await search_and_get_costs(api, 1) == [0]


async def test_externally_used_credits_make_calls_billed_until_reset(api, configure_route, clock):
    tavily = configure_route("tavily", settings={"providers.tavily.search_depth": "advanced"})
    tavily.credits_used, tavily.paid_use = 997, {"paygo_usage": 0, "paygo_limit": 5000}
    await advance_and_refresh_quotas(api, clock)
    assert await search_and_get_costs(api, 3) == [0, 0.008, 0.016]
    clock.fixed += timedelta(days=20)
    assert await search_and_get_costs(api, 1) == [0]


async def test_plan_larger_than_free_allowance_has_zero_cost(api, configure_route, clock):
    configure_route("tavily")
    as_version_0_1_0(api, "tavily", "ok", 1000)
    assert await search_and_get_costs(api, 1) == [0.008]
    await advance_and_refresh_quotas(api, clock)
    assert await search_and_get_costs(api, 1) == [0]


async def test_brave_reported_call_count_consumes_credit(api, configure_route, clock):
    clock.fixed = None
    configure_route("brave").searches.extend([None] * 998)
    assert await search_and_get_costs(api, 3) == [0, 0, 0.005]


async def test_subscription_plan_calls_have_zero_cost(api, glm, project):
    await api.calls.describe_image("https://a.example/a.png", "", project)
    assert get_last_call_costs(api) == [0]
    assert await search_and_get_costs(api, 1) == [0]


async def test_unpriced_call_has_unknown_cost_only_beyond_allowance(
    api, configure_route, monkeypatch
):
    # At any other host, Firecrawl is self-hosted and free.
    monkeypatch.setattr("searchdeck.providers.services.firecrawl._HOST", "127.0.0.1")
    configure_route("firecrawl")
    as_version_0_1_0(api, "firecrawl", "ok", 998)
    assert await search_and_get_costs(api, 2) == [0, None]
    assert get_spending(api) == {"USD": None}


async def test_default_provider_search_has_unknown_cost(api):
    assert await search_and_get_costs(api, 1) == [None]
    assert get_spending(api, "default") == {"USD": None}


async def test_legacy_rows_are_counted_as_unpriced(api, configure_route):
    configure_route("perplexity")
    for outcome, cost in (("ok", 1), ("timeout", None), ("bad_key", 0), ("cached", 0)):
        as_version_0_1_0(api, "perplexity", outcome, cost)
    assert get_spending(api) == {"USD": None}
    await search_and_get_outcome(api)
    (total,) = api.get_overview().spending.total
    assert total.amount == 0.005
    assert total.unpriced_calls == 2


@pytest.mark.parametrize(
    "response", [HANG, DROP, Response(b"<html>")], ids=["hang", "drop", "html"]
)
async def test_possibly_billed_request_is_estimated_at_full_price(api, configure_route, response):
    timeout_seconds = 1 if response == HANG else 30
    configure_route(
        "perplexity", settings={"providers.perplexity.timeout_seconds": timeout_seconds}
    ).queued_responses.append(response)
    assert await search_and_get_costs(api, 1) == [0.005]


async def test_canceled_hedged_request_is_included_in_cost(api, configure_route, monkeypatch):
    slow_service = configure_route("perplexity", "bocha")
    slow_service.queued_responses.append(HANG)
    monkeypatch.setattr(hedging, "MIN_HEDGE_DELAY_SECONDS", 0.3)
    monkeypatch.setattr(hedging, "compute_hedge_delay", lambda *_: 0.3)
    assert await search_and_get_outcome(api) == "bocha"
    assert get_last_call_costs(api) == [0.005, 0.036]
    assert get_spending(api) == {"USD": 0.005, "CNY": 0.036}


@pytest.mark.parametrize("cause", [Cause.BAD_KEY, Cause.SPENT, Cause.RATE_LIMITED, Cause.OUTAGE])
async def test_rejected_request_has_zero_cost(api, configure_route, cause):
    service = configure_route("perplexity")
    service.queued_responses.append(service.make_error_response(cause))
    assert await search_and_get_costs(api, 1) == [0]


async def test_unsent_request_has_zero_cost(api, configure_route):
    configure_route("perplexity", settings={"cache.seconds": 300})
    assert await search_and_get_costs(api, 2) == [0.005, 0]
    with reserve_closed_port() as closed_address:
        api.settings.configure({"providers.perplexity.base_url": f"http://{closed_address}"})
        assert await search_and_get_outcome(api, "other") is Cause.NETWORK
    assert get_spending(api) == {"USD": 0.005}


@pytest.mark.parametrize(
    ("provider_id", "settings"), [("deepseek", {}), ("kimi", {"providers.kimi.region": "global"})]
)
async def test_empty_search_is_free_if_service_does_not_bill_it(
    api, configure_route, provider_id, settings
):
    configure_route(provider_id, settings=settings).pages = []
    assert await search_and_get_costs(api, 1) == [0]


@pytest.mark.parametrize("budget", [0, 10])
async def test_only_one_concurrent_call_gets_last_free_call(api, configure_route, budget):
    settings = {"providers.baidu.daily_allowance": 1, "spending.monthly_cny": budget}
    baidu = configure_route("baidu", settings=settings)
    releases = [baidu.block_next_call() for _ in range(3)]
    searches = asyncio.gather(*(search_and_get_outcome(api, query) for query in "abc"))
    await wait_until(lambda: len(baidu.calls) == 3)
    for release in reversed(releases):
        release.set()
    await searches
    assert get_spending(api) == {"CNY": 0.072}


async def test_next_call_cost_is_predicted_before_sending(api, configure_route):
    def get_next_cost(provider_id, kind=Kind.SEARCH):
        return api.usage.estimate_call_cost(api.get_overview(), provider_id, kind).amount

    configure_route(
        "baidu",
        "tavily",
        settings={"providers.baidu.daily_allowance": 1, "providers.tavily.price": 10},
    )
    assert get_next_cost("baidu") == 0
    assert await search_and_get_costs(api, 1) == [0]
    assert get_next_cost("baidu") == 0.036
    assert await search_and_get_costs(api, 1) == [0.036]
    await api.calls.fetch("https://a.example/", "tavily")
    assert get_next_cost("tavily", Kind.FETCH) == 0.002
    assert get_last_call_costs(api) == [0.002]
    assert get_next_cost("default") is None
    assert get_next_cost("default", Kind.FETCH) == 0
    api.close()
    api.paths.ledger.write_bytes(b"not a database " * 100)
    assert get_next_cost("doubao") == 0.02


@pytest.mark.parametrize(("price", "cost"), [("", None), (0, 0), (40, 0.04)])
async def test_image_cost_is_known_only_with_configured_price(api, glm, project, price, cost):
    api.settings.configure({"providers.glm.price": price, "providers.glm.billing": "balance"})
    await api.calls.describe_image("https://a.example/a.png", "", project, "glm")
    assert get_last_call_costs(api) == [cost]
