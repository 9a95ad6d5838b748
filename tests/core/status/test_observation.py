"""Tests that the status follows who answered each agent's latest calls."""

import asyncio
import json
import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from searchdeck.results import COMPARE, Caller, Kind
from searchdeck.routing import hedging
from tests.support.calls import claim_alerts
from tests.support.drivers.mcp_client import McpClient
from tests.support.factories.ledger import DELEGATING_CALLER
from tests.support.fakes.server import HANG, Response
from tests.support.sandbox import save_key

CODEX = Caller(name="codex-mcp-client", may_prompt=False)
GEMINI = Caller(name="gemini-cli-mcp-client", may_prompt=False)
_QUERY_NUMBERS = count()


@pytest.fixture(autouse=True)
def route_with_fallback(api, tavily, baidu):
    api.settings.configure({"use.search": "tavily, baidu"})


def get_route(api, kind=Kind.SEARCH):
    return api.get_overview().routes[kind]


async def run_search(api, caller=CODEX, query="tides", **options):
    with suppress(CallFailure):
        await api.calls.search(f"{query} {next(_QUERY_NUMBERS)}", caller=caller, **options)


async def run_refused_searches(api, *fakes, search_count=3, status=400, **options):
    for _ in range(search_count):
        for fake in fakes:
            fake.queued_responses.append(Response(b"{}", status))
        await run_search(api, **options)


@pytest.mark.parametrize("status", [400, 404, 418])
async def test_three_refused_searches_degrade_route(api, tavily, cli, status):
    await run_refused_searches(api, tavily, status=status)
    report = json.loads(cli("status", "--json").stdout)["search"]
    assert (report["health"], report["answering"]) == ("degraded", "baidu")
    assert report["remedy"]
    tavily.queued_responses.append(Response(b"{}", status))
    with pytest.raises(CallFailure):
        await api.calls.test_provider("tavily", Draft())
    assert get_route(api).health == "degraded"


async def test_two_misses_keep_route_ok_and_success_resets_count(api, tavily):
    for _ in range(2):
        await run_refused_searches(api, tavily, search_count=2)
        assert get_route(api).health == "ok"
        await run_search(api)


async def test_searches_that_no_provider_answers_fail_route(api, tavily, baidu, services):
    await run_refused_searches(api, tavily, baidu)
    assert (get_route(api).health, get_route(api).active_id) == ("failing", None)
    save_key(api, "exa")
    api.settings.configure({"use.search": "tavily, exa"})
    assert (get_route(api).health, get_route(api).active_id) == ("degraded", "exa")


async def test_empty_results_degrade_route_after_ten(api, tavily):
    for search_number in range(1, 11):
        tavily.queued_responses.append(Response(b'{"results": []}', 200))
        await run_search(api)
        assert get_route(api).health == ("ok" if search_number < 10 else "degraded")
    assert get_route(api).cause is Cause.EMPTY


async def test_concurrent_misses_count_once(api, tavily):
    tavily.queued_responses.extend([Response(b"{}", 400)] * 5)
    await asyncio.gather(*(run_search(api) for _ in range(5)))
    await run_refused_searches(api, tavily, search_count=1)
    assert get_route(api).health == "ok"
    await run_refused_searches(api, tavily, search_count=1)
    assert get_route(api).health == "degraded"


@pytest.mark.parametrize("caller", [CODEX, COMPARE], ids=["named provider", "compare"])
async def test_call_to_named_provider_neither_counts_nor_clears(api, tavily, caller):
    await run_refused_searches(api, tavily, caller=caller, provider_id="tavily")
    assert get_route(api).health == "ok"
    await run_refused_searches(api, tavily)
    await run_search(api, caller, provider_id="tavily")
    assert get_route(api).health == "degraded"


async def test_cache_hit_does_not_clear_misses(api, tavily):
    api.settings.configure({"cache.seconds": 300})
    await api.calls.search("tides", caller=CODEX)
    await run_refused_searches(api, tavily)
    assert (await api.calls.search("tides", caller=CODEX)).provider == "tavily"
    assert get_route(api).health == "degraded"


async def test_misses_are_counted_and_cleared_per_agent(api, tavily):
    for caller in (CODEX, GEMINI):
        await run_refused_searches(api, tavily, search_count=2, caller=caller)
    assert get_route(api).health == "ok"
    for caller in (CODEX, GEMINI):
        await run_refused_searches(api, tavily, search_count=1, caller=caller)
    assert (get_route(api).health, get_route(api).affected_caller) == ("degraded", None)
    await run_search(api, CODEX)
    assert get_route(api).headline == "Gemini CLI is searching with Baidu, not Tavily"
    await run_search(api, GEMINI)
    assert get_route(api).health == "ok"


async def test_successful_test_clears_misses_and_announces_recovery(api, tavily):
    await run_refused_searches(api, tavily)
    assert len(claim_alerts(api)) == 1
    await api.calls.test_provider("tavily", Draft({"search_depth": "advanced"}))
    await api.calls.test_provider("baidu", Draft())
    assert get_route(api).health == "degraded"
    await api.calls.test_provider("tavily", Draft())
    assert claim_alerts(api) == ["Search has recovered. Searching with Tavily."]


async def test_successful_test_keeps_misses_while_another_agent_succeeds(api, tavily):
    for _ in range(3):
        await run_refused_searches(api, tavily, search_count=1, caller=GEMINI)
        await run_search(api, CODEX)
    await api.calls.retry_provider("tavily")
    route = get_route(api)
    assert (route.affected_caller, route.remedy.action) == (GEMINI.name, "open_network")


@pytest.mark.parametrize(
    ("changes", "expected_health"),
    [
        ({"providers.tavily.search_depth": "advanced"}, "ok"),
        ({"network.proxy": "direct"}, "ok"),
        ({"use.search": "baidu, tavily"}, "ok"),
        ({"providers.tavily.daily_cap": 100}, "degraded"),
        ({"providers.baidu.daily_cap": 100, "desktop.theme": "dark"}, "degraded"),
    ],
)
async def test_only_relevant_setting_clears_misses(api, tavily, changes, expected_health):
    await run_refused_searches(api, tavily)
    api.settings.configure(changes)
    assert get_route(api).health == expected_health


async def test_raised_cap_clears_misses_that_it_caused(api):
    api.settings.configure({"providers.tavily.daily_cap": 1})
    for _ in range(4):
        await run_search(api)
    assert get_route(api).remedy.action == "raise_cap"
    api.settings.configure({"providers.tavily.daily_cap": 2})
    assert get_route(api).health == "ok"


async def test_misses_survive_clock_correction_and_expire_after_a_day(api, tavily, clock):
    clock.fixed = datetime(2027, 3, 15, 12, tzinfo=UTC)
    await run_refused_searches(api, tavily, search_count=2)
    clock.fixed -= timedelta(hours=8)
    await run_refused_searches(api, tavily, search_count=1)
    clock.fixed += timedelta(hours=23)
    assert get_route(api).health == "degraded"
    clock.fixed += timedelta(hours=2)
    assert get_route(api).health == "ok"


async def test_skipped_default_is_no_miss_for_mcp_client(api):
    api.agents.connect()
    api.settings.configure({"use.fetch": "default, tavily"})
    for _ in range(10):
        assert (await api.calls.fetch("https://a.example/", caller=CODEX)).provider == "tavily"
    assert get_route(api, Kind.FETCH).health == "ok"


async def test_fallback_to_default_degrades_route(api, tavily):
    api.agents.connect()
    api.settings.configure({"use.search": "tavily, default"})
    await run_refused_searches(api, tavily, caller=DELEGATING_CALLER)
    assert (get_route(api).active_id, get_route(api).is_billed) == ("default", True)


async def test_chinese_queries_have_their_own_primary(api, baidu):
    api.settings.configure({"use.search_chinese": "baidu"})
    for _ in range(3):
        await run_search(api, query="潮汐时间")
    assert get_route(api).health == "ok"
    await run_refused_searches(api, baidu, query="潮汐时间")
    await run_search(api)
    assert (get_route(api).primary_id, get_route(api).active_id) == ("baidu", "tavily")


async def test_search_test_does_not_clear_fetch_outage(api, tavily, cli):
    tavily.queued_responses.append(tavily.make_error_response(Cause.OUTAGE))
    with pytest.raises(CallFailure):
        await api.calls.fetch("https://a.example/", caller=CODEX)
    await api.calls.test_provider("tavily", Draft())
    assert get_route(api, Kind.FETCH).health == "failing"
    assert "omit --key-stdin" in cli("test", "tavily", "--fetch", "--key-stdin", status=2).stderr
    assert "Test passed" in cli("test", "tavily", "--fetch").stdout
    assert get_route(api, Kind.FETCH).health == "ok"


async def test_wrong_key_saved_during_failure_is_untested_without_recovery(api, tavily):
    await run_search(api)
    await run_refused_searches(api, tavily)
    assert len(claim_alerts(api)) == 1
    api.settings.save_provider("tavily", Draft(pasted=tavily.key[:-4] + "0000"))
    assert claim_alerts(api) == []
    route = get_route(api)
    assert (route.health, route.detail, route.action.label) == ("ok", "Not tested yet", "Test")
    await run_search(api)
    assert "rejected the key" in claim_alerts(api)[0]


async def test_key_is_verified_by_test_before_saving_until_base_url_changes(api, services, cli):
    draft = Draft(pasted=services["exa"].key)
    await api.calls.test_provider("exa", draft)
    assert json.loads(cli("status", "--json").stdout)["search"]["verified"] is False
    api.settings.save_provider("exa", draft)
    api.settings.configure({"use.search": "exa"})
    assert json.loads(cli("status", "--json").stdout)["search"]["verified"] is True
    api.settings.configure({"providers.exa.base_url": services["brave"].url})
    assert "Not tested yet" in cli("status").stdout


async def test_key_variable_withheld_from_one_agent_names_it(api, services, cli, monkeypatch):
    api.settings.configure({"use.search": "exa, baidu"})
    with McpClient(env=dict(os.environ)) as gemini:
        monkeypatch.setenv("EXA_API_KEY", services["exa"].key)
        gemini.open(GEMINI.name)
        for search_number in range(3):
            gemini.call("web_search", query=f"tides {search_number}")
    await api.calls.test_provider("exa", Draft())
    report = json.loads(cli("status", "--json").stdout)["search"]
    assert (report["health"], report["remedy"]) == ("degraded", "Add a key")
    assert report["affected_agent"] == GEMINI.name
    api.settings.save_provider("exa", Draft(pasted=services["exa"].key))
    assert get_route(api).health == "ok"


async def test_fetches_lost_to_hedged_fallback_degrade_route(api, tavily, services, monkeypatch):
    monkeypatch.setattr(hedging, "compute_hedge_delay", lambda *_: 0.05)
    monkeypatch.setattr(hedging, "MIN_HEDGE_DELAY_SECONDS", 0.05)
    save_key(api, "exa")
    api.settings.configure({"use.fetch": "tavily, exa"})
    for _ in range(3):
        tavily.queued_responses.append(HANG)
        assert (await api.calls.fetch("https://a.example/", caller=CODEX)).provider == "exa"
    route = get_route(api, Kind.FETCH)
    assert (route.health, route.cause, route.active_id) == ("degraded", Cause.SLOW, "exa")
