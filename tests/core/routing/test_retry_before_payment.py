"""Tests that a short rate limit is waited out after the free fallbacks have failed."""

import pytest

from tests.support.fakes.server import Response
from tests.support.spending import get_spending, search_and_get_outcome


@pytest.fixture
def fail_free_providers(services):
    def queue_failures(rate_limit_count):
        rate_limit = Response(b"{}", 429, headers={"Retry-After": "1"})
        services["tavily"].queued_responses.extend([rate_limit] * rate_limit_count)
        services["glm"].queued_responses.append(Response(b"{}", 400))

    return queue_failures


@pytest.mark.parametrize("paid_id", ["bocha", "default"])
async def test_retry_precedes_paid_fallback(api, configure_route, fail_free_providers, paid_id):
    configure_route("tavily", "glm", paid_id)
    fail_free_providers(1)
    assert await search_and_get_outcome(api) == "tavily"


async def test_retry_precedes_deferred_provider(api, configure_route, fail_free_providers):
    configure_route("baidu", "tavily", "glm", settings={"providers.baidu.daily_allowance": 1})
    assert await search_and_get_outcome(api, "currents") == "baidu"
    fail_free_providers(1)
    assert await search_and_get_outcome(api) == "tavily"
    assert not any(get_spending(api).values())


async def test_paid_fallback_serves_after_retries_fail(api, configure_route, fail_free_providers):
    tavily = configure_route("tavily", "glm", "bocha")
    fail_free_providers(3)
    assert await search_and_get_outcome(api) == "bocha"
    assert not tavily.queued_responses
