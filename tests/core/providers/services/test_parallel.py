"""Parallel bills each search result past the tenth."""

import pytest

from searchdeck.errors import Cause
from tests.support.factories.ledger import as_version_0_1_0
from tests.support.sandbox import save_key, start_fake_services
from tests.support.spending import search_and_get_costs, search_and_get_outcome


@pytest.fixture
def parallel(api):
    with start_fake_services(api, ["parallel"]) as started:
        save_key(api, "parallel", use_for=["search"])
        api.settings.configure({"providers.parallel.max_results": 20})
        yield started["parallel"]


def set_result_count(parallel, count):
    parallel.pages = [(f"https://a.example/{index}", "", "", None) for index in range(count)]


@pytest.mark.parametrize(
    ("mode", "result_count", "expected"),
    [("fast", 10, 0.001), ("fast", 13, 0.004), ("fast", 20, 0.011), ("advanced", 20, 0.015)],
)
async def test_results_past_ten_add_to_the_cost(api, parallel, mode, result_count, expected):
    api.settings.configure({"providers.parallel.mode": mode})
    as_version_0_1_0(api, "parallel", "ok", 5000)
    set_result_count(parallel, result_count)
    assert await search_and_get_costs(api, 1) == [expected]


async def test_results_past_ten_use_up_the_free_allowance(api, parallel):
    as_version_0_1_0(api, "parallel", "ok", 4989)
    set_result_count(parallel, 20)
    assert await search_and_get_costs(api, 2) == [0, 0.011]


async def test_budget_reserves_the_cost_of_the_previous_search(api, parallel):
    as_version_0_1_0(api, "parallel", "ok", 5000)
    api.settings.configure({"spending.monthly_usd": 0.02})
    set_result_count(parallel, 20)
    assert await search_and_get_outcome(api) == "parallel"
    assert await search_and_get_outcome(api) == Cause.OVER_BUDGET


async def test_users_price_is_per_call(api, parallel):
    api.settings.configure({"providers.parallel.price": 2})
    set_result_count(parallel, 20)
    assert await search_and_get_costs(api, 1) == [0.002]
