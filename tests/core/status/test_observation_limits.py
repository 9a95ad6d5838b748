"""Tests that limits cause no unhealthy status once they reset, or at a provider that is skipped."""

from datetime import timedelta

import pytest

from searchdeck.errors import Cause
from searchdeck.results import Kind
from tests.support.fakes.server import Response
from tests.support.spending import search_and_get_outcome

pytestmark = pytest.mark.usefixtures("mid_month")
_ONE_FREE_CALL = {"providers.baidu.daily_allowance": 1}


async def search_sequentially(api, clock, search_count):
    provider_ids = []
    for _ in range(search_count):
        clock.fixed += timedelta(seconds=1)
        provider_ids.append(await search_and_get_outcome(api, f"tides {clock.fixed:%j%H%M%S}"))
    return provider_ids


def get_search_state(api):
    route = api.get_overview().routes[Kind.SEARCH]
    return route.health, route.active_id


def advance_to_reset(api, clock):
    clock.fixed = api.get_overview().routes[Kind.SEARCH].until


@pytest.mark.parametrize("fallback_ids", [["bocha"], []], ids=["fallback", "no fallback"])
@pytest.mark.parametrize(
    "settings",
    [{"providers.baidu.daily_cap": 1}, _ONE_FREE_CALL | {"providers.baidu.overage": "stop"}],
    ids=["cap", "allowance"],
)
async def test_route_is_ok_once_daily_limit_resets(
    api, configure_route, clock, settings, fallback_ids
):
    configure_route("baidu", *fallback_ids, settings=settings)
    await search_sequentially(api, clock, 5)
    assert get_search_state(api)[0] != "ok"
    advance_to_reset(api, clock)
    assert get_search_state(api) == ("ok", "baidu")


async def test_misses_before_reset_do_not_count_after_it(api, configure_route, clock):
    baidu = configure_route("baidu", "bocha", settings={"providers.baidu.daily_cap": 1})
    await search_sequentially(api, clock, 5)
    advance_to_reset(api, clock)
    baidu.queued_responses.append(Response(b"{}", 400))
    assert await search_sequentially(api, clock, 1) == ["bocha"]
    assert not api.get_overview().routes[Kind.SEARCH].is_observed


async def test_route_is_ok_once_exhausted_quota_resets(api, configure_route, clock):
    baidu = configure_route("baidu", "bocha")
    baidu.queued_responses.append(baidu.make_error_response(Cause.SPENT))
    assert await search_sequentially(api, clock, 4) == ["bocha"] * 4
    advance_to_reset(api, clock)
    assert get_search_state(api) == ("ok", "baidu")


async def test_reset_keeps_misses_that_had_another_cause(api, configure_route, clock):
    baidu = configure_route("baidu", "bocha")
    baidu.queued_responses.extend([Response(b"{}", 400)] * 3)
    await search_sequentially(api, clock, 3)
    await api.calls.search("tides", "baidu")
    api.settings.configure({"providers.baidu.daily_cap": 1})
    await search_sequentially(api, clock, 2)
    advance_to_reset(api, clock)
    assert get_search_state(api) == ("degraded", "bocha")


@pytest.mark.parametrize(("later_ids", "expected_id"), [([], "baidu"), (["glm"], "glm")])
async def test_capped_free_provider_is_not_primary_after_deferral(
    api, configure_route, clock, later_ids, expected_id
):
    settings = _ONE_FREE_CALL | {"providers.tavily.daily_cap": 1}
    configure_route("baidu", "tavily", *later_ids, settings=settings)
    assert await search_sequentially(api, clock, 6) == ["baidu", "tavily", *[expected_id] * 4]
    assert get_search_state(api) == ("ok", expected_id)


async def test_failures_of_deferred_provider_count_if_no_provider_is_free(
    api, configure_route, clock
):
    settings = _ONE_FREE_CALL | {"providers.tavily.daily_cap": 1}
    baidu = configure_route("baidu", "tavily", "bocha", settings=settings)
    await search_sequentially(api, clock, 2)
    baidu.queued_responses.extend([Response(b"{}", 400)] * 3)
    assert await search_sequentially(api, clock, 3) == ["bocha"] * 3
    route = api.get_overview().routes[Kind.SEARCH]
    assert (route.health, route.primary_id, route.cause) == ("degraded", "baidu", Cause.REFUSED)


async def test_deferred_provider_is_reported_as_fallback(api, configure_route, services, clock):
    configure_route("baidu", "tavily", settings=_ONE_FREE_CALL)
    services["tavily"].queued_responses.extend([Response(b"{}", 400)] * 3)
    assert await search_sequentially(api, clock, 4) == ["baidu"] * 4
    assert get_search_state(api) == ("degraded", "baidu")
    assert api.get_overview().routes[Kind.SEARCH].is_billed


async def test_deferred_chinese_provider_gives_no_warning_under_free_only(api, configure_route):
    configure_route("baidu", "tavily", settings=_ONE_FREE_CALL | {"spending.free_only": True})
    api.settings.configure({"use.search": "tavily", "use.search_chinese": "baidu"})
    assert await search_and_get_outcome(api, "潮汐时间") == "baidu"
    assert await search_and_get_outcome(api, "涨潮时间") == "tavily"
    assert api.get_overview().chinese_route_warning is None
