"""Tests that keys of one account share a free allowance, whatever the clock does."""

from datetime import timedelta

import pytest

from searchdeck.api import Draft
from searchdeck.errors import Cause
from tests.support.spending import get_spending, search_and_get_outcome

pytestmark = pytest.mark.usefixtures("mid_month")
_PAY_AS_YOU_GO = {"paygo_usage": 0, "paygo_limit": 5000}


def add_keys(api, service, provider_id, *keys):
    for key in keys:
        service.keys.add(key)
        api.settings.save_provider(provider_id, Draft(pasted=key), add_keys=True)


async def search_repeatedly(api, clock, count):
    outcomes = []
    for number in range(count):
        clock.fixed += timedelta(seconds=1)
        outcomes.append(await search_and_get_outcome(api, f"query {number}"))
    return outcomes


async def test_tavily_keys_of_one_account_stay_within_budget(api, configure_route, clock):
    tavily = configure_route("tavily", settings={"spending.monthly_usd": 0.02})
    add_keys(api, tavily, "tavily", "tvly-second", "tvly-third")
    tavily.credits_used, tavily.paid_use = 995, _PAY_AS_YOU_GO
    outcomes = await search_repeatedly(api, clock, 20)
    assert tavily.credits_used == 1002
    assert get_spending(api) == {"USD": 0.016}
    assert outcomes[-1] == Cause.OVER_BUDGET


async def test_tavily_keys_with_different_readings_have_separate_allowances(
    api, configure_route, clock
):
    tavily = configure_route("tavily", settings={"spending.monthly_usd": 0.001})
    add_keys(api, tavily, "tavily", "tvly-second")
    tavily.credits_used, tavily.paid_use = 998, _PAY_AS_YOU_GO
    tavily.used_in_other_accounts["tvly-second"] = 997
    await search_repeatedly(api, clock, 7)
    assert [call.bearer for call in tavily.calls] == [tavily.key] * 2 + ["tvly-second"] * 3
    assert get_spending(api) == {"USD": 0}


async def test_baidu_keys_share_one_allowance_by_default(api, configure_route, clock):
    baidu = configure_route(
        "baidu", settings={"providers.baidu.daily_allowance": 2, "spending.monthly_cny": 0.04}
    )
    add_keys(api, baidu, "baidu", "second", "third")
    await search_repeatedly(api, clock, 1)
    quota = api.get_overview().providers["baidu"].usage.overall
    assert (quota.remaining, quota.limit) == (1, 2)
    await search_repeatedly(api, clock, 8)
    assert len(baidu.calls) == 3
    assert get_spending(api) == {"CNY": 0.036}


async def test_separate_accounts_are_all_used_before_one_is_paid(api, configure_route, clock):
    baidu = configure_route(
        "baidu",
        settings={"providers.baidu.daily_allowance": 1, "providers.baidu.separate_accounts": True},
    )
    add_keys(api, baidu, "baidu", "second")
    await search_repeatedly(api, clock, 3)
    assert [call.bearer for call in baidu.calls] == [baidu.key, "second", baidu.key]
    assert get_spending(api) == {"CNY": 0.036}


@pytest.mark.parametrize("can_read_again", [True, False])
async def test_reading_from_corrected_clock_does_not_hide_spending(
    api, configure_route, clock, can_read_again
):
    tavily = configure_route("tavily", settings={"spending.monthly_usd": 0.02})
    tavily.credits_used, tavily.paid_use = 995, _PAY_AS_YOU_GO
    clock.fixed += timedelta(hours=8)
    await search_repeatedly(api, clock, 2)
    clock.fixed -= timedelta(hours=8)
    assert api.get_overview().providers["tavily"].usage.headline.stale
    if not can_read_again:
        # The fake rejects quota requests after the tenth.
        tavily.requests.extend(tavily.usage_requests * 10)
    await search_repeatedly(api, clock, 12)
    assert tavily.credits_used == 1002
    assert get_spending(api) == {"USD": 0.016}
    assert api.get_overview().providers["tavily"].usage.headline.stale is not can_read_again


async def test_call_with_future_timestamp_counts_only_in_its_period(api, configure_route, clock):
    configure_route(
        "baidu", settings={"providers.baidu.daily_allowance": 1, "providers.baidu.daily_cap": 1}
    )
    clock.fixed += timedelta(days=3)
    await search_repeatedly(api, clock, 1)
    clock.fixed -= timedelta(days=3)
    assert api.get_overview().providers["baidu"].usage.headline.remaining == 1
    assert await search_repeatedly(api, clock, 2) == ["baidu", Cause.CAPPED]
    assert get_spending(api) == {"CNY": 0}
