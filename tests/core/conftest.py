"""Fixtures shared by the budget and spending tests."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from searchdeck.api import CoreApi
from tests.support.sandbox import save_key


@pytest.fixture
def mid_month(clock):
    clock.fixed = datetime(2027, 3, 15, 4, tzinfo=UTC)


@pytest.fixture
def configure_route(api, services):
    """Return a function that saves keys for a search route and returns its primary's fake
    service.
    """

    def configure(*provider_ids, settings=None):
        for provider_id in set(provider_ids) - {"default"}:
            save_key(api, provider_id)
        api.settings.configure({"use.search": provider_ids} | (settings or {}))
        return services.get(provider_ids[0])

    return configure


@pytest.fixture
def failover_route(api, tavily, baidu):
    api.settings.configure({"use.search": "tavily, baidu"})


@pytest.fixture
def failover_route_at_fixed_time(api, tavily, baidu, clock):
    clock.fixed = datetime(2027, 3, 15, 4, tzinfo=UTC)
    api.settings.configure({"use.search": "tavily, baidu"})


@pytest.fixture
def tavily_at_mid_month(tavily, clock):
    clock.fixed = datetime(2027, 3, 15, 4, 7, tzinfo=UTC)


@pytest.fixture
def refresh_and_claim_alerts(api, clock):
    async def refresh_then_claim(**elapsed):
        clock.fixed += timedelta(**elapsed or {"minutes": 2})
        await api.calls.refresh_quotas(in_background=False)
        with closing(CoreApi(clock=clock)) as restarted:
            return restarted.usage.claim_alerts(restarted.get_overview())

    return refresh_then_claim


@pytest.fixture
def configure_service(api, services):
    def save_key_and_get_service(provider_id):
        save_key(api, provider_id)
        return services[provider_id]

    return save_key_and_get_service
