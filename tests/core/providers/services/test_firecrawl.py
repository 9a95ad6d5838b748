"""Tests for the Firecrawl provider."""

import pytest

from searchdeck.errors import CallFailure
from tests.support.fakes.server import Response
from tests.support.fakes.services.rest import PAGE_TEXT


async def test_firecrawl_reports_page_status_and_credits(api, configure_service):
    firecrawl = configure_service("firecrawl")
    await api.calls.refresh_quotas(in_background=False)
    assert (await api.calls.fetch("https://gone.example/", "firecrawl")).status == 404
    await api.calls.search("tides", "firecrawl")
    assert api.get_overview().providers["firecrawl"].usage.headline.remaining == 397
    firecrawl.queued_responses.append(Response({"success": False, "error": "Under 200"}))
    with pytest.raises(CallFailure, match="Under 200"):
        await api.calls.search("tides", "firecrawl")


async def test_recorded_scrape_and_401_responses_are_parsed(
    api, configure_service, recorded_directory
):
    configure_service("firecrawl").queued_responses.append(
        Response((recorded_directory / "firecrawl/scrape.json").read_bytes())
    )
    assert len((await api.calls.fetch("https://a.example/", "firecrawl")).content) > 1000
    configure_service("perplexity").queued_responses.append(
        Response((recorded_directory / "perplexity/error-401.json").read_bytes(), 401)
    )
    with pytest.raises(CallFailure, match="rejected the key"):
        await api.calls.search("tides", "perplexity")


@pytest.mark.parametrize(
    ("page_count", "expected_remaining", "is_truncated"), [(300, 380, True), (3, 397, False)]
)
async def test_firecrawl_reads_and_bills_at_most_20_pdf_pages(
    api, configure_service, page_count, expected_remaining, is_truncated
):
    configure_service("firecrawl").pdf_pages = page_count
    await api.calls.refresh_quotas(in_background=False)
    page = await api.calls.fetch("https://a.example/book.pdf", "firecrawl")
    remaining = api.get_overview().providers["firecrawl"].usage.headline.remaining
    assert remaining == expected_remaining
    assert page.truncated == is_truncated


@pytest.mark.parametrize(
    ("metadata", "expected_remaining"),
    [({"creditsUsed": 30, "numPages": 2}, 370), ({"numPages": 7}, 393)],
)
async def test_firecrawl_scrape_costs_reported_credits_or_page_count(
    api, configure_service, metadata, expected_remaining
):
    firecrawl = configure_service("firecrawl")
    await api.calls.refresh_quotas(in_background=False)
    page = {"markdown": PAGE_TEXT, "metadata": metadata}
    firecrawl.queued_responses.append(Response({"success": True, "data": page}))
    await api.calls.fetch("https://a.example/", "firecrawl")
    assert api.get_overview().providers["firecrawl"].usage.headline.remaining == expected_remaining
