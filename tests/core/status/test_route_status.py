"""Tests for a route's health, active provider, reason, remedy and notifications."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from searchdeck.results import COMPARE, Kind
from tests.support.calls import claim_alerts
from tests.support.fakes.server import HANG, Response


@pytest.fixture(autouse=True)
def fixed_clock(tavily, clock):
    clock.fixed = datetime(2027, 3, 15, 4, tzinfo=UTC)


async def try_search(api, **kwargs):
    with suppress(CallFailure):
        await api.calls.search("tides", **kwargs)


def get_route_summary(api, kind=Kind.SEARCH):
    route = api.get_overview().routes[kind]
    return route.health, route.active_id, route.remedy and route.remedy.label


async def test_reached_or_raised_cap_updates_status_immediately(api, baidu):
    api.settings.configure({"providers.tavily.daily_cap": 1})
    await try_search(api)
    route = api.get_overview().routes[Kind.SEARCH]
    assert get_route_summary(api) == ("failing", None, "Raise the cap")
    assert route.remedy.option == "daily_cap"
    assert route.until == datetime(2027, 3, 16, tzinfo=UTC)
    assert route.reason == (
        "Your cap for Tavily has been reached. (1 call per day) Tavily will be available in 20 h"
        " 0 min."
    )
    api.settings.configure({"use.search": "tavily, baidu"})
    assert get_route_summary(api) == ("degraded", "baidu", "Raise the cap")
    api.settings.configure({"providers.tavily.daily_cap": 2})
    assert get_route_summary(api) == ("ok", "tavily", None)


async def test_outage_remains_in_status_after_cooldown_until_retry(api, tavily, baidu, clock):
    api.settings.configure({"use.search": "tavily, baidu"})
    tavily.queued_responses.append(tavily.make_error_response(Cause.OUTAGE))
    await try_search(api)
    clock.fixed += timedelta(hours=1)
    assert get_route_summary(api) == ("degraded", "baidu", "Retry now")
    await api.calls.retry_provider("tavily")
    assert get_route_summary(api) == ("ok", "tavily", None)


async def test_proxy_change_clears_outage_but_not_rejected_key(api, tavily):
    for cause, health in ((Cause.OUTAGE, "ok"), (Cause.BAD_KEY, "failing")):
        api.settings.configure({"network.proxy": "system"})
        tavily.queued_responses.append(tavily.make_error_response(cause))
        await try_search(api)
        api.settings.configure({"providers.tavily.daily_cap": 100})
        assert get_route_summary(api)[0] == "failing"
        api.settings.configure({"network.proxy": "direct"})
        assert get_route_summary(api)[0] == health


async def test_exhausted_primary_recovers_at_quota_reset(api, tavily, clock):
    tavily.credits_used = 1000
    await api.calls.refresh_quotas(in_background=False)
    assert get_route_summary(api) == ("failing", None, "Add a fallback")
    clock.fixed = datetime(2027, 4, 1, 0, 1, tzinfo=UTC)
    assert get_route_summary(api) == ("ok", "tavily", None)


async def test_successful_call_overrides_exhausted_quota_reading(api, tavily):
    tavily.queue_applies_to_usage = True
    tavily.queued_responses.append(Response({"account": {"plan_usage": 1000, "plan_limit": 1000}}))
    await api.calls.refresh_quotas(in_background=False)
    await try_search(api)
    assert get_route_summary(api) == ("ok", "tavily", None)


async def test_key_rejected_by_quota_refresh_is_reported_but_blocks_no_call(api, tavily, baidu):
    api.settings.configure({"use.search": "tavily, baidu"})
    tavily.queue_applies_to_usage = True
    for expected in (("degraded", "baidu", "Replace key"), ("ok", "tavily", None)):
        tavily.queued_responses.append(tavily.make_error_response(Cause.BAD_KEY))
        await api.calls.refresh_quotas(in_background=False)
        assert get_route_summary(api) == expected
        assert (await api.calls.search("tides")).provider == "tavily"


@pytest.mark.parametrize("response", [Response({}, 400), Response({"results": []}), HANG])
async def test_single_rejected_empty_or_slow_query_keeps_status_ok(api, tavily, response):
    api.settings.configure({"providers.tavily.timeout_seconds": 0.2})
    tavily.queued_responses.append(response)
    await try_search(api)
    assert get_route_summary(api) == ("ok", "tavily", None)
    assert claim_alerts(api) == []


async def test_second_timeout_marks_route_failing(api, tavily, clock):
    api.settings.configure({"providers.tavily.timeout_seconds": 0.2})
    for _ in range(2):
        tavily.queued_responses.append(HANG)
        await try_search(api)
        clock.fixed += timedelta(seconds=1)
    assert get_route_summary(api) == ("failing", None, "Retry now")


@pytest.mark.parametrize("cause", [Cause.BAD_KEY, Cause.SPENT, Cause.OUTAGE])
async def test_compare_failure_does_not_change_status(api, tavily, cause):
    tavily.queued_responses.append(tavily.make_error_response(cause))
    await try_search(api, caller=COMPARE)
    assert get_route_summary(api) == ("ok", "tavily", None)


async def test_failed_draft_test_does_not_affect_saved_settings_status(api, tavily):
    with pytest.raises(CallFailure, match="rejected the key"):
        await api.calls.test_provider("tavily", Draft(pasted="mistyped"))
    tavily.queued_responses.append(tavily.make_error_response(Cause.OUTAGE))
    with pytest.raises(CallFailure):
        await api.calls.test_provider("tavily", Draft({"search_depth": "advanced"}))
    totals = api.usage.get_totals("tavily")
    assert get_route_summary(api)[0] == "ok"
    assert totals.calls_this_month == 2
    assert totals.failures == {}
    tavily.keys.clear()
    with pytest.raises(CallFailure):
        await api.calls.test_provider("tavily", Draft())
    assert get_route_summary(api)[0] == "failing"
    assert api.usage.get_totals("tavily").failures == {"bad_key": 1}


async def test_fetch_outage_does_not_affect_search_status(api, tavily):
    tavily.queued_responses.append(tavily.make_error_response(Cause.OUTAGE))
    with suppress(CallFailure):
        await api.calls.fetch("https://a.example/")
    assert get_route_summary(api)[0] == "ok"
    assert get_route_summary(api, Kind.FETCH)[0] == "failing"


def test_default_provider_is_available_only_while_dsh_is_connected(api):
    api.settings.configure({"use.search": "default", "use.fetch": "default, tavily"})
    assert get_route_summary(api) == ("failing", None, "Connect")
    assert get_route_summary(api, Kind.FETCH) == ("ok", "tavily", None)
    assert claim_alerts(api) == []
    api.agents.connect()
    assert get_route_summary(api) == get_route_summary(api, Kind.FETCH) == ("ok", "default", None)


def test_cap_with_unusable_ledger_marks_route_failing(api):
    api.settings.configure({"providers.tavily.daily_cap": 5})
    api.get_overview()
    api.close()
    api.paths.ledger.write_bytes(b"not a database " * 100)
    assert get_route_summary(api) == ("failing", None, "Doctor")
    api.paths.ledger.unlink()
    api.now.fixed = None
    assert get_route_summary(api) == ("failing", None, "Reset count")


async def test_route_change_is_notified_once_with_billing_warning(api, tavily):
    api.agents.connect()
    api.settings.configure({"use.search": "tavily, default", "use.fetch": "default"})
    assert claim_alerts(api) == []
    tavily.keys.clear()
    await try_search(api)
    assert claim_alerts(api) == [
        "Searching with Default, not Tavily. Tavily rejected the key. Default is billed."
    ]
    await try_search(api)
    assert claim_alerts(api) == []
    api.settings.save_provider("tavily", Draft(pasted="new"))
    assert claim_alerts(api) == []
    tavily.keys.add("new")
    await try_search(api)
    assert claim_alerts(api) == ["Search has recovered. Searching with Tavily."]
    assert claim_alerts(api) == []


async def test_cli_reports_failure_cause_and_lists_calls(api, tavily, clock, cli):
    clock.fixed = None
    api.settings.configure({"use.search": "exa, tavily", "providers.tavily.daily_cap": 1})
    await try_search(api)
    await try_search(api)
    with pytest.raises(Exception, match="empty"):
        await api.calls.search(" ")
    assert "Exa has no key" in cli("status").stdout
    assert "Your cap for Tavily" in cli("doctor", status=1).stdout
    assert "Exa (no key) → Tavily (cap reached)" in cli("activity").stdout
    calls = json.loads(cli("activity", "--json", "--limit", "3").stdout)["calls"]
    assert [(record["caller"], record["provider"], record["outcome"]) for record in calls] == [
        ("user", None, "bad_input"),
        ("user", None, "missing_key"),
        ("user", "tavily", "ok"),
    ]
    attempts = [
        (record["provider"], record["outcome"], record["sent"]) for record in calls[1]["attempts"]
    ]
    assert attempts == [("exa", "missing_key", False), ("tavily", "capped", False)]
    assert calls[1]["subject"] is None
    assert len(cli("usage", "--csv").stdout.splitlines()) == 1 + 1
