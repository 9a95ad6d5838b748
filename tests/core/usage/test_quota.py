"""Tests for computing the remaining quota from readings and local call counts."""

from datetime import UTC, datetime, timedelta

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from searchdeck.results import Kind
from searchdeck.status import status_text


@pytest.fixture(autouse=True)
def mid_month(clock):
    clock.fixed = datetime(2027, 3, 15, 4, tzinfo=UTC)


def get_usage(api, provider_id="tavily"):
    return api.get_overview().providers[provider_id].usage


async def refresh_and_advance_clock(api, clock, **elapsed):
    """Refresh the quotas, advance `clock` by `elapsed`, and return the failures."""
    failures = await api.calls.refresh_quotas(in_background=False)
    clock.fixed += timedelta(**elapsed or {"seconds": 1})
    return failures


async def test_calls_since_the_reading_are_subtracted_at_their_price(api, tavily, clock):
    assert get_usage(api).quotas == ()
    await refresh_and_advance_clock(api, clock)
    await api.calls.search("basic")
    api.settings.configure({"providers.tavily.search_depth": "advanced"})
    await api.calls.search("advanced")
    assert get_usage(api).headline.remaining == 657
    clock.fixed += timedelta(seconds=1)
    await refresh_and_advance_clock(api, clock)
    assert get_usage(api).headline.remaining == 657


async def test_quota_error_sets_remaining_to_zero_until_next_reading(api, tavily, clock):
    await refresh_and_advance_clock(api, clock)
    tavily.spent_keys.add(tavily.key)
    with pytest.raises(CallFailure):
        await api.calls.search("tides")
    assert get_usage(api).headline.share_remaining == 0

    clock.fixed += timedelta(seconds=1)
    tavily.credits_used = 0
    await refresh_and_advance_clock(api, clock)
    assert get_usage(api).headline.remaining == 1000


async def test_quota_error_overrides_local_count_until_success_or_next_day(api, baidu, clock):
    async def trigger_quota_error():
        baidu.queued_responses.append(baidu.make_error_response(Cause.SPENT))
        with pytest.raises(CallFailure):
            await api.calls.search("tides", "baidu")
        assert get_usage(api, "baidu").headline.remaining == 0

    await trigger_quota_error()
    await api.calls.search("tides", "baidu")
    assert get_usage(api, "baidu").headline.remaining == 49
    await trigger_quota_error()
    clock.fixed += timedelta(days=1)
    assert get_usage(api, "baidu").headline.remaining == 50


async def test_old_reading_is_stale_and_reading_before_reset_is_unknown(api, tavily, clock):
    await refresh_and_advance_clock(api, clock, hours=2)
    assert get_usage(api).headline.remaining == 660
    assert get_usage(api).headline.stale is True
    clock.fixed += timedelta(days=20)
    quota = get_usage(api).headline
    assert quota.remaining is None
    assert quota.share_remaining is None
    assert quota.resets_at is None


async def test_failed_refresh_keeps_reading_and_reports_reason(api, tavily, clock):
    await refresh_and_advance_clock(api, clock)
    tavily.queue_applies_to_usage = True
    tavily.queued_responses.append(tavily.make_error_response(Cause.RATE_LIMITED))
    (failure,) = await refresh_and_advance_clock(api, clock)
    assert failure.cause == Cause.RATE_LIMITED
    assert get_usage(api).headline.remaining == 660
    assert "rate limited" in get_usage(api).refresh_problem
    await refresh_and_advance_clock(api, clock)
    assert get_usage(api).refresh_problem is None


async def test_tavily_quota_refresh_is_limited_to_ten_per_ten_minutes(api, tavily, clock):
    for _ in range(12):
        await refresh_and_advance_clock(api, clock)
    assert len(tavily.usage_requests) == 10
    clock.fixed += timedelta(minutes=10)
    await refresh_and_advance_clock(api, clock)
    assert len(tavily.usage_requests) == 11


async def test_background_refresh_skips_recent_reading(api, tavily, clock):
    for _ in range(3):
        await api.calls.refresh_quotas(in_background=True)
        clock.fixed += timedelta(minutes=1.5)
    assert len(tavily.usage_requests) == 2


@pytest.mark.parametrize("paid_limit", [None, 5000])
async def test_tavily_usage_beyond_plan_is_reported_as_pay_per_credit(
    api, tavily, clock, paid_limit
):
    tavily.credits_used = 1000
    tavily.paid_use = {"paygo_usage": 200, "paygo_limit": paid_limit}
    await refresh_and_advance_clock(api, clock)
    await api.calls.search("tides")
    assert "Tavily: Pay as you go: 201 credits used" in status_text.format_status_report(
        api.get_overview()
    )

    tavily.spent_keys.add(tavily.key)
    with pytest.raises(CallFailure):
        await api.calls.search("tides")
    assert "Tavily: 0 credits left" in status_text.format_status_report(api.get_overview())


@pytest.mark.parametrize(
    ("used", "paid", "paid_limit", "expected_text"),
    [(1000, 0, None, "0 credits left"), (1000, 50, 50, "0 credits left"), (9, 0, 50, "991 cr")],
)
async def test_pay_per_credit_is_not_reported_without_active_paid_usage(
    api, tavily, clock, used, paid, paid_limit, expected_text
):
    tavily.credits_used = used
    tavily.paid_use = {"paygo_usage": paid, "paygo_limit": paid_limit}
    await refresh_and_advance_clock(api, clock)
    assert f"Tavily: {expected_text}" in status_text.format_status_report(api.get_overview())


async def test_reserve_blocks_paid_usage_as_documented_in_help(api, tavily, clock):
    tavily.credits_used = 1000
    tavily.paid_use = {"paygo_usage": 200, "paygo_limit": 5000}
    api.settings.configure({"providers.tavily.reserve_percent": 5})
    await refresh_and_advance_clock(api, clock)
    with pytest.raises(CallFailure, match="reserve"):
        await api.calls.search("tides")
    assert (
        "including paid ones"
        in api.settings.schema.get_field("providers.tavily.reserve_percent").explanation
    )


async def test_brave_without_monthly_quota_is_counted_against_cap(api, services, clock):
    brave = services["brave"]
    brave.keys.add("second-key")
    api.settings.save_provider(
        "brave", Draft(pasted=f"{brave.key},second-key"), use_for=[Kind.SEARCH]
    )
    await api.calls.search("on the old free plan")
    brave.on_current_plan = True
    await api.calls.search("on a current plan")
    brave.keys.remove(brave.key)
    await api.calls.search("with the second key")
    assert "Brave: 997 of 1,000 left (local count)" in status_text.format_status_report(
        api.get_overview()
    )
    assert {quota.remaining for quota in get_usage(api, "brave").quotas} == {997}

    clock.fixed = get_usage(api, "brave").headline.resets_at
    assert clock.fixed == datetime(2027, 4, 1, tzinfo=UTC)
    assert get_usage(api, "brave").headline.remaining == 1000
    api.settings.configure({"providers.brave.monthly_cap": 0})
    assert get_usage(api, "brave").quotas == ()
