"""Tests for GLM's direct tools.

The fake reproduces the nonstandard behavior of Z.AI's MCP servers; one test uses a server built on
the official SDK.
"""

import asyncio
import json
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from mcp.server import MCPServer

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import Response
from tests.support.fakes.services.glm import make_glm_error
from tests.support.fakes.services.messages import make_text_block
from tests.support.waiting import wait_for

PAGE_URL = "https://tides.example/"


@pytest.fixture(autouse=True)
def direct_route(api, glm):
    api.settings.configure({"providers.glm.search_route": "direct"})


def make_tool_response(result):
    return Response({"jsonrpc": "2.0", "id": 0, "result": result})


@pytest.mark.parametrize("name", ["web_search_prime", "webSearchPrime"])
@pytest.mark.parametrize(
    ("parameters", "count"), [(["search_query"], None), (["search_query", "count"], 8)]
)
async def test_tool_name_and_parameters_are_discovered_from_server(
    api, glm, name, parameters, count
):
    glm.search_tool, glm.search_parameters = name, parameters
    assert (await api.calls.search("tides")).sources[0].title == "About tides"
    assert glm.searches == [("tides", count)]
    assert [client["name"] for client in glm.sessions.values()] == ["searchdeck"]


async def test_calls_share_session_and_reopen_it_once_when_lost(api, glm):
    await asyncio.gather(*(api.calls.search(query) for query in "abcd"))
    assert len(glm.sessions) == 1
    glm.sessions.clear()
    await api.calls.search("again")
    assert len(glm.sessions) == 1
    assert len(glm.charged) == 5
    glm.queued_responses.extend([Response({}, 404)] * 3)
    with pytest.raises(CallFailure):
        await api.calls.search("lost for good")
    assert len(glm.queued_responses) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("MCP error -401: Api key not found", Cause.BAD_KEY),
        ('MCP error -429: {"error":{"code":"1310"}}', Cause.SPENT),
        ("MCP error -400: Please Enter the Correct URL Format！", Cause.PAGE_UNREADABLE),
    ],
)
async def test_tool_error_in_http_200_determines_cause(api, glm, text, cause):
    glm.queued_responses.append(
        make_tool_response({"isError": True, "content": [{"type": "text", "text": text}]})
    )
    with pytest.raises(CallFailure, match="MCP error") as raised:
        await api.calls.fetch(PAGE_URL)
    assert raised.value.cause == cause


@pytest.mark.parametrize(
    ("billing", "response"),
    [
        ("balance", make_glm_error("1234", "Network error", 500)),
        (
            "plan",
            make_tool_response(
                {"isError": True, "content": [make_text_block("MCP error -500: Failed")]}
            ),
        ),
        ("plan", make_tool_response({"content": [make_text_block('{"error": {"code": "1234"}}')]})),
        ("plan", make_tool_response({"content": [make_text_block('{"error": "fetch failed"}')]})),
    ],
)
async def test_unreadable_page_starts_no_search_cooldown(api, glm, baidu, billing, response):
    api.settings.configure({"providers.glm.billing": billing, "use.search": "glm, baidu"})
    glm.queued_responses.append(response)
    assert (await expect_call_failure(api.calls.fetch(PAGE_URL))).cause == Cause.PAGE_UNREADABLE
    assert (await api.calls.search("tides")).provider == "glm"


@pytest.mark.parametrize(
    ("billing", "response"),
    [
        ("balance", Response({"id": "1"})),
        ("plan", make_tool_response({})),
        ("plan", make_tool_response({"content": []})),
    ],
)
async def test_response_without_result_list_is_bad_response(api, glm, billing, response):
    api.settings.configure({"providers.glm.billing": billing})
    glm.queued_responses.append(response)
    assert (await expect_call_failure(api.calls.search("tides"))).cause == Cause.BAD_RESPONSE


@pytest.mark.parametrize("billing", ["plan", "balance"])
@pytest.mark.parametrize("route", ["model", "direct"])
@pytest.mark.parametrize(("status", "cause"), [(401, Cause.BAD_KEY), (402, Cause.SPENT)])
async def test_html_error_response_is_classified_by_status(api, glm, billing, route, status, cause):
    api.settings.save_provider("glm", Draft({"billing": billing, "search_route": route}))
    glm.queued_responses.append(Response(b"<html>No</html>", status))
    assert (await expect_call_failure(api.calls.search("tides"))).cause == cause


async def test_empty_results_fail_connection_test(api, glm):
    glm.pages = []
    with pytest.raises(CallFailure, match="no results"):
        await api.calls.test_provider("glm", Draft())


async def test_recorded_empty_response_returns_no_sources(api, glm, recorded_directory):
    glm.queued_responses.append(
        make_tool_response(
            json.loads((recorded_directory / "zai/mcp_search_empty_result.json").read_bytes())
        )
    )
    assert (await api.calls.search("tides")).sources == ()


@pytest.mark.parametrize("region", ["global", "china"])
@pytest.mark.parametrize("billing", ["plan", "balance"])
async def test_search_and_fetch_use_configured_billing(api, glm, region, billing):
    api.settings.save_provider("glm", Draft({"region": region, "billing": billing}))
    assert (await api.calls.search("潮汐 " * 40)).sources
    assert (await api.calls.fetch(PAGE_URL)).content == "# Tides\n\nHigh water at six."
    assert glm.charged == [billing] * 2


async def test_blank_page_fails(api, glm):
    api.settings.save_provider("glm", Draft({"billing": "balance"}))
    glm.queued_responses.append(Response({"reader_result": {"title": "Tides", "content": " "}}))
    with pytest.raises(CallFailure, match="empty"):
        await api.calls.fetch(PAGE_URL)


@contextmanager
def run_sdk_server(**options):
    server = MCPServer("search")

    @server.tool(name="webSearchPrime")
    def search(search_query: str) -> str:
        return json.dumps([{"link": PAGE_URL, "title": f"About {search_query}"}])

    app = server.streamable_http_app(
        streamable_http_path="/api/mcp/web_search_prime/mcp", **options
    )
    http_server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=http_server.run, args=([listener],))
        thread.start()
        try:
            wait_for(lambda: http_server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            http_server.should_exit = True
            thread.join()


@pytest.mark.parametrize("options", [{}, {"json_response": True}, {"stateless_http": True}])
async def test_search_works_against_official_sdk_server(api, options):
    with run_sdk_server(**options) as base_url:
        api.settings.configure({"providers.glm.base_url": base_url})
        for query in ("tides", "潮汐"):
            assert (await api.calls.search(query)).sources[0].title == f"About {query}"
