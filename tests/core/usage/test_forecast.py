"""Tests for forecasting when the quota of a key pool is exhausted."""

from datetime import UTC, datetime, timedelta

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import Cause
from searchdeck.results import Kind
from searchdeck.usage import formatting


@pytest.fixture
def search_for_two_days(api, clock):
    async def search():
        """Make six calls per day for two days."""
        clock.fixed = datetime(2027, 3, 3, 4, tzinfo=UTC)
        for number in range(12):
            await api.calls.search(f"q{number}")
            clock.fixed += timedelta(hours=4)

    return search


def get_headline_quota(api, provider_id="tavily"):
    return api.get_overview().providers[provider_id].usage.headline


def get_days_remaining(api):
    return (get_headline_quota(api).runs_out_at - api.now()) / timedelta(days=1)


@pytest.fixture
def fixed_clock(clock):
    clock.fixed = datetime(2027, 3, 8, 12, tzinfo=UTC)


async def test_keys_of_other_accounts_extend_forecast(api, tavily, search_for_two_days):
    await search_for_two_days()
    tavily.credits_used = 988
    await api.calls.refresh_quotas(in_background=False)
    assert get_days_remaining(api) == pytest.approx(2)

    tavily.keys.add("tvly-second")
    api.settings.save_provider("tavily", Draft(pasted="tvly-second"), add_keys=True)
    assert get_days_remaining(api) == pytest.approx(2), "a key without a reading shares the account"
    await api.calls.refresh_quotas(in_background=False)
    usage = api.get_overview().providers["tavily"].usage
    assert get_days_remaining(api) == pytest.approx(2)
    assert usage.overall.limit == 1000, "both keys belong to one account"

    tavily.used_in_other_accounts["tvly-second"] = 976
    await api.calls.refresh_quotas(in_background=False)
    assert get_days_remaining(api) == pytest.approx(6)
    assert formatting.format_forecast(get_headline_quota(api), api.now()).endswith(
        "Based on 2 keys."
    )


async def test_forecast_keeps_rate_after_key_failover_and_excludes_rejected_key(
    api, tavily, search_for_two_days
):
    tavily.keys.add("tvly-second")
    api.settings.save_provider("tavily", Draft(pasted="tvly-second"), add_keys=True)
    await search_for_two_days()
    tavily.credits_used = 988
    await api.calls.refresh_quotas(in_background=False)
    tavily.queued_responses.append(tavily.make_error_response(Cause.BAD_KEY))
    await api.calls.search("tides")
    assert get_days_remaining(api) == pytest.approx(11 / 6.5)


async def test_cap_shared_by_keys_is_counted_once(api, services, search_for_two_days):
    brave = services["brave"]
    brave.on_current_plan = True
    api.settings.save_provider(
        "brave", Draft(pasted=f"{brave.key},second-key"), use_for=[Kind.SEARCH]
    )
    api.settings.configure({"providers.brave.monthly_cap": 30})
    await search_for_two_days()
    assert get_headline_quota(api, "brave").runs_out_at == api.now() + timedelta(days=3)


@pytest.mark.usefixtures("fixed_clock")
@pytest.mark.parametrize(
    ("calls_per_day", "days", "used", "expected_text"),
    [
        (3, 3, 990, None),
        (20, 1, 990, None),
        (5, 3, 100, "At this rate, the quota lasts until the reset."),
        (5, 3, 985, "At this rate, the quota runs out on Sunday, 17 days before the reset."),
    ],
)
async def test_forecast_text_depends_on_usage_rate(
    api, tavily, clock, refresh_and_claim_alerts, calls_per_day, days, used, expected_text
):
    for number in range(calls_per_day * days):
        await api.calls.search(f"q{number}")
        clock.fixed += timedelta(days=1) / calls_per_day
    tavily.credits_used = used
    await refresh_and_claim_alerts()
    assert (
        formatting.format_forecast(
            api.get_overview().providers["tavily"].usage.headline, clock.fixed
        )
        == expected_text
    )
