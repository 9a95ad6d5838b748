"""Tests for the Baidu provider."""

import asyncio
import time
from datetime import UTC, datetime

import pytest

from searchdeck.errors import CallFailure, Cause
from tests.support.fakes.server import Response


def get_headline_quota(api):
    return api.get_overview().providers["baidu"].usage.headline


@pytest.mark.parametrize(
    ("query", "expected_query"),
    [
        ("潮" * 36, "潮" * 36),
        ("潮" * 37, "潮" * 36),
        ("a" + "潮" * 36, "a" + "潮" * 35),
        ("a" * 73, "a" * 72),
        ("tide " * 14 + "tables", " ".join(["tide"] * 14)),
        ("  tide \n\n tables ", "tide tables"),
    ],
)
async def test_query_is_truncated_to_72_units_with_chinese_counting_double(
    api, baidu, query, expected_query
):
    await api.calls.search(query, "baidu")
    assert baidu.requests[0].body["messages"] == [{"role": "user", "content": expected_query}]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (216003, Cause.BAD_KEY),
        ("216003", Cause.BAD_KEY),
        ("QUOTA_USER_DAILY_REQUEST", Cause.SPENT),
        ("BILLING_INSUFFICIENT_BALANCE", Cause.SPENT),
        ("RATE_LIMIT_OTHER", Cause.RATE_LIMITED),
        (400, Cause.REFUSED),
        (501, Cause.OUTAGE),
        *((code, Cause.OUTAGE) for code in (282000, 282003, 277002, 277004, 277005)),
        *((code, Cause.ACCOUNT) for code in (276002, 276003, 276004)),
        (276001, Cause.RATE_LIMITED),
    ],
)
async def test_error_code_in_http_200_raises_failure(api, baidu, code, cause):
    baidu.queued_responses.append(Response({"code": code, "message": "出错了", "references": []}))
    with pytest.raises(CallFailure, match="出错了") as raised:
        await api.calls.search("tides", "baidu")
    assert raised.value.cause == cause


@pytest.mark.parametrize("code", [None, "", 0, "0"])
async def test_empty_error_code_is_success(api, baidu, code):
    baidu.queued_responses.append(
        Response({"code": code, "references": [{"url": "https://a.example/"}]})
    )
    assert len((await api.calls.search("tides", "baidu")).sources) == 1


async def test_dates_are_parsed_as_beijing_time(api, baidu):
    raw_dates = ["2026-03-03 09:15:00", "2026-03-03", ""]
    baidu.pages = [
        (f"https://a.example/{index}", "", "", date) for index, date in enumerate(raw_dates)
    ]
    dates = [source.published_at for source in (await api.calls.search("潮", "baidu")).sources]
    assert dates == ["2026-03-03T09:15:00+08:00", "2026-03-03", None]


async def test_daily_quota_resets_at_beijing_midnight_and_is_configurable(api, baidu, clock):
    clock.fixed = datetime(2027, 3, 3, 15, 59, tzinfo=UTC)
    await api.calls.search("tides", "baidu")
    baidu.queued_responses.append(baidu.make_error_response(Cause.RATE_LIMITED))
    with pytest.raises(CallFailure):
        await api.calls.search("tides", "baidu")
    quota = get_headline_quota(api)
    assert quota.remaining == 49
    assert quota.limit == 50
    assert quota.source == "counted"
    assert quota.resets_at == datetime(2027, 3, 3, 16, tzinfo=UTC)

    api.settings.configure({"providers.baidu.daily_allowance": 100})
    assert get_headline_quota(api).remaining == 99
    clock.fixed = quota.resets_at
    assert get_headline_quota(api).remaining == 100


async def test_concurrent_searches_are_rate_limited(api, baidu):
    api.settings.configure({"providers.baidu.requests_per_second": 20})
    start_time = time.monotonic()
    await asyncio.gather(*(api.calls.search(f"q{index}", "baidu") for index in range(4)))
    assert len(baidu.searches) == 4
    assert time.monotonic() - start_time >= 0.14


async def test_full_endpoint_is_accepted_as_base_url(api, baidu):
    api.settings.configure({"providers.baidu.base_url": f"{baidu.url}/v2/ai_search/web_search/"})
    assert (await api.calls.search("tides", "baidu")).sources
