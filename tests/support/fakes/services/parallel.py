"""A fake Parallel."""

import json

from searchdeck.errors import Cause
from tests.support.fakes.server import Response
from tests.support.fakes.services.filter_limits import DATE, has_valid_fields
from tests.support.fakes.services.rest import DEFAULT_STATUSES, PAGE_TEXT, FakeRestService
from tests.support.fakes.services.site_limits import is_valid_site_filter


class FakeParallel(FakeRestService):
    """Serves Parallel's REST API, which requires a key, and its MCP server, which does not."""

    key = "Zx9Cv6Bn3Ml0Kj7Hg4Fd1Sa8"
    key_header = "x-api-key"
    row_fields = ("url", "title", "excerpts", "publish_date")
    statuses = DEFAULT_STATUSES | {Cause.REFUSED: 422}

    def make_error_body(self, _cause, message):
        return {"type": "error", "error": {"ref_id": "1", "message": message}}

    def get_routes(self):
        return {
            ("POST", "/v1/search"): self.search,
            ("POST", "/v1/extract"): self.extract,
            ("POST", "/mcp"): self.call_tool,
        }

    def _check_key(self, request):
        if request.path != "/mcp":
            return super()._check_key(request)
        if "text/event-stream" not in request.headers["Accept"]:
            return Response({"error": {"code": -32600, "message": "Not Acceptable"}}, 406)
        return None

    def search(self, objective, search_queries, mode, advanced_settings):
        assert mode in {"turbo", "fast", "basic", "advanced"}
        assert advanced_settings.keys() <= {"max_results", "source_policy", "location"}
        assert advanced_settings.get("location") in {None, "us", "gb", "de", "cn", "br", "tw", "jp"}
        assert advanced_settings["max_results"] <= 20
        policy = advanced_settings.get("source_policy", {})
        dates = {name: value for name, value in policy.items() if not name.endswith("_domains")}
        assert has_valid_fields(dates, after_date=DATE)
        include, exclude = policy.get("include_domains"), policy.get("exclude_domains")
        assert is_valid_site_filter(include, exclude, 200, 200, allow_both=False)
        return Response(self._build_search_body(search_queries, advanced_settings["max_results"]))

    def extract(self, urls, advanced_settings):
        return Response(self._build_extract_body(urls, **advanced_settings))

    def call_tool(self, jsonrpc, id, method, params):
        assert jsonrpc == "2.0"
        assert method == "tools/call"
        tool = {"web_search": self._handle_web_search, "web_fetch": self._build_extract_body}[
            params["name"]
        ]
        document = tool(**params["arguments"])
        content = [{"type": "text", "text": json.dumps(document)}]
        result = {"content": content, "isError": False, "structuredContent": document}
        return Response({"jsonrpc": "2.0", "id": id, "result": result})

    def _handle_web_search(self, objective, search_queries, session_id=None):
        return self._build_search_body(search_queries, None)

    def _build_search_body(self, queries, count):
        assert all(len(query) <= 200 for query in queries)
        rows = self.build_result_rows(queries[0], count)
        return {"results": [row | {"excerpts": [row["excerpts"]]} for row in rows]}

    def _build_extract_body(self, urls, full_content=False, session_id=None):
        if "broken" in urls[0]:
            return {"results": [], "errors": [{"url": urls[0], "error_type": "fetch_error"}]}
        content = PAGE_TEXT if full_content else None
        page = {"url": urls[0], "excerpts": [PAGE_TEXT[:10]], "full_content": content}
        return {"results": [page], "errors": []}
