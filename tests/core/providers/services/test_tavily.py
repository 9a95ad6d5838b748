"""Tests for the Tavily provider."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from tests.support.fakes.server import Response

PAGE_URL = "https://tides.example/today"


async def test_request_body_includes_options_and_excludes_key(api, tavily):
    api.settings.save_provider(
        "tavily", Draft({"search_depth": "Advanced", "include_answer": "yes"})
    )
    result = await api.calls.search("tides")
    assert result.content == "At six."
    assert tavily.requests[0].body["search_depth"] == "advanced"
    assert tavily.key not in json.dumps(tavily.requests[0].body)


async def test_rfc_1123_dates_are_converted_to_iso(api, tavily):
    tavily.pages = [(PAGE_URL, "Tides", "", "Tue, 03 Mar 2026 09:00:00 GMT")]
    (source,) = (await api.calls.search("tides")).sources
    assert source.published_at == "2026-03-03T09:00:00+00:00"


async def test_saving_key_disables_keyless_mode(api, tavily):
    api.settings.save_provider("tavily", Draft({"keyless": True}))
    await api.calls.search("tides")
    await api.calls.fetch(PAGE_URL)
    await api.calls.refresh_quotas(in_background=False)
    assert [request.bearer for request in tavily.requests] == [None, None]

    api.settings.save_provider("tavily", Draft(pasted=tavily.key))
    await api.calls.search("tides")
    assert tavily.requests[-1].bearer == tavily.key


@pytest.mark.parametrize(("wait_seconds", "cause"), [(9, Cause.RATE_LIMITED), (9000, Cause.SPENT)])
async def test_keyless_429_is_classified_by_retry_delay(api, tavily, wait_seconds, cause):
    api.settings.save_provider("tavily", Draft({"keyless": True}))
    error = {"code": "cap", "message": "Cap reached", "retry_after_seconds": wait_seconds}
    tavily.queued_responses.append(Response({"error": error}, 429))
    with pytest.raises(CallFailure, match="Cap reached") as raised:
        await api.calls.search("tides")
    assert raised.value.cause == cause
    assert raised.value.retry == timedelta(seconds=wait_seconds)


async def test_query_is_truncated_to_1500_characters(api, tavily):
    await api.calls.search("潮" * 1501)
    assert tavily.searches[0][0] == "潮" * 1500


async def test_validation_error_list_is_joined_in_message(api, tavily):
    tavily.queued_responses.append(
        Response({"detail": [{"msg": "Not a number"}, {"msg": "Too big"}]}, 422)
    )
    with pytest.raises(CallFailure, match="Not a number; Too big"):
        await api.calls.search("tides")


async def test_fetch_keeps_lines_and_drops_control_characters(api, tavily):
    tavily.page_text = "# 潮汐\r\n\n\tHigh\x1b water"
    page = await api.calls.fetch(PAGE_URL)
    assert page.url == PAGE_URL
    assert page.content == "# 潮汐\n\n\tHigh water"


async def test_page_error_in_http_200_is_page_unreadable(api, tavily):
    tavily.unreadable_urls.add(PAGE_URL)
    with pytest.raises(CallFailure, match="Failed to fetch url") as raised:
        await api.calls.fetch(PAGE_URL)
    assert raised.value.cause == Cause.PAGE_UNREADABLE


ACCOUNT_PLAN = {"current_plan": "Researcher", "plan_usage": 340, "plan_limit": 1000}


@pytest.mark.parametrize(
    ("usage_body", "expected"),
    [
        (
            {"account": ACCOUNT_PLAN, "key": {"usage": 9, "limit": None}},
            [("Researcher", 660, 1000)],
        ),
        (
            {"account": ACCOUNT_PLAN, "key": {"usage": 90, "limit": 100}},
            [("Key limit", 10, 100)],
        ),
        ({"account": ACCOUNT_PLAN | {"plan_usage": 1004}}, [("Researcher", 0, 1000)]),
        ({"account": {"plan_limit": 1000, "surprise": []}}, [("Plan", None, 1000)]),
        ({"account": None}, [("Plan", None, None)]),
        (
            {"account": ACCOUNT_PLAN | {"paygo_usage": 5, "paygo_limit": 50}},
            [("Researcher", 660, 1000), ("Pay as you go", 45, 50)],
        ),
    ],
)
async def test_usage_response_is_parsed_into_quotas(api, tavily, clock, usage_body, expected):
    clock.fixed = datetime(2026, 12, 31, 23, tzinfo=UTC)
    tavily.queue_applies_to_usage = True
    tavily.queued_responses.append(Response(usage_body))
    assert await api.calls.refresh_quotas(in_background=False) == []
    quotas = api.get_overview().providers["tavily"].usage.quotas
    assert [(quota.label, quota.remaining, quota.limit) for quota in quotas] == expected
    assert quotas[0].resets_at == datetime(2027, 1, 1, tzinfo=UTC)
    assert tavily.searches == []


@pytest.mark.parametrize("name", ["search-basic.json", "search-two-results.json"])
async def test_recorded_responses_are_parsed(api, tavily, recorded_directory, name):
    api.settings.configure({"results.snippet_length": 0})
    content = (recorded_directory / "tavily" / name).read_bytes()
    tavily.queued_responses.append(Response(content))
    sources = (await api.calls.search("tides")).sources
    rows = json.loads(content)["results"]
    assert [source.url for source in sources] == [row["url"] for row in rows]
    assert [source.snippet.split() for source in sources] == [
        row["content"].split() for row in rows
    ]
