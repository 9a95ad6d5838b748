"""Keenable's page size limit, search filters and credits."""

import pytest

from searchdeck.errors import Cause
from searchdeck.results import Kind
from searchdeck.usage import formatting
from tests.support.sandbox import save_key, start_fake_services
from tests.support.spending import search_and_get_costs, search_and_get_outcome


@pytest.fixture
def keenable(api):
    with start_fake_services(api, ["keenable"]) as started:
        save_key(api, "keenable", use_for=list(Kind))
        yield started["keenable"]


def format_quota(api):
    return formatting.format_remaining(api.get_overview().providers["keenable"].usage.headline)


async def search_urls(api, query):
    return [source.url for source in (await api.calls.search(query)).sources]


@pytest.mark.parametrize(
    ("length", "expected"), [(180_000, (180_000, False)), (600_000, (500_000, True))]
)
async def test_long_page_is_whole_or_marked_as_truncated(api, keenable, length, expected):
    keenable.page_text = "tide." * (length // 5)
    page = await api.calls.fetch("https://a.example/")
    assert (len(page.content), page.truncated) == expected


async def test_search_returns_no_cards(api, keenable):
    assert await search_urls(api, "tides") == ["https://service.example/1"]


@pytest.mark.parametrize(
    ("site", "request_count"), [("192.0.2.1", 1), ("co.uk", 2), ("www.a.example", 1)]
)
async def test_exclusion_that_keenable_rejects_or_widens_is_applied_locally(
    api, keenable, site, request_count
):
    kept_url = "https://docs.a.example/"
    keenable.pages = [(url, "Tides", "", None) for url in (f"https://{site}/", kept_url)]
    assert await search_urls(api, f"tides -site:{site}") == [kept_url]
    assert len(keenable.calls) == request_count


async def test_remaining_credits_are_shown_and_then_counted_locally(api, keenable):
    keenable.free_credits, keenable.purchased_credits = 700, 50
    await api.calls.search("tides")
    assert format_quota(api) == "749 credits left"
    keenable.reports_credits_remaining = False
    await api.calls.search("ferries")
    assert format_quota(api) == "748 credits left"


@pytest.mark.parametrize("reports_credits_remaining", [True, False])
async def test_paid_calls_count_against_the_budget(api, keenable, reports_credits_remaining):
    keenable.reports_credits_remaining = reports_credits_remaining
    keenable.free_credits, keenable.purchased_credits = 1, 5000
    api.settings.configure({"spending.monthly_usd": 0.01})
    assert await search_and_get_costs(api, 3) == [0, 0.004, 0.004]
    assert await search_and_get_outcome(api) is Cause.OVER_BUDGET


async def test_calls_are_free_again_once_the_allowance_renews(api, keenable):
    keenable.reports_credits_remaining = False
    keenable.free_credits, keenable.purchased_credits = 0, 5000
    assert await search_and_get_costs(api, 1) == [0.004]
    keenable.free_credits = 100_000
    assert await search_and_get_costs(api, 2) == [0, 0]
