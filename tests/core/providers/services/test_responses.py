"""Tests for the Responses API provider."""

from datetime import UTC, datetime, timedelta

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import Cause
from searchdeck.providers.dsh_environment import ModelChoice, ModelProvider
from searchdeck.providers.services.responses.options import build_responses_url
from searchdeck.results import Kind, Source
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import Response, Stream
from tests.support.fakes.services.responses import (
    MODELS,
    make_completed_body,
    make_message_item,
    make_search_call_item,
    store_catalog,
)
from tests.support.sandbox import save_key

URL_A, URL_B = "https://a.example/", "https://b.example/"


@pytest.fixture
def relay(api, services):
    save_key(api, "responses", use_for=[Kind.SEARCH])
    return services["responses"]


@pytest.mark.parametrize(
    ("base_url", "url"),
    [
        ("https://m.example/v1/", "https://m.example/v1/responses"),
        ("https://m.example", "https://m.example/responses"),
        ("https://m.example/v1/responses#x", "https://m.example/v1/responses"),
        ("https://m.example/v1/chat/completions?v=1", "https://m.example/v1/responses?v=1"),
    ],
)
def test_responses_url_accepts_common_base_url_forms(base_url, url):
    assert build_responses_url(base_url) == url


@pytest.mark.parametrize(
    "response",
    [
        make_completed_body(
            make_message_item(
                "", {"type": "url_citation", "url": f"{URL_A}?utm_source=openai", "title": "1"}
            )
        ),
        make_completed_body(
            make_search_call_item(results=[{"type": "image_result", "url": URL_B}, {"url": URL_A}])
        ),
        make_completed_body(
            make_search_call_item(
                action={"sources": [{"type": "api", "name": "weather"}, {"url": URL_A}]}
            )
        ),
        make_completed_body(
            make_search_call_item(action={"type": "open_page", "url": f"{URL_A}#ws_call_id=1"})
        ),
        make_completed_body(
            make_search_call_item(
                action={"results": [{"url": URL_A}]}, type="openrouter:web_search"
            )
        ),
        make_completed_body(make_search_call_item(sources=[{"url": URL_A}], status="searching")),
        make_completed_body(make_message_item(""), citations=[URL_A]),
        make_completed_body(make_search_call_item(sources=[URL_A]), status="incomplete"),
    ],
)
@pytest.mark.parametrize("as_stream", [False, True])
async def test_sources_are_parsed_from_every_supported_field(api, relay, response, as_stream):
    items = [{"type": "response.output_item.done", "item": item} for item in response["output"]]
    final_event = {
        "type": f"response.{response['status']}",
        "response": response | {"output": None},
    }
    relay.queued_responses.append(
        Stream([*items, final_event]) if as_stream else Response(response)
    )
    assert (await api.calls.search("tides")).sources == (Source(URL_A),)


async def test_cited_sources_come_first_and_final_message_is_content(api, relay):
    rows = [{"url": URL_B}, {"url": URL_A, "snippet": "At six."}]
    cited_message = make_message_item(
        "Six.", {"url": URL_A, "title": "Tides"}, phase="final_answer"
    )
    relay.queued_responses.append(
        Response(
            make_completed_body(
                make_message_item("Hm.", phase="commentary"),
                make_search_call_item(results=rows),
                cited_message,
            )
        )
    )
    result = await api.calls.search("tides")
    assert result.content == "Six."
    assert result.sources == (Source(URL_A, "Tides", "At six."), Source(URL_B))


@pytest.mark.parametrize(
    ("response", "cause", "expected_text"),
    [
        (
            Response(make_completed_body(make_message_item("From memory."))),
            Cause.NOT_SEARCHED,
            "without searching the web",
        ),
        (
            Response(make_completed_body(make_search_call_item(status="failed"))),
            Cause.NOT_SEARCHED,
            "without searching the web",
        ),
        (
            Response(
                make_completed_body(
                    status="incomplete", incomplete_details={"reason": "content_filter"}
                )
            ),
            Cause.BAD_RESPONSE,
            "content_filter",
        ),
        (Stream([{"type": "response.created"}]), Cause.BAD_RESPONSE, "ended early"),
        (
            Response({"error": {"message": "No tool"}}, 400),
            Cause.WRONG_SETTING,
            "other search tool",
        ),
        (Response({"error": {"message": "Who?"}}, 401), Cause.BAD_KEY, "key in DSH"),
        (Response({"error": {"message": "Not here"}}, 403), Cause.ACCOUNT, "your region"),
        (Response(b"<h1>", 404), Cause.BAD_RESPONSE, "serves the Responses API"),
    ],
)
async def test_failure_message_includes_troubleshooting_hint(
    api, relay, response, cause, expected_text
):
    relay.queued_responses.append(response)
    failure = await expect_call_failure(api.calls.search("tides"))
    assert failure.cause == cause
    assert expected_text in str(failure)
    assert len(relay.calls) == 1


async def test_gateway_requirements_are_negotiated_once_and_tokens_are_counted(api, relay):
    relay.is_codex_gateway = True
    await api.calls.search("one")
    await api.calls.search("two")
    assert len(relay.calls) == 5
    assert len(relay.searches) == 2
    assert api.usage.get_totals("responses").tokens_this_month == 16_380


@pytest.mark.parametrize(
    ("effort", "expected_effort"), [("", None), ("high", "high"), ("minimal", "low")]
)
async def test_custom_model_and_reasoning_effort_are_sent(api, relay, effort, expected_effort):
    choice = {
        "mode": "custom",
        "model_provider": "relay",
        "model": "thinker",
        "reasoning_effort": effort,
    }
    (result,) = await api.calls.test_provider("responses", Draft(choice))
    assert result.content == "thinker says six."
    assert relay.calls[0].body.get("reasoning") == (expected_effort and {"effort": expected_effort})


@pytest.mark.parametrize(("provider", "model"), [("gone", "plain"), ("relay", "gone")])
async def test_removed_provider_or_model_requires_new_selection(api, relay, provider, model):
    api.settings.save_provider(
        "responses", Draft({"mode": "custom", "model_provider": provider, "model": model})
    )
    assert "Select a model" in (await expect_call_failure(api.calls.search("tides"))).next_step
    assert (
        api.get_overview().providers["responses"].captions[Kind.SEARCH]
        == "gone no longer exists in DSH"
    )
    assert relay.requests == []


async def test_conversation_provider_without_responses_api_fails(api, relay):
    model_provider = ModelProvider("relay", "Relay", relay.url, MODELS)
    store_catalog(
        api, model_provider, conversation=ModelChoice("deepseek-official", "deepseek-flash")
    )
    assert (
        "deepseek-official has no Responses API"
        in (await expect_call_failure(api.calls.search("a"))).problem
    )


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"named_key": "UNSET_KEY", "usual_keys": ("RELAY_KEY",)}, "UNSET_KEY is not set"),
        ({"usual_keys": ("UNSET_KEY",), "may_go_without_key": False}, "UNSET_KEY is not set"),
        ({"has_oauth": True, "may_go_without_key": False}, "only an OAuth sign-in"),
        ({"headers": (("x-key", "hunter2"),)}, "Run a search in DeepSeek Harness"),
    ],
)
async def test_unavailable_credential_sends_no_request(api, relay, fields, expected):
    store_catalog(api, ModelProvider("relay", "Relay", f"{relay.url}/v1", MODELS, **fields))
    assert expected in str(await expect_call_failure(api.calls.test_provider("responses", Draft())))
    assert relay.requests == []


@pytest.mark.parametrize(
    ("default_variables", "has_key"),
    [(("UNSET_KEY", "RELAY_KEY"), True), (("UNSET_KEY",), False), ((), False)],
)
async def test_search_uses_default_key_variable_or_no_key(api, relay, default_variables, has_key):
    relay.keys = {relay.key if has_key else None}
    store_catalog(
        api,
        ModelProvider("relay", "Relay", f"{relay.url}/v1", MODELS, usual_keys=default_variables),
    )
    assert (await api.calls.search("tides")).sources


@pytest.mark.parametrize(
    ("name", "status", "expected"),
    [
        ("openai-responses/sources-openpage-citations.json", 200, "https://www.theverge.com"),
        ("openai-responses/stream-api-source.sse", 200, None),
        ("openai-responses/stream-failed-quota.sse", 200, Cause.SPENT),
        ("openai-responses/error-429-insufficient-quota.json", 429, Cause.SPENT),
        ("openai-responses/error-401.json", 401, Cause.BAD_KEY),
        ("responses-variants/azure-preview-status-searching.json", 200, "https://"),
        ("responses-variants/xai-2025-no-action.json", 200, "https://"),
        ("responses-variants/deepseek-2026-08.json", 200, "https://www.ruby-lang.org"),
        ("responses-variants/xai-error-bad-key.json", 400, Cause.BAD_KEY),
        ("responses-variants/openrouter-error-401.json", 401, Cause.BAD_KEY),
    ],
)
async def test_recorded_responses_are_parsed(
    api, relay, recorded_directory, name, status, expected
):
    relay.queued_responses.append(Response((recorded_directory / name).read_bytes(), status))
    if isinstance(expected, Cause):
        assert (await expect_call_failure(api.calls.search("tides"))).cause == expected
        return
    result = await api.calls.search("tides")
    urls = [source.url for source in result.sources]
    assert result.content
    assert urls[0].startswith(expected) if expected else urls == []
    assert not any("utm_source=openai" in url or "ws_call_id" in url for url in urls)


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (Response({"error": {"code": "insufficient_user_quota"}}, 403), Cause.SPENT),
        (Response({"code": "INSUFFICIENT_BALANCE", "message": "Empty"}, 403), Cause.SPENT),
        (Response(b"<html>No</html>", 401), Cause.BAD_KEY),
        (Response(b"Pay first", 402), Cause.SPENT),
        (Response({"status": "completed"}), Cause.BAD_RESPONSE),
    ],
)
async def test_relay_errors_are_classified(api, relay, response, cause):
    relay.queued_responses.append(response)
    assert (await expect_call_failure(api.calls.search("tides"))).cause == cause


@pytest.mark.parametrize("reset", [{"resets_in_seconds": 86_400}, {"resets_at": 1_900_086_400}])
async def test_exhausted_quota_window_is_skipped_until_reset(api, relay, baidu, clock, reset):
    clock.fixed = datetime.fromtimestamp(1_900_000_000, UTC)
    api.settings.configure({"use.search": "responses, baidu"})
    relay.queued_responses.append(
        Response({"error": {"type": "usage_limit_reached", **reset}}, 429)
    )
    assert (await expect_call_failure(api.calls.search("one", "responses"))).cause == Cause.SPENT
    clock.fixed += timedelta(hours=23)
    assert (await api.calls.search("two")).provider == "baidu"
    clock.fixed += timedelta(hours=2)
    assert (await api.calls.search("three")).provider == "responses"
