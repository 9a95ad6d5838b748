"""Tests for alerts about quotas, keys and plans."""

from contextlib import suppress
from datetime import UTC, datetime

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure


@pytest.fixture(autouse=True)
def fixed_clock(clock):
    clock.fixed = datetime(2027, 3, 8, 12, tzinfo=UTC)


async def test_low_exhausted_and_refilled_alerts_fire_once_per_period(
    tavily, refresh_and_claim_alerts
):
    alerts = []
    for used in (799, 800, 900, 1000, 1000):
        tavily.credits_used = used
        alerts += await refresh_and_claim_alerts()
    for used, elapsed in ((0, {"days": 30}), (10, {}), (950, {})):
        tavily.credits_used = used
        alerts += await refresh_and_claim_alerts(**elapsed)
    assert [text.partition(" credits")[0].partition(" The")[0] for text in alerts] == [
        "Tavily: 200",
        "Search is unavailable.",
        "The quota at Tavily is available again: 1,000",
        "Tavily: 50",
    ]


async def test_provider_outside_route_alerts_about_its_quota(api, tavily, refresh_and_claim_alerts):
    api.settings.configure({"use.search": "default", "use.fetch": "default"})
    tavily.credits_used = 1000
    exhausted_alerts = await refresh_and_claim_alerts()
    tavily.credits_used = 0
    assert [
        text.partition(" credits")[0]
        for text in exhausted_alerts + await refresh_and_claim_alerts(days=30)
    ] == [
        "Tavily: 0",
        "The quota at Tavily is available again: 1,000",
    ]


async def test_daily_allowance_has_no_refill_alert(api, baidu, refresh_and_claim_alerts):
    api.settings.configure({"providers.baidu.daily_allowance": 1})
    await api.calls.search("tides", "baidu")
    assert len(await refresh_and_claim_alerts()) == 1
    assert await refresh_and_claim_alerts(days=1) == []


async def test_rejected_key_alerts_once_except_after_provider_test(
    api, baidu, refresh_and_claim_alerts
):
    baidu.keys.clear()
    with suppress(CallFailure):
        await api.calls.test_provider("baidu", Draft())
    assert await refresh_and_claim_alerts() == []
    api.settings.save_provider("baidu", Draft(pasted="another"))
    with suppress(CallFailure):
        await api.calls.search("tides", "baidu")
    api.settings.configure({"desktop.notifications": False})
    assert await refresh_and_claim_alerts() == []
    api.settings.configure({"desktop.notifications": True})
    assert [
        text[:22] for text in await refresh_and_claim_alerts() + await refresh_and_claim_alerts()
    ] == ["Baidu rejected the key"]


async def test_expiring_plan_and_expired_sign_in_raise_alerts(zai, clock, refresh_and_claim_alerts):
    zai.account = {"plans": [{"name": "Start", "ends_at": clock.fixed.timestamp() + 4 * 86_400}]}
    assert await refresh_and_claim_alerts() == []
    assert await refresh_and_claim_alerts(days=1, hours=1) + await refresh_and_claim_alerts() == [
        "Start expires in 2 days."
    ]
    zai.keys.clear()
    assert "session has expired" in (await refresh_and_claim_alerts())[0]
