"""Tests for reading the quota of a GLM Coding Plan."""

from datetime import UTC, datetime

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import Cause
from tests.support.fakes.server import Response
from tests.support.fakes.services.glm import make_quota_window

CREDIT_WINDOWS = [
    make_quota_window("CREDIT_LIMIT", 6, 1, usage=10_000, remaining=145),
    make_quota_window("CREDIT_LIMIT", 3, 5, usage=2000, remaining=2000, nextResetTime=None),
]


async def refresh_usage(api):
    assert await api.calls.refresh_quotas(in_background=False) == []
    return api.get_overview().providers["glm"].usage


def summarize_quotas(quotas):
    return [(quota.label, quota.remaining, quota.limit) for quota in quotas]


async def test_legacy_plan_headline_is_most_depleted_window(api, glm, home):
    plan_usage = await refresh_usage(api)
    assert summarize_quotas(plan_usage.quotas) == [
        ("5 hours", 83, 100),
        ("Search and reader", 936, 1000),
    ]
    assert plan_usage.status.summary.startswith("GLM Coding Pro · 5 hours 83% left · resets 2h")
    assert plan_usage.status.plans[0].startswith("GLM Coding Pro [active] · ends 02-1")
    glm.limits[0]["percentage"] = 1
    await refresh_usage(api)
    await api.calls.search("tides")
    assert api.get_overview().providers["glm"].usage.headline.remaining == 935
    assert not any(b"c-8841" in path.read_bytes() for path in home.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("options", "label"),
    [
        ({}, "5 hours"),
        ({"search_route": "direct"}, "Search and reader"),
        ({"billing": "balance"}, None),
    ],
)
async def test_headline_is_window_consumed_by_search_route(api, glm, options, label):
    glm.limits[0]["percentage"] = 97
    api.settings.save_provider("glm", Draft(options))
    headline = (await refresh_usage(api)).headline
    assert (headline and headline.label) == label


async def test_credit_windows_are_labeled_by_unit_and_unknown_rows_have_no_values(api, glm):
    glm.limits = [
        *CREDIT_WINDOWS,
        make_quota_window("NEW_LIMIT", 9, 1, percentage=0),
        {"type": "TIME_LIMIT"},
    ]
    plan_usage = await refresh_usage(api)
    assert summarize_quotas(plan_usage.quotas) == [
        ("Week", 145, 10_000),
        ("5 hours", 2000, 2000),
        ("NEW_LIMIT", None, None),
        ("Search and reader", None, None),
    ]
    assert plan_usage.headline.label == "Week"
    assert plan_usage.quotas[1].resets_at is None
    assert "145 left LOW" in plan_usage.status.summary


async def test_team_plan_with_empty_limits_has_no_quota_and_can_search(api, glm):
    glm.limits = []
    assert (await refresh_usage(api)).quotas == ()
    assert (await api.calls.search("tides")).sources


async def test_quota_is_shown_when_subscription_request_fails(api, glm):
    glm._handle_subscriptions = lambda _request: Response(b"<html>", 502)
    plan_usage = await refresh_usage(api)
    assert plan_usage.status.plans == ("GLM Coding Pro",)
    assert plan_usage.headline.remaining == 83


async def test_bad_key_and_missing_plan_are_distinguished_in_http_200(api, glm):
    glm.has_plan = False
    assert (await refresh_usage(api)).quotas == ()
    glm.keys.clear()
    (failure,) = await api.calls.refresh_quotas(in_background=False)
    assert failure.cause == Cause.BAD_KEY


@pytest.mark.parametrize(
    ("quota", "subscription", "summary"),
    [
        ("quota_tokens_pro", "subscription_list_pro", "GLM Coding Pro · 5 hours 83% left"),
        (
            "quota_credit_lite_no_reset",
            "subscription_list_max",
            "GLM Coding Max · Week 145 left LOW",
        ),
        ("quota_no_plan_http200", "subscription_list_pro", None),
    ],
)
async def test_recorded_responses_are_parsed(
    api, glm, recorded_directory, clock, quota, subscription, summary
):
    clock.fixed = datetime(2026, 1, 20, tzinfo=UTC)
    glm._handle_quota = lambda _request: Response(
        (recorded_directory / f"zai/{quota}.json").read_bytes()
    )
    glm._handle_subscriptions = lambda _request: Response(
        (recorded_directory / f"zai/{subscription}.json").read_bytes()
    )
    status = (await refresh_usage(api)).status
    assert (status and status.summary.rpartition(" · resets")[0]) == summary
