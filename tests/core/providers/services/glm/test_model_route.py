"""Tests for GLM's model search route, its errors and its billing."""

import json
from datetime import datetime

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import Cause
from searchdeck.providers.base import BEIJING
from searchdeck.providers.services.glm.options import HOSTS
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import HANG, Response, Stream
from tests.support.fakes.services.glm import FakeGlm, make_glm_error
from tests.support.fakes.services.messages import (
    make_message_response,
    make_result_block,
    make_streamed_response,
    make_text_block,
)
from tests.support.waiting import wait_until

ROW_A = {"title": "Sailor's ][ tides", "link": "https://a.example/", "content": "At six."}
ROW_B = {"title": "B", "link": "https://b.example/", "content": "潮"}
RATE_LIMIT_ERROR = 'MCP error -429: {"error":{"code":"1302","message":"Rate limit reached"}}'
ANTHROPIC_ROW = {
    "type": "web_search_result",
    "url": ROW_A["link"],
    "title": ROW_A["title"],
    "encrypted_content": "At six.",
}

for_json_and_stream = pytest.mark.parametrize(
    "make_response", [make_message_response, make_streamed_response]
)


@for_json_and_stream
@pytest.mark.parametrize(
    ("block", "rows"),
    [
        (make_result_block(repr([{"text": [ROW_A], "type": "text"}])), [ROW_A]),
        (make_result_block(json.dumps([{"text": [ROW_A]}])), [ROW_A]),
        (make_result_block(json.dumps([[ROW_A]])), [ROW_A]),
        (
            make_result_block(repr([{"text": [ROW_A]}]) + json.dumps([[ROW_B, ROW_A]])),
            [ROW_A, ROW_B],
        ),
        (make_result_block([ROW_A, ROW_B]), [ROW_A, ROW_B]),
        (make_result_block([make_text_block(repr([{"text": [ROW_A]}]))]), [ROW_A]),
        ({"type": "web_search_tool_result", "content": [ANTHROPIC_ROW]}, [ROW_A]),
        (make_result_block("[{'text': [], 'type': 'text'}]"), []),
    ],
)
async def test_every_result_block_format_is_parsed(api, glm, make_response, block, rows):
    glm.queued_responses.append(
        make_response({"type": "thinking"}, block, make_text_block("Prose"))
    )
    result = await api.calls.search("tides")
    assert [(source.url, source.title, source.snippet) for source in result.sources] == [
        (row["link"], row["title"], row["content"]) for row in rows
    ]


@for_json_and_stream
@pytest.mark.parametrize(
    ("content", "cause", "expected_text"),
    [
        (repr([{"text": RATE_LIMIT_ERROR}]), Cause.RATE_LIMITED, "Rate limit reached"),
        ({"error": {"code": "1308", "message": "用完了"}}, Cause.SPENT, "用完了"),
        (
            {"type": "web_search_tool_result_error", "error_code": "max_uses"},
            Cause.BAD_RESPONSE,
            "max_uses",
        ),
        ("[{'text': [{'link': 'https://cut", Cause.BAD_RESPONSE, "could not be parsed"),
    ],
)
async def test_error_block_fails_search_only_when_there_are_no_rows(
    api, glm, make_response, content, cause, expected_text
):
    glm.queued_responses.extend(
        [
            make_response(make_result_block(content)),
            make_response(make_result_block(content), make_result_block([ROW_A])),
        ]
    )
    failure = await expect_call_failure(api.calls.search("tides"))
    assert failure.cause == cause
    assert expected_text in failure.problem
    assert len((await api.calls.search("tides")).sources) == 1


@for_json_and_stream
async def test_response_without_search_fails_as_not_searched(api, glm, make_response):
    glm.queued_responses.append(
        make_response(make_text_block(f"result_summary: {json.dumps([ROW_A])}"))
    )
    assert (await expect_call_failure(api.calls.search("tides"))).cause == Cause.NOT_SEARCHED


@for_json_and_stream
async def test_row_without_text_gets_snippet_from_citations(api, glm, make_response):
    rows = [
        ANTHROPIC_ROW | {"url": row["link"], "encrypted_content": "Qx7" * 40}
        for row in (ROW_A, ROW_B)
    ]
    citations = [
        {"url": ROW_A["link"], "cited_text": text} for text in ("At six.", "At six.", "Or ten.")
    ]
    glm.queued_responses.append(
        make_response(make_result_block(rows), make_text_block("Six") | {"citations": citations})
    )
    result = await api.calls.search("tides", max_results=2)
    assert [source.snippet for source in result.sources] == ["At six. … Or ten.", None]


@pytest.mark.parametrize(
    "response",
    [
        Response({"status": "ok"}),
        make_message_response(make_result_block(None)),
        make_streamed_response(make_result_block("{}")),
        make_message_response(make_result_block([make_text_block("")])),
    ],
)
async def test_response_without_result_list_is_bad_response(api, glm, response):
    glm.queued_responses.append(response)
    assert (await expect_call_failure(api.calls.search("tides"))).cause == Cause.BAD_RESPONSE


@pytest.mark.parametrize("code", ["1300", "1301"])
async def test_content_filter_error_fails_over_without_cooldown(api, glm, baidu, code):
    api.settings.configure({"use.search": "glm, baidu"})
    glm.queued_responses.append(make_glm_error(code, "Sensitive content", 400))
    assert (await api.calls.search("one")).provider == "baidu"
    assert (await api.calls.search("two")).provider == "glm"


async def test_stream_is_closed_after_enough_distinct_sources(api, glm):
    glm.queued_responses.append(
        make_streamed_response(
            make_result_block([ROW_A, ROW_A]), 0.05, make_result_block([ROW_B]), HANG
        )
    )
    assert len((await api.calls.search("tides", max_results=2)).sources) == 2
    await wait_until(glm.calls[0].client_disconnected.is_set)


@pytest.mark.parametrize(
    ("last_event", "cause"),
    [
        ({"type": "ping"}, Cause.BAD_RESPONSE),
        ({"type": "error", "error": {"code": "1305", "message": "Overloaded"}}, Cause.OUTAGE),
    ],
)
async def test_interrupted_stream_fails(api, glm, last_event, cause):
    glm.queued_responses.append(Stream([{"type": "message_start"}, last_event]))
    assert (await expect_call_failure(api.calls.search("tides"))).cause == cause


@pytest.mark.parametrize(
    ("code", "status", "cause"),
    [
        ("1113", 429, Cause.SPENT),
        ("1309", 429, Cause.ACCOUNT),
        ("1313", 429, Cause.ACCOUNT),
        (1316, 429, Cause.SPENT),
        ("1305", 429, Cause.OUTAGE),
        ("1214", 400, Cause.REFUSED),
        ("9999", 401, Cause.BAD_KEY),
    ],
)
async def test_business_code_takes_precedence_over_http_status(api, glm, code, status, cause):
    glm.queued_responses.append(make_glm_error(code, "No", status))
    assert (await expect_call_failure(api.calls.search("tides"))).cause == cause


async def test_request_includes_options_and_omits_thinking(api, glm):
    api.settings.save_provider(
        "glm", Draft({"model": "glm-5.3-flash", "max_tokens": 1024, "max_uses": 1})
    )
    await api.calls.search("tides")
    body = glm.calls[0].body
    assert body["model"] == "glm-5.3-flash"
    assert body["max_tokens"] == 1024
    assert body["tools"][0]["max_uses"] == 1
    assert not {"thinking", "system"} & set(body)


async def test_unknown_model_error_suggests_supported_models(api, glm):
    failure = await expect_call_failure(
        api.calls.test_provider("glm", Draft({"model": "glm-5-flash"}))
    )
    assert "glm-5.3, or glm-5.3-flash" in failure.next_step


@pytest.mark.parametrize(
    "path",
    [
        "",
        "/api/anthropic",
        "/api/anthropic/v1/",
        "/api/anthropic/v1/messages",
        "/api/coding/paas/v4",
        "/api/paas/v4/",
        "/api/paas/v4/chat/completions",
        "/api/mcp/web_search_prime/mcp",
    ],
)
async def test_base_url_env_var_accepts_common_paths(api, glm, dsh_home, path):
    api.settings.configure({"providers.glm.base_url": ""})
    (dsh_home / ".env").write_text(f"GLM_SEARCH_BASE_URL={glm.url}{path}")
    assert (await api.calls.search("tides")).sources


async def test_wrong_path_with_http_200_suggests_checking_base_url(api, glm):
    failure = await expect_call_failure(
        api.calls.test_provider("glm", Draft({"base_url": f"{glm.url}/api/v9"}))
    )
    assert "base URL" in failure.next_step


async def test_rejected_key_suggests_other_region_without_trying_it(api, glm, monkeypatch):
    with FakeGlm() as china_service:
        monkeypatch.setitem(HOSTS, "global", glm.url)
        monkeypatch.setitem(HOSTS, "china", china_service.url)
        glm.keys.clear()
        failure = await expect_call_failure(api.calls.test_provider("glm", Draft({"base_url": ""})))
        assert failure.cause == Cause.BAD_KEY
        assert "Invalid key" in failure.detail
        assert china_service.requests == []
        assert await api.calls.test_provider(
            "glm", Draft({"base_url": "", **failure.suggestion.options})
        )


@pytest.mark.parametrize("route", ["model", "direct"])
async def test_key_without_plan_is_billed_to_balance_only_when_configured(api, glm, route):
    api.settings.configure({"providers.glm.search_route": route})
    glm.has_plan = False
    for call in (api.calls.search("tides"), api.calls.test_provider("glm", Draft())):
        failure = await expect_call_failure(call)
        assert "reports no Coding Plan" in failure.problem
    assert glm.charged == []
    await api.calls.test_provider("glm", Draft({"billing": "balance", "search_route": "model"}))
    assert glm.charged == ["balance"]


async def test_plan_key_with_balance_billing_suggests_plan_billing(api, glm):
    glm.has_balance = False
    failure = await expect_call_failure(
        api.calls.test_provider("glm", Draft({"billing": "balance", "search_route": "direct"}))
    )
    assert failure.suggestion.options == {"billing": "plan"}
    assert glm.charged == []


async def test_plan_is_checked_once_and_empty_balance_is_exhausted(api, glm):
    await api.calls.search("one")
    await api.calls.search("two")
    assert len(glm.requests) == 3
    glm.has_plan = glm.has_balance = False
    draft = Draft({"billing": "balance", "search_route": "direct"})
    assert (await expect_call_failure(api.calls.test_provider("glm", draft))).cause == Cause.SPENT


async def test_recorded_responses_are_parsed(api, glm, recorded_directory):
    def search_with_recorded_response(name, status=200):
        glm.queued_responses.append(Response((recorded_directory / name).read_bytes(), status))
        return api.calls.search(name)

    (source,) = (await search_with_recorded_response("zai/anthropic_search_repr.json")).sources
    assert source.title == "2025年5月23日财经早资讯"
    assert source.published_at == "2025-05-23"
    for name in ("search-citations.json", "search-stream.sse"):
        sources = (await search_with_recorded_response(f"anthropic-style/{name}")).sources
        assert len(sources) == 8
        assert {bool(source.snippet) for source in sources} == {True, False}

    quota_failure = await expect_call_failure(
        search_with_recorded_response("zai/anthropic_error_1308.json", 429)
    )
    assert quota_failure.cause == Cause.SPENT
    assert quota_failure.retry == datetime(2026, 9, 21, 19, 46, 31, tzinfo=BEIJING)
    assert (
        await expect_call_failure(
            search_with_recorded_response("zai/anthropic_error_1302.json", 429)
        )
    ).cause == Cause.RATE_LIMITED
    assert (
        await expect_call_failure(search_with_recorded_response("zai/quota_bad_key_http200.json"))
    ).cause == Cause.BAD_KEY
    assert (
        await expect_call_failure(search_with_recorded_response("zai/wrong_path_http200.json"))
    ).cause == Cause.WRONG_SETTING
    glm.queued_responses.append(
        make_message_response(
            make_result_block(
                (recorded_directory / "zai/anthropic_result_summary_1302.json").read_text()
            )
        )
    )
    assert (await expect_call_failure(api.calls.search("tides"))).cause == Cause.RATE_LIMITED
