"""Contract tests for date, country and language filters at every service.

The fakes reject invalid and conflicting fields, but do not apply the filters.
"""

import json
from datetime import UTC, datetime
from urllib.parse import unquote_plus

import pytest

from searchdeck.errors import CallFailure, Cause
from searchdeck.providers.registry import PROVIDERS
from searchdeck.providers.services import firecrawl
from searchdeck.results import Kind
from searchdeck.usage.formatting import format_result_notice
from tests.support.sandbox import save_key, start_fake_services

PAGE_DATES = {
    "old": "2027-02-28",
    "first": "2027-03-01",
    "last": "2027-03-10",
    "new": "2027-03-11",
    "undated": None,
}
RANGE_QUERY = "tides after:2027-03-01 before:2027-03-10"

# For each provider: the request text for RANGE_QUERY, for a week, and for DE with zh-CN.
EXPECTED_REQUEST_TEXTS = {
    "anysearch": (None, None, '"zone": "intl", "language": "zh-CN"'),
    "baidu": (
        '"range": {"page_time": {"gte": "2027-03-01", "lte": "2027-03-10"}}',
        '"search_recency_filter": "week"',
        None,
    ),
    "bocha": ('"freshness": "2027-03-01..2027-03-10"', '"freshness": "oneWeek"', None),
    "brave": ("freshness=2027-03-01to2027-03-10", "freshness=pw", "country=DE&search_lang=zh-hans"),
    "deepseek": (RANGE_QUERY, "tides after:2027-03-08", "tides lang:zh"),
    "doubao": ('"TimeRange": "2027-03-01..2027-03-10"', '"TimeRange": "OneWeek"', None),
    "exa": (
        '"2027-03-01T00:00:00.000Z", "endPublishedDate": "2027-03-10T23:59:59.999Z"',
        '"startPublishedDate": "2027-03-08T00:00:00.000Z"',
        '"userLocation": "DE"',
    ),
    "firecrawl": ("cdr:1,cd_min:3/1/2027,cd_max:3/10/2027", '"tbs": "qdr:w"', '"country": "DE"'),
    "glm": (None, None, None),
    "keenable": (
        '"published_after": "2027-03-01", "published_before": "2027-03-10"',
        '"published_after": "2027-03-08"',
        None,
    ),
    "kimi": (None, None, None),
    "parallel": ('"after_date": "2027-03-01"', '"after_date": "2027-03-08"', '"location": "de"'),
    "perplexity": (
        '"search_after_date_filter": "3/1/2027", "search_before_date_filter": "3/10/2027"',
        '"search_recency_filter": "week"',
        '"country": "DE", "search_language_filter": ["zh"]',
    ),
    "responses": (None, None, '"user_location": {"type": "approximate", "country": "DE"}'),
    "searxng": ("time_range=month", "time_range=week", "language=zh-CN"),
    "serper": (RANGE_QUERY, '"tbs": "qdr:w"', '"gl": "de", "hl": "zh-cn"'),
    "tavily": (
        '"start_date": "2027-03-01", "end_date": "2027-03-10"',
        '"time_range": "week"',
        '"country": "germany", "language": "zh-cn"',
    ),
    "zai": (None, None, None),
}
PARTIAL_RANGE_PROVIDER_IDS = {"parallel", "searxng"}

for_each_service = pytest.mark.parametrize(
    "provider_id",
    [id for id, provider in PROVIDERS.items() if provider.service and provider.service.search],
)


@pytest.fixture
def service(api, provider_id, clock, monkeypatch):
    clock.fixed = datetime(2027, 3, 15, 4, tzinfo=UTC)
    monkeypatch.setattr(firecrawl, "_HOST", "127.0.0.1")
    with start_fake_services(api, [provider_id]) as fakes:
        save_key(api, provider_id, use_for=[Kind.SEARCH])
        api.settings.configure({f"providers.{provider_id}.requests_per_second": 50})
        yield fakes[provider_id]


def get_request_text(service):
    request = service.calls[-1]
    return f"{unquote_plus(request.path)} {json.dumps(request.body)}"


@for_each_service
async def test_range_is_sent_and_results_dated_outside_are_dropped(api, service, provider_id):
    service.pages = [
        (f"https://a.example/{name}", name, "Six.", day) for name, day in PAGE_DATES.items()
    ]
    result = await api.calls.search(RANGE_QUERY)
    expected_titles = ["first", "last", "undated"] if service.returns_dates else list(PAGE_DATES)
    assert [source.title for source in result.sources] == expected_titles
    expected_text = EXPECTED_REQUEST_TEXTS[provider_id][0]
    assert (expected_text or "tides") in get_request_text(service)
    assert ("after:" in get_request_text(service)) == (expected_text == RANGE_QUERY)
    is_exact = bool(expected_text) and provider_id not in PARTIAL_RANGE_PROVIDER_IDS
    assert ("could not apply" in format_result_notice(result)) != is_exact


@for_each_service
async def test_recency_is_sent_or_reported_as_not_applied(api, service, provider_id):
    result = await api.calls.search("tides", recency="week")
    expected_text = EXPECTED_REQUEST_TEXTS[provider_id][1]
    assert (expected_text or "tides") in get_request_text(service)
    assert result.date_filter == ("full" if expected_text else "none")


@for_each_service
async def test_every_date_combination_is_accepted_at_the_same_endpoint(api, service):
    await api.calls.search("tides")
    for operators, recency in [
        ("after:2020-01-01", None),
        ("before:2027-03-10", None),
        ("before:1950-01-01", None),
        ("after:2099-01-01", None),
        ("after:2027-03-10 before:2027-03-10", None),
        ("before:2027-03-10", "month"),
        ("", "day"),
        ("site:a.example after:2027-03-14 " + "潮汐 tides " * 300, "year"),
    ]:
        await api.calls.search(f"tides {operators}", recency=recency)
    assert len(service.calls) == 9
    assert len({request.path.partition("?")[0] for request in service.calls}) == 1


@for_each_service
async def test_country_and_language_are_mapped_or_omitted(api, service, provider_id):
    for country, language in [
        ("VN", "ja"),
        ("AQ", "zu"),
        ("uk", "zh_hant_hk"),
        ("BR", "pt-AO"),
        ("DE", "zh-CN"),
    ]:
        api.settings.configure({"results.country": country, "results.language": language})
        assert (await api.calls.search("tides")).sources
    assert len(service.calls) == 5
    assert (EXPECTED_REQUEST_TEXTS[provider_id][2] or "tides") in get_request_text(service)


@pytest.mark.parametrize(
    ("provider_id", "operator", "expected_text"),
    [
        ("brave", "after:2027-03-01", "2027-03-01to2027-03-15"),
        ("brave", "before:2027-03-01", "1970-01-01to2027-03-01"),
        ("searxng", "after:2027-03-15", "time_range=day"),
        ("searxng", "after:2027-03-14", "time_range=week"),
        ("searxng", "after:2026-06-01", "time_range=year"),
        ("searxng", "after:2025-06-01", "format=json null"),
        ("deepseek", "after:2027-03-01 " + "long " * 50, 'long after:2027-03-01"'),
    ],
)
async def test_single_bound_is_completed_or_widened(api, service, operator, expected_text):
    await api.calls.search(f"tides {operator}")
    assert expected_text in get_request_text(service)


@pytest.mark.parametrize("provider_id", ["tavily"])
async def test_cached_response_is_reused_only_for_equal_filters(api, service):
    api.settings.configure({"cache.seconds": 600})
    for _repetition in range(2):
        await api.calls.search("tides")
        await api.calls.search("tides after:2027-01-01")
        await api.calls.search("tides after:2027-01-02")
        await api.calls.search("tides", recency="day")
    assert len(service.searches) == 4


@pytest.mark.parametrize("provider_id", ["tavily"])
async def test_tavily_fast_depth_omits_country(api, service):
    api.settings.configure({"results.country": "DE", "providers.tavily.search_depth": "fast"})
    assert (await api.calls.search("tides")).sources
    assert "country" not in service.calls[-1].body


@pytest.mark.parametrize("provider_id", ["responses"])
async def test_gateway_rejecting_location_is_retried_without_it(api, service):
    service.is_codex_gateway = True
    api.settings.configure({"results.country": "DE"})
    assert (await api.calls.search("tides")).sources
    assert "user_location" not in get_request_text(service)


@pytest.mark.parametrize("provider_id", ["parallel"])
async def test_keyless_parallel_receives_no_filter(api, service):
    api.settings.configure({"providers.parallel.keyless": True, "results.country": "DE"})
    assert (await api.calls.search(RANGE_QUERY)).date_filter == "none"
    assert service.searches == [("tides", None)]


@pytest.mark.parametrize("provider_id", ["glm"])
@pytest.mark.parametrize("billing", ["plan", "balance"])
async def test_glm_direct_search_sends_recency_and_keeps_site_operator(api, service, billing):
    service.search_parameters += ["search_domain_filter", "search_recency_filter", "location"]
    api.settings.configure(
        {
            "providers.glm.search_route": "direct",
            "providers.glm.billing": billing,
            "results.country": "DE",
        }
    )
    result = await api.calls.search("tides site:glm.example after:2027-03-10")
    assert service.searches[-1][0] == "tides site:glm.example"
    assert '"search_recency_filter": "oneWeek"' in get_request_text(service)
    assert ('"location": "us"' in get_request_text(service)) == (billing == "plan")
    assert result.date_filter == "partial"


@pytest.mark.parametrize("provider_id", ["tavily", "brave", "serper"])
async def test_rejected_country_is_omitted_in_a_second_request(api, service):
    api.settings.configure({"results.country": "DE", "results.language": "de"})
    service.queued_responses.append(service.make_error_response(Cause.REFUSED, "Invalid country"))
    assert (await api.calls.search("tides")).sources
    with_locale, without_locale = service.calls
    assert (with_locale.path, with_locale.body) != (without_locale.path, without_locale.body)


@pytest.mark.parametrize("provider_id", ["tavily"])
async def test_refusal_for_another_reason_is_not_resent(api, service):
    api.settings.configure({"results.country": "DE"})
    service.queued_responses.append(service.make_error_response(Cause.REFUSED, "Query is too long"))
    with pytest.raises(CallFailure, match="too long"):
        await api.calls.search("tides")
    assert len(service.calls) == 1
