"""Tests for scheduling quota refreshes."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.sandbox import reserve_closed_port


@pytest.fixture(autouse=True)
def fixed_clock(clock):
    clock.fixed = datetime(2027, 3, 8, 12, tzinfo=UTC)


async def test_next_refresh_depends_on_activity_and_reset_time(
    api, tavily, clock, refresh_and_claim_alerts
):
    def get_refresh_delay():
        return api.get_overview().providers["tavily"].usage.refresh_due_at - clock.fixed

    assert get_refresh_delay() == timedelta()
    await refresh_and_claim_alerts()
    assert get_refresh_delay() == timedelta(hours=1)
    await api.calls.search("tides")
    assert get_refresh_delay() == timedelta(minutes=2)
    clock.fixed = datetime(2027, 3, 31, 23, 50, tzinfo=UTC)
    await refresh_and_claim_alerts()
    assert get_refresh_delay() == timedelta(minutes=8)


async def test_refresh_that_never_reached_service_is_retried_sooner(api, tavily, clock):
    async def get_delay_after_failure():
        clock.fixed = datetime.now(UTC)
        assert await api.calls.refresh_quotas("tavily", in_background=False)
        return api.get_overview().providers["tavily"].usage.refresh_due_at - clock.fixed

    keys = api.paths.key_file.read_bytes()
    api.paths.key_file.write_text("{}")
    assert await get_delay_after_failure() == timedelta(seconds=30)
    api.paths.key_file.write_bytes(keys)
    tavily.keys.clear()
    assert await get_delay_after_failure() == timedelta(minutes=10)
    with reserve_closed_port() as closed_address:
        api.settings.configure({"providers.tavily.base_url": f"http://{closed_address}"})
        assert await get_delay_after_failure() == timedelta(minutes=2)
