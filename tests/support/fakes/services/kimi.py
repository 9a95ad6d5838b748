"""A fake of Kimi's tools API."""

import threading
import time

from searchdeck.errors import Cause
from tests.support.fakes.server import Response
from tests.support.fakes.services.rest import DEFAULT_STATUSES, PAGE_TEXT, FakeRestService

# Less than the real second, to tolerate scheduling delays on a loaded machine.
_RATE_WINDOW_SECONDS = 0.6
_ERROR_TYPES = {
    Cause.SPENT: "exceeded_current_quota_error",
    Cause.RATE_LIMITED: "rate_limited",
    Cause.REFUSED: "invalid_request",
    Cause.OUTAGE: "upstream_failed",
}


class FakeKimi(FakeRestService):
    """Serves Kimi's search, fetch and balance endpoints."""

    key = "sk-K1m1Vb4Nm7Qa0Ws3Ed6"
    statuses = DEFAULT_STATUSES | {Cause.SPENT: 429, Cause.ACCOUNT: 403, Cause.OUTAGE: 502}
    causes_with_own_message = (Cause.BAD_KEY, Cause.ACCOUNT)
    searches_per_second = 50

    def __init__(self, tls=None):
        super().__init__(tls)
        self._search_times = []
        self._rate_lock = threading.Lock()

    def make_error_response(self, cause, message="No"):
        if cause not in _ERROR_TYPES:
            return Response(b"", self.statuses[cause])
        response = super().make_error_response(cause, message)
        if cause is Cause.RATE_LIMITED:
            response.headers["X-RateLimit-Limit"] = self.searches_per_second
        return response

    def make_error_body(self, cause, message):
        return {"error": {"type": _ERROR_TYPES[cause], "message": message}}

    def get_routes(self):
        balance = {"code": 0, "data": {"available_balance": 49.58894}, "status": True}
        return {
            ("POST", "/v1/tools/search"): self.search,
            ("POST", "/v1/tools/fetch"): self.fetch,
            ("GET", "/v1/users/me/balance"): lambda: Response(balance),
        }

    def search(self, text_query, limit=5):
        assert 1 <= limit <= 20
        with self._rate_lock:
            now = time.monotonic()
            recent_count = sum(now - sent < _RATE_WINDOW_SECONDS for sent in self._search_times)
            if recent_count >= self.searches_per_second:
                return self.make_error_response(Cause.RATE_LIMITED, "Too many searches")
            self._search_times.append(now)
        return Response({"search_results": self.build_result_rows(text_query, limit)})

    def fetch(self, url):
        if "broken" in url:
            return Response({"error": {"type": "markdown_not_found", "message": "No text"}}, 404)
        if "risky" in url:
            return Response({"error": {"type": "security_risk", "message": "Blocked"}}, 403)
        return Response({"url": url, "title": "Tides", "markdown": PAGE_TEXT})
