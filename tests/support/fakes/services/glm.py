"""A fake of the API that Z.AI and Zhipu offer to API keys."""

import json
import time
from itertools import count

from searchdeck.errors import Cause
from tests.support.fakes.server import Response, Stream
from tests.support.fakes.services.base import FakeService
from tests.support.fakes.services.messages import (
    make_result_block,
    make_streamed_response,
    make_text_block,
    make_tool_rows,
)
from tests.support.fakes.services.site_limits import is_valid_site_filter

PAGE = {"title": "Tides", "url": "https://tides.example/", "content": "High water at six."}


def make_quota_window(kind, unit, number, **fields):
    resets = {"nextResetTime": int(time.time() + 3 * 3600) * 1000}
    return {"type": kind, "unit": unit, "number": number, **resets, **fields}


def make_glm_error(code, message, status):
    return Response({"error": {"code": code, "message": message}}, status)


class FakeGlm(FakeService):
    """Serves GLM's messages, MCP, REST, vision and quota endpoints."""

    key = "4f9a2c7e1b8d.Zk3Lm9Qw2Xv7"
    page_host = "glm.example"

    def __init__(self, tls=None):
        super().__init__(tls)
        self.has_plan = True
        self.has_balance = True
        self.renews_on = "2099-02-12"
        self.charged = []
        self.sessions = {}
        self.search_tool = "web_search_prime"
        self.search_parameters = ["search_query"]
        self.prose_seconds = 0
        self.limits = [
            make_quota_window("TOKENS_LIMIT", 3, 5, percentage=17),
            make_quota_window(
                "TIME_LIMIT", 5, 1, usage=1000, currentValue=64, remaining=936, percentage=6
            ),
        ]
        self._session_ids = count(1)

    def is_call(self, request):
        return request.method == "POST" and request.body.get("method", "tools/call") == "tools/call"

    def make_error_response(self, cause, message="No"):
        status, code = {
            Cause.BAD_KEY: (401, "1000"),
            Cause.SPENT: (429, "1308"),
            Cause.RATE_LIMITED: (429, "1302"),
            Cause.REFUSED: (400, "1301"),
            Cause.OUTAGE: (500, "1230"),
        }[cause]
        return make_glm_error(code, message, status)

    def handle_request(self, request):
        if request.method == "GET" and request.bearer not in self.keys:
            return Response({"code": 401, "msg": "token expired or incorrect", "success": False})
        route = {
            "/api/anthropic/v1/messages": self._handle_messages,
            "/api/mcp/web_search_prime/mcp": self._handle_mcp,
            "/api/mcp/web_reader/mcp": self._handle_mcp,
            "/api/paas/v4/web_search": self._handle_rest_search,
            "/api/paas/v4/reader": self._handle_rest_reader,
            "/api/paas/v4/chat/completions": self._handle_chat,
            "/api/coding/paas/v4/chat/completions": self._handle_chat,
            "/api/monitor/usage/quota/limit": self._handle_quota,
            "/api/biz/subscription/list": self._handle_subscriptions,
        }.get(request.path)
        if route is None:
            return Response({"code": 500, "msg": "404 NOT_FOUND", "success": False})
        if request.path.startswith("/api/paas") and not self.has_balance:
            return make_glm_error("1113", "Insufficient balance", 429)
        return self._check_key(request) or route(request)

    def _handle_messages(self, request):
        body = request.body
        if body["model"] not in {"glm-5.3", "glm-5.3-flash"}:
            return make_glm_error("1214", "[1214][modelCode: does not exist]", 400)
        is_valid = (
            request.headers["anthropic-version"] == "2023-06-01"
            and body.get("thinking") != {"type": "disabled"}
            and body["tools"][0]["type"] == "web_search_20250305"
            and body["max_tokens"] > 0
        )
        if not is_valid:
            return make_glm_error("1210", "Invalid parameter", 400)
        self.charged.append("plan" if self.has_plan else "balance")
        query = body["messages"][0]["content"][0]["text"].partition(": ")[2]
        tool_output = repr(
            [{"text": make_tool_rows(self._find_pages(query, None)), "type": "text"}]
        )
        narration = make_text_block(
            'web_search_prime_result_summary: [{"link": "https://cut.example'
        )
        blocks = (
            self.prose_seconds * 3 / 7,
            narration,
            make_result_block(tool_output),
            self.prose_seconds,
        )
        return make_streamed_response(*blocks, make_text_block("At six."))

    def _handle_mcp(self, request):
        if not {"application/json", "text/event-stream"} <= set(
            request.headers["Accept"].split(", ")
        ):
            return Response(b"", 406)
        method, session = request.body["method"], request.headers.get("Mcp-Session-Id")
        is_reader = "reader" in request.path
        name, parameters = (
            ("webReader", ["url"]) if is_reader else (self.search_tool, self.search_parameters)
        )

        def make_result(result, **headers):
            return Stream([{"jsonrpc": "2.0", "id": request.body["id"], "result": result}], headers)

        def make_tool_error(text):
            return make_result({"isError": True, "content": [make_text_block(text)]})

        if method == "initialize":
            self.sessions[session := str(next(self._session_ids))] = request.body["params"][
                "clientInfo"
            ]
            return make_result({"protocolVersion": "2024-11-05"}, **{"Mcp-Session-Id": session})
        if session is None:
            return make_tool_error("MCP error -401: Api key not found")
        if session not in self.sessions:
            return Response(b"", 404)
        if method == "notifications/initialized":
            return Response(b"", headers={"Content-Type": ""})
        if method == "tools/list":
            schema = {"properties": dict.fromkeys(parameters)}
            return make_result({"tools": [{"name": name, "inputSchema": schema}]})
        params = request.body["params"]
        arguments = params["arguments"]
        if (
            params["name"] != name
            or parameters[0] not in arguments
            or set(arguments) - set(parameters)
        ):
            return make_tool_error("MCP error -400: Invalid call")
        if "broken" in arguments.get("url", ""):
            return make_tool_error("MCP error -500: fetch failed")
        self.charged.append("plan")
        tool_output = (
            PAGE
            if is_reader
            else make_tool_rows(self._find_pages(arguments["search_query"], arguments.get("count")))
        )
        return make_result(
            {"isError": False, "content": [make_text_block(json.dumps(json.dumps(tool_output)))]}
        )

    def _handle_rest_search(self, request):
        body = request.body
        is_china = body["search_engine"] == "search_std"
        valid_in_china = body.get("search_intent") is False and len(body["search_query"]) <= 70
        if not (valid_in_china if is_china else body["search_engine"] == "search-prime"):
            return make_glm_error("1210", "Invalid parameter", 400)
        recencies = {None, "oneDay", "oneWeek", "oneMonth", "oneYear"}
        if "location" in body or body.get("search_recency_filter") not in recencies:
            return make_glm_error("1210", "Invalid parameter", 400)
        if "search_domain_filter" in body and not is_valid_site_filter(
            [body["search_domain_filter"]], None, 1, 0
        ):
            return make_glm_error("1210", "Invalid parameter", 400)
        self.charged.append("balance")
        return Response(
            {"search_result": make_tool_rows(self._find_pages(body["search_query"], None))}
        )

    def _handle_rest_reader(self, request):
        self.charged.append("balance")
        return Response({"reader_result": PAGE | {"url": request.body["url"]}})

    def _handle_chat(self, request):
        image, question = request.body["messages"][0]["content"]
        if request.body["model"] == "glm-5.3" or image["type"] != "image_url":
            return make_glm_error("1212", "The model does not support this method", 400)
        self.charged.append("plan" if "coding" in request.path else "balance")
        content = f"GLM saw {image['image_url']['url'][:22]} for: {question['text']}"
        return Response(
            {"choices": [{"message": {"content": content}}], "usage": {"total_tokens": 77}}
        )

    def _handle_quota(self, _request):
        if not self.has_plan:
            return Response({"code": 500, "msg": "当前用户不存在coding plan", "success": False})
        return Response(
            {"code": 200, "success": True, "data": {"level": "pro", "limits": self.limits}}
        )

    def _handle_subscriptions(self, _request):
        plan = {"productName": "GLM Coding Pro", "status": "VALID", "nextRenewTime": self.renews_on}
        return Response({"code": 200, "success": True, "data": [plan | {"customerId": "c-8841"}]})
