"""Tests that searches follow the rate limit in a service's responses unless the user has configured
one.
"""

import asyncio

import pytest

from searchdeck.errors import CallFailure
from tests.support.failures import expect_call_failure
from tests.support.fakes.services.rest import FakeBrave
from tests.support.sandbox import save_key


@pytest.fixture
def brave(api):
    with FakeBrave() as service:
        service.configure_base_url(api, "brave")
        save_key(api, "brave", use_for=["search"])
        yield service


async def count_concurrent_successes(api, count, timeout_seconds):
    await api.calls.search("first search, which reads the rate limit")
    api.settings.configure({"budget.search_seconds": timeout_seconds})
    searches = (api.calls.search(f"tide {number}") for number in range(count))
    results = await asyncio.gather(*searches, return_exceptions=True)
    return sum(not isinstance(result, CallFailure) for result in results)


async def test_current_brave_plan_is_not_limited_to_one_request_per_second(api, brave):
    brave.on_current_plan = True
    assert await count_concurrent_successes(api, count=25, timeout_seconds=20) == 25


async def test_legacy_brave_plan_is_rate_limited(api, brave):
    assert await count_concurrent_successes(api, count=6, timeout_seconds=1.5) <= 2


async def test_configured_rate_limit_overrides_reported_limit(api, brave):
    brave.on_current_plan = True
    api.settings.configure({"providers.brave.requests_per_second": 0.001})
    await api.calls.search("tides")
    assert "calls are queued" in str(await expect_call_failure(api.calls.search("ferries")))
    assert len(brave.searches) == 1
