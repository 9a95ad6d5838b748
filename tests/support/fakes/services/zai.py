"""A fake ZCode gateway."""

import base64
import json
import re
import time

from searchdeck.errors import Cause
from tests.support.fakes.server import Response
from tests.support.fakes.services.base import FakeService
from tests.support.fakes.services.messages import (
    make_result_block,
    make_streamed_response,
    make_text_block,
    make_tool_rows,
)

CONSENT_URL = "https://chat.z.example/auth?client_id=a&redirect_uri=b&response_type=code&state=c"


def make_jwt(**claims):
    payload = base64.urlsafe_b64encode(json.dumps({"user_id": "u-1", **claims}).encode())
    return f"eyJhbGciOiJIUzI1NiJ9.{payload.decode().rstrip('=')}.c2lnbmF0dXJl"


def make_success_response(data):
    return Response({"code": 0, "msg": "", "data": data})


class FakeZai(FakeService):
    """Serves the gateway's browser sign-in, balance, model list and messages endpoints."""

    key = make_jwt(iat=1_790_000_000)
    page_host = "zai.example"
    cause_overrides = {Cause.BAD_KEY: Cause.SIGNED_OUT}

    def __init__(self, tls=None):
        super().__init__(tls)
        now = int(time.time())
        self.allows_other_clients = True
        self.consent = "pending"
        self.issued_token = make_jwt(iat=now - 42 * 60)
        self.keys.add(self.issued_token)
        self.flow = {"flow_id": "f/1", "authorize_url": CONSENT_URL, "poll_interval_sec": 0.05}
        self.models = [
            {"modelId": "GLM-5.3", "priority": 9, "capabilities": {"vision": False}},
            {"modelId": "GLM-4.6V", "priority": 1, "capabilities": {"vision": True}},
            {"modelId": "GLM-5.3-Flash", "priority": 5, "capabilities": {"vision": True}},
        ]
        period = {"period_start": now + 18_230 - 86_399, "period_end": now + 18_230}
        self.account = {
            "plans": [{"name": "ZCode Start Plan", "status": "active", "ends_at": now + 278_000}],
            "balances": [
                {"show_name": "GLM-5.3", "total_units": 3e6, "remaining_units": "450000", **period},
                {
                    "show_name": "GLM-5.3-Flash",
                    "total_units": 5e6,
                    "remaining_units": 5e6,
                    **period,
                },
            ],
        }
        self._poll_secret = None

    @property
    def polls(self):
        return [request for request in self.requests if "/poll/" in request.path]

    def is_call(self, request):
        return request.path.endswith("/messages")

    def make_error_response(self, cause, message="No"):
        status, code = {
            Cause.BAD_KEY: (200, 1006),
            Cause.SPENT: (200, 1005),
            Cause.RATE_LIMITED: (400, 3009),
            Cause.REFUSED: (400, 3001),
            Cause.OUTAGE: (500, 500),
        }[cause]
        return Response({"code": code, "msg": message}, status)

    def handle_request(self, request):
        path = request.path.partition("?")[0].removeprefix("/api/v1")
        if path == "/oauth/cli/init":
            assert request.body == {"provider": "zai"}
            assert re.fullmatch("[0-9a-f]{64}", request.bearer)
            self._poll_secret = self.flow.get("poll_token", request.bearer)
            return make_success_response(self.flow)
        if path == "/oauth/cli/poll/f%2F1" and request.bearer == self._poll_secret:
            credentials = {"token": self.issued_token, "user": {"email": "you@example.com"}}
            return make_success_response(
                {"status": self.consent, **(credentials if self.consent == "ready" else {})}
            )
        if error_response := self._check_key(request):
            return error_response
        if path == "/zcode-plan/billing/balance":
            return make_success_response(self.account)
        if path == "/client/configs" and self.models:
            return make_success_response({"builtinModels": self.models})
        if path == "/zcode-plan/anthropic/v1/messages":
            return self._handle_messages(request.body)
        return Response({"code": 404, "msg": "not found"}, 404)

    def _handle_messages(self, body):
        if not self.allows_other_clients:
            return Response({"code": 3012, "msg": "method not allowed"}, 405)
        if not body["model"].startswith("GLM-"):
            return Response({"code": 3006, "msg": "model not in the plan"})
        first_block = body["messages"][0]["content"][0]
        if first_block["type"] == "image":
            return make_streamed_response(
                make_text_block(f"{body['model']} saw a "),
                make_text_block(first_block["source"]["type"]),
            )
        (tool,), subject = body["tools"], first_block["text"].partition(": ")[2]
        assert body["tool_choice"] == {"type": "tool", "name": tool["name"]}
        if (tool["type"], tool["name"]) == ("web_fetch_20250910", "webReader"):
            page = {"title": "Tides", "url": subject, "content": "High water at six."}
            tool_output = {"error": "fetch failed"} if "broken" in subject else page
        else:
            tool_output = [
                make_tool_rows(
                    self._find_pages(subject, int(re.search(r"\d+", first_block["text"])[0]))
                )
            ]
        return make_streamed_response(make_result_block(json.dumps([{"text": tool_output}])))
