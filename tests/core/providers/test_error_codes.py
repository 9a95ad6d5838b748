"""At every provider, a documented error code takes precedence over the HTTP status."""

from datetime import timedelta

import pytest

from searchdeck.errors import Cause
from searchdeck.providers.registry import PROVIDERS
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import Response
from tests.support.sandbox import save_key, start_fake_services

ERROR_STATUSES = (400, 401, 402, 403, 404, 408, 422, 429, 500, 502, 504)
PROVIDERS_WITHOUT_CODES = {"default", "direct", "parallel", "searxng", "tavily"}

ERROR_BODY_BUILDERS = {
    "anysearch": lambda code: {"code": -1, "error_code": code},
    "baidu": lambda code: {"code": code},
    "bocha": lambda code: {"code": code},
    "brave": lambda code: {"error": {"code": code}},
    "deepseek": lambda code: {"error": {"type": code, "code": "invalid_request_error"}},
    "doubao": lambda code: {"ResponseMetadata": {"Error": {"CodeN": code}}},
    "exa": lambda code: {"tag": code},
    "firecrawl": lambda code: {"success": False, "code": code},
    "glm": lambda code: {"error": {"code": code}},
    "keenable": lambda code: dict(zip(("type", "code"), code.split("/"), strict=False)),
    "kimi": lambda code: {"error": {"type": code}},
    "perplexity": lambda code: {"error": {"type": code}},
    "responses": lambda code: {"error": {"code": code}},
    "serper": lambda code: {"message": code},
    "zai": lambda code: {"code": code},
}
SEARCH_CAUSES = {
    "anysearch": {"daily_free_quota_exhausted": Cause.SPENT},
    "baidu": {
        216003: Cause.BAD_KEY,
        "QUOTA_USER_DAILY_FREE": Cause.SPENT,
        "InvalidArgument": Cause.REFUSED,
    },
    "bocha": {"403": Cause.SPENT, "401": Cause.BAD_KEY},
    "brave": {"RATE_LIMITED": Cause.RATE_LIMITED, "USAGE_LIMIT_EXCEEDED": Cause.SPENT},
    "deepseek": {"authentication_error": Cause.BAD_KEY},
    "doubao": {10406: Cause.SPENT, 10400: Cause.REFUSED},
    "exa": {
        "INVALID_API_KEY": Cause.BAD_KEY,
        "NO_MORE_CREDITS": Cause.SPENT,
        "PROHIBITED_CONTENT": Cause.REFUSED,
    },
    "glm": {"1308": Cause.SPENT, "1301": Cause.REFUSED},
    "keenable": {
        "api_error/search_failed_upstream": Cause.OUTAGE,
        "permission_error/credentials_forbidden": Cause.BAD_KEY,
        "permission_error/mode_requires_api_key": Cause.ACCOUNT,
        "rate_limit_error/public_domain_requires_api_key": Cause.REFUSED,
        "billing_error": Cause.SPENT,
    },
    "kimi": {"rate_limited": Cause.RATE_LIMITED, "security_risk": Cause.REFUSED},
    "perplexity": {"invalid_api_key": Cause.BAD_KEY, "insufficient_quota": Cause.SPENT},
    "responses": {
        "invalid_api_key": Cause.BAD_KEY,
        "rate_limit_exceeded": Cause.RATE_LIMITED,
        "content_policy_violation": Cause.REFUSED,
        "model_not_found": Cause.WRONG_SETTING,
    },
    "serper": {"Not enough credits": Cause.SPENT},
    "zai": {1005: Cause.SPENT, 3009: Cause.RATE_LIMITED},
}
FETCH_CAUSES = {
    "anysearch": {"extract_target_blocked": Cause.PAGE_UNREADABLE},
    "deepseek": {"not_found_error": Cause.PAGE_UNREADABLE, "authentication_error": Cause.BAD_KEY},
    "exa": {"ROBOTS_FILTER_FAILED": Cause.PAGE_UNREADABLE, "FEATURE_DISABLED": Cause.ACCOUNT},
    "firecrawl": {"SCRAPE_TIMEOUT": Cause.PAGE_UNREADABLE},
    "keenable": {"target_error/new_code": Cause.PAGE_UNREADABLE, "api_error": Cause.OUTAGE},
    "kimi": {"invalid_url": Cause.PAGE_UNREADABLE, "exceeded_current_quota_error": Cause.SPENT},
}
CASES = [
    (kind, provider_id, code, cause)
    for kind, table in (("search", SEARCH_CAUSES), ("fetch", FETCH_CAUSES))
    for provider_id, causes in table.items()
    for code, cause in causes.items()
]


@pytest.fixture
def service(api, provider_id):
    with start_fake_services(api, [provider_id]) as started:
        save_key(api, provider_id)
        yield started[provider_id]


def test_every_provider_with_error_codes_has_cases():
    assert {*SEARCH_CAUSES, *FETCH_CAUSES} == PROVIDERS.keys() - PROVIDERS_WITHOUT_CODES


@pytest.mark.parametrize(("kind", "provider_id", "code", "expected"), CASES)
async def test_documented_code_decides_under_every_status(
    api, service, clock, kind, provider_id, code, expected
):
    causes = {}
    for status in ERROR_STATUSES:
        clock.fixed = clock() + timedelta(hours=2)
        service.queued_responses.append(Response(ERROR_BODY_BUILDERS[provider_id](code), status))
        call = getattr(api.calls, kind)("https://a.example/", provider_id)
        causes[status] = (await expect_call_failure(call)).cause
        assert not service.queued_responses
    assert causes == dict.fromkeys(ERROR_STATUSES, expected)


@pytest.mark.parametrize("provider_id", sorted(ERROR_BODY_BUILDERS))
@pytest.mark.parametrize(("status", "expected"), [(429, Cause.RATE_LIMITED), (503, Cause.OUTAGE)])
async def test_status_decides_for_an_unknown_code(api, service, provider_id, status, expected):
    service.queued_responses.append(Response(ERROR_BODY_BUILDERS[provider_id]("77777"), status))
    assert (await expect_call_failure(api.calls.search("tides", provider_id))).cause == expected
