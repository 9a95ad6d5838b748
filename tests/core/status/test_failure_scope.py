"""Tests that a failure affects only its scope: a call kind, a setting, or Chinese queries."""

import json
from contextlib import suppress

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from searchdeck.results import Kind
from tests.support.calls import claim_alerts
from tests.support.fakes.server import HANG, FakeServer, Response
from tests.support.fakes.services.glm import make_glm_error
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until


async def suppress_call_failure(call):
    with suppress(CallFailure):
        await call


def get_route_healths(api):
    return [route.health for route in api.get_overview().routes.values()]


@pytest.fixture
def glm_by_model(api, glm, baidu):
    """Configure GLM so that searches use the plan's tokens and fetches use its tool calls."""
    api.settings.configure({"use.search": "glm, baidu", "providers.glm.search_route": "model"})
    return glm


@pytest.mark.parametrize("code", ["1220", "1310", "1302"], ids=["account", "spent", "rate"])
async def test_fetch_rejection_does_not_fail_over_search(api, glm_by_model, code):
    glm_by_model.queued_responses.append(make_glm_error(code, "No", 429))
    await suppress_call_failure(api.calls.fetch("https://a.example/"))
    assert get_route_healths(api) == ["ok", "failing"]
    assert api.get_overview().providers["glm"].usage.headline is None
    assert (await api.calls.search("tides")).provider == "glm"
    assert get_route_healths(api) == ["ok", "failing"]


async def test_exhausted_search_quota_does_not_affect_separate_fetch_quota(api, glm_by_model):
    glm_by_model.queued_responses.append(glm_by_model.make_error_response(Cause.SPENT))
    await api.calls.search("tides")
    assert get_route_healths(api) == ["degraded", "ok"]
    await api.calls.fetch("https://a.example/")
    assert get_route_healths(api) == ["degraded", "ok"]


@pytest.mark.parametrize("cause", [Cause.SPENT, Cause.BAD_KEY])
async def test_shared_quota_or_key_failure_affects_search_and_fetch(api, tavily, cause):
    tavily.queued_responses.append(tavily.make_error_response(cause))
    await suppress_call_failure(api.calls.fetch("https://a.example/"))
    assert get_route_healths(api) == ["failing", "failing"]


async def test_saving_key_or_options_clears_exhausted_state(api, tavily):
    for draft in (Draft(pasted=tavily.key), Draft({"search_depth": "advanced"})):
        tavily.queued_responses.append(tavily.make_error_response(Cause.SPENT))
        await suppress_call_failure(api.calls.search("tides"))
        assert get_route_healths(api) == ["failing", "failing"]
        api.settings.save_provider("tavily", draft)
        assert get_route_healths(api) == ["ok", "ok"]


async def test_draft_test_rejection_does_not_mark_quota_exhausted(api, tavily):
    tavily.queued_responses.append(tavily.make_error_response(Cause.SPENT))
    await suppress_call_failure(
        api.calls.test_provider("tavily", Draft({"search_depth": "advanced"}))
    )
    assert get_route_healths(api) == ["ok", "ok"]
    assert api.get_overview().providers["tavily"].usage.headline is None


async def test_server_requiring_password_marks_route_failing(api):
    with FakeServer() as server:
        api.settings.configure({"providers.searxng.base_url": server.url, "use.search": "searxng"})
        server.queued_responses.append(Response(b"", 401))
        await suppress_call_failure(api.calls.search("tides"))
    route = api.get_overview().routes[Kind.SEARCH]
    assert route.health == "failing"
    assert (route.remedy and route.remedy.label) == "Add a key"
    api.settings.save_provider("searxng", Draft(pasted="reader:harbour"))
    assert get_route_healths(api)[0] == "ok"


async def test_single_timeout_without_usable_fallback_keeps_status_ok(api, tavily):
    api.settings.configure({"use.search": "tavily, exa", "providers.tavily.timeout_seconds": 0.2})
    tavily.queued_responses.append(HANG)
    await suppress_call_failure(api.calls.search("tides"))
    assert get_route_healths(api)[0] == "ok"
    assert claim_alerts(api) == []


def test_a_change_to_a_billed_fallback_is_notified(api, services):
    api.agents.connect()
    api.settings.configure({"use.search": "exa, searxng, default"})
    assert "with SearXNG" in claim_alerts(api)[0]
    api.settings.configure({"providers.searxng.base_url": ""})
    assert ["Default is billed" in text for text in claim_alerts(api)] == [True]


async def test_unavailable_chinese_provider_is_reported(api, tavily, baidu, cli):
    api.settings.configure({"use.search_chinese": "baidu", "providers.baidu.daily_cap": 1})
    assert claim_alerts(api) == []
    await api.calls.search("潮汐时间")
    expected_message = (
        "Chinese queries skip Baidu. Your cap for Baidu has been reached. (1 call per day)"
    )
    assert get_route_healths(api) == ["ok", "ok"]
    assert claim_alerts(api) == [expected_message]
    assert claim_alerts(api) == []
    assert expected_message in cli("status").stdout
    assert json.loads(cli("status", "--json").stdout)["chinese_trouble"] == expected_message
    assert [
        finding.is_fault
        for finding in api.run_checks().findings
        if finding.problem == expected_message
    ] == [False]
    api.settings.configure({"providers.baidu.daily_cap": 2})
    assert api.get_overview().chinese_route_warning is None
    assert claim_alerts(api) == []


async def test_chinese_provider_is_used_for_vision_and_warm_up(api, tavily, services):
    save_key(api, "glm")
    assert await api.calls.find_vision_provider() is None
    api.settings.configure({"use.search_chinese": "glm", "network.warm_up": True})
    assert (await api.calls.find_vision_provider()).id == "glm"
    await api.calls.prepare_call(Kind.SEARCH, None, 1)
    await wait_until(lambda: services["glm"]._connections and tavily._connections)
