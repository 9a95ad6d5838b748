"""A fake of DeepSeek's Search and Fetch API."""

import re
import string

from searchdeck.errors import Cause
from tests.support.fakes.server import Response
from tests.support.fakes.services.rest import PAGE_TEXT, FakeRestService


class FakeDeepseek(FakeRestService):
    """Serves DeepSeek's search, fetch and balance endpoints."""

    key = "sk-d33p5e7Gh1Jk4Lz8Xc"
    row_fields = ("url", "title", "summary", "date")
    returns_times = False

    def __init__(self, tls=None):
        super().__init__(tls)
        self.balances = {"USD": "4.10"}
        self.page_text = PAGE_TEXT

    def make_error_body(self, _cause, message):
        return {"error": {"message": message, "param": None, "code": "invalid_request_error"}}

    def get_routes(self):
        return {
            ("POST", "/v1/tools/search"): self.search,
            ("POST", "/v1/tools/fetch"): self.fetch,
            ("GET", "/user/balance"): self.get_balance,
        }

    def search(self, query, count=10, **_ignored):
        assert type(count) is int
        assert 1 <= count <= 50
        if not 1 <= len(query) <= 128:
            return self.make_error_response(Cause.REFUSED, "'query' must be at most 128 characters")
        return Response(
            {"results": [row | {"content": ""} for row in self.build_result_rows(query, count)]}
        )

    def fetch(self, url):
        assert len(url) <= 8192
        if "broken" in url:
            return Response(self.make_error_body(None, "failed to fetch URL"), 404)
        escaped = re.sub(f"[{re.escape(string.punctuation)}]", r"\\\g<0>", self.page_text)
        return Response({"title": "Tides", "content": escaped})

    def get_balance(self):
        rows = [
            {"currency": code, "total_balance": amount} for code, amount in self.balances.items()
        ]
        return Response({"is_available": True, "balance_infos": rows})
