"""Tests for how single-request services classify unexpected responses.

The cause determines whether a cooldown starts.
"""

import pytest

from searchdeck.errors import Cause
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import Response
from tests.support.sandbox import save_key

SINGLE_REQUEST_IDS = [
    "tavily",
    "baidu",
    "exa",
    "firecrawl",
    "brave",
    "bocha",
    "serper",
    "perplexity",
]
PAGE_URL = "https://a.example/"


@pytest.fixture
def queue_response(api, services):
    def save_key_and_queue_response(provider_id, *response_args):
        save_key(api, provider_id)
        services[provider_id].queued_responses.append(Response(*response_args))

    return save_key_and_queue_response


@pytest.mark.parametrize("provider_id", [*SINGLE_REQUEST_IDS, "searxng"])
@pytest.mark.parametrize("body", [{"message": "ok"}, {"results": None, "references": None}])
async def test_http_200_without_result_list_is_bad_response(api, queue_response, provider_id, body):
    queue_response(provider_id, body)
    assert (
        await expect_call_failure(api.calls.search("tides", provider_id))
    ).cause == Cause.BAD_RESPONSE


@pytest.mark.parametrize("provider_id", ["tavily", "exa", "firecrawl"])
async def test_http_200_without_page_is_bad_response(api, queue_response, provider_id):
    queue_response(provider_id, {"message": "ok"})
    assert (
        await expect_call_failure(api.calls.fetch(PAGE_URL, provider_id))
    ).cause == Cause.BAD_RESPONSE


@pytest.mark.parametrize(
    ("provider_id", "body"),
    [("brave", {"type": "search"}), ("firecrawl", {"success": True, "data": {}})],
)
async def test_result_list_omitted_for_no_hits_is_empty_result(
    api, queue_response, provider_id, body
):
    queue_response(provider_id, body)
    assert (await api.calls.search("tides", provider_id)).sources == ()


def test_html_401_fails_over_to_next_key(services, cli):
    perplexity = services["perplexity"]
    keys = {"PERPLEXITY_API_KEY": f"pplx-revoked,{perplexity.key}"}
    perplexity.queued_responses.append(Response(b"<h1>401</h1>", 401))
    assert "About tides" in cli("search", "tides", "--provider", "perplexity", env=keys).stdout


async def test_brave_spending_limit_is_exhausted_and_reports_amounts(api, queue_response):
    error = {
        "code": "USAGE_LIMIT_EXCEEDED",
        "detail": "Limit exceeded.",
        "meta": {"current_spend": 5.01, "usage_limit": 5.0},
    }
    queue_response("brave", {"error": error}, 402)
    failure = await expect_call_failure(api.calls.search("tides", "brave"))
    assert failure.cause == Cause.SPENT
    assert "$5.01 used of your $5.00" in failure.problem


@pytest.mark.parametrize(
    ("provider_id", "status", "body", "cause"),
    [
        ("exa", 403, {"error": "Not in your plan", "tag": "FEATURE_DISABLED"}, Cause.ACCOUNT),
        ("exa", 403, {"error": "Blocked", "tag": "CONTENT_FILTER_ERROR"}, Cause.REFUSED),
        ("exa", 403, {"error": "Stopped by content moderation"}, Cause.REFUSED),
        ("firecrawl", 403, {"success": False, "error": "Access denied"}, Cause.ACCOUNT),
        ("baidu", 403, {"code": 276002, "message": "Restricted"}, Cause.ACCOUNT),
    ],
)
async def test_http_403_search_is_classified_by_body(
    api, queue_response, provider_id, status, body, cause
):
    queue_response(provider_id, body, status)
    assert (await expect_call_failure(api.calls.search("tides", provider_id))).cause == cause


@pytest.mark.parametrize(
    ("provider_id", "status", "code"),
    [
        ("exa", 403, None),
        ("exa", 422, None),
        ("firecrawl", 500, "SCRAPE_ALL_ENGINES_FAILED"),
        ("firecrawl", 408, "SCRAPE_TIMEOUT"),
        ("firecrawl", 408, None),
        ("firecrawl", 200, "SCRAPE_DNS_RESOLUTION_ERROR"),
    ],
)
async def test_page_error_starts_no_cooldown(api, queue_response, provider_id, status, code):
    queue_response(provider_id, {"success": False, "error": "No such luck", "code": code}, status)
    failure = await expect_call_failure(api.calls.fetch(PAGE_URL, provider_id))
    assert failure.cause == Cause.PAGE_UNREADABLE
    assert "No such luck" in failure.problem
    assert api.get_overview().providers[provider_id].unavailable_reasons == {}


async def test_firecrawl_server_error_during_fetch_is_outage(api, queue_response):
    queue_response("firecrawl", {"success": False, "error": "Down", "code": "UNKNOWN_ERROR"}, 500)
    assert (await expect_call_failure(api.calls.fetch(PAGE_URL, "firecrawl"))).cause == Cause.OUTAGE


async def test_searxng_429_is_configuration_error(api, queue_response):
    queue_response("searxng", b"Too Many Requests", 429)
    failure = await expect_call_failure(api.calls.search("tides", "searxng"))
    assert failure.cause == Cause.WRONG_SETTING
    assert all(name in failure.next_step for name in ("server.limiter", "settings.yml", "pass_ip"))
