"""A fake Tavily."""

from searchdeck.errors import Cause
from tests.support.fakes.server import HANG, Response
from tests.support.fakes.services.base import HANGING_QUERY, FakeService
from tests.support.fakes.services.filter_limits import DATE, LANGUAGE, RECENCY, has_valid_fields
from tests.support.fakes.services.site_limits import is_valid_site_filter

_FILTER_PATTERNS = {
    "start_date": DATE,
    "end_date": DATE,
    "time_range": RECENCY,
    "country": "united states|united kingdom|germany|china|brazil|taiwan|japan|vietnam",
    "language": LANGUAGE,
}


class FakeTavily(FakeService):
    """Serves Tavily's search, extract and usage endpoints."""

    key = "tvly-dev-Q7m2Xr9LkP4sVb8N"
    queue_applies_to_usage = False
    page_host = "tavily.example"
    _FIELDS = {
        "/search": {
            "query": str,
            "search_depth": str,
            "max_results": int,
            "include_answer": bool,
            "include_usage": bool,
            "include_published_date": bool,
            "include_domains": list,
            "exclude_domains": list,
            **dict.fromkeys(_FILTER_PATTERNS, str),
        },
        "/extract": {"urls": list, "extract_depth": str, "format": str, "include_usage": bool},
    }

    def __init__(self, tls=None):
        super().__init__(tls)
        self.credits_used = 340
        self.used_in_other_accounts = {}
        self.plan = "Researcher"
        self.paid_use = {"paygo_usage": 0, "paygo_limit": None}
        self.extracts = []
        self.unreadable_urls = {"https://broken.example/"}
        self.page_text = "# Tides\n\nHigh water at six."

    @property
    def usage_requests(self):
        return [request for request in self.requests if request.path == "/usage"]

    def is_call(self, request):
        return request.method != "HEAD" and (
            request.method == "POST" or self.queue_applies_to_usage
        )

    def make_error_response(self, cause, message="No"):
        status = {
            Cause.BAD_KEY: 401,
            Cause.SPENT: 432,
            Cause.RATE_LIMITED: 429,
            Cause.REFUSED: 400,
            Cause.OUTAGE: 500,
        }[cause]
        return Response({"detail": {"error": message}}, status)

    def handle_request(self, request):
        route = {
            ("POST", "/search"): self._handle_search,
            ("POST", "/extract"): self._handle_extract,
            ("GET", "/usage"): lambda _body: self._handle_usage(request.bearer),
        }.get((request.method, request.path))
        if route is None:
            return Response({"detail": "Not Found"}, 404)
        keyless = (
            request.headers.get("X-Tavily-Access-Mode") == "keyless"
            and "Authorization" not in request.headers
            and request.method == "POST"
        )
        if not keyless and (error_response := self._check_key(request)):
            return error_response
        for name, value in (request.body or {}).items():
            if type(value) is not self._FIELDS[request.path].get(name):
                return Response({"detail": [{"type": "type", "loc": [name], "msg": "Wrong"}]}, 422)
        return route(request.body)

    def _handle_search(self, body):
        query, depth = body.get("query"), body.get("search_depth")
        if not query or len(query) > 1500:
            return self.make_error_response(
                Cause.REFUSED, "Query is too long" if query else "Query is missing"
            )
        if depth not in {"basic", "advanced", "fast", "ultra-fast"} or body["max_results"] > 20:
            return self.make_error_response(Cause.REFUSED, "Invalid parameter")
        if not is_valid_site_filter(
            body.get("include_domains"), body.get("exclude_domains"), 300, 150
        ):
            return self.make_error_response(Cause.REFUSED, "Invalid domains")
        filters = {name: body[name] for name in body.keys() & _FILTER_PATTERNS}
        start, end = body.get("start_date"), body.get("end_date")
        if (
            not has_valid_fields(filters, **_FILTER_PATTERNS)
            or ("time_range" in body and (start or end))
            or (start and end and start >= end)
            or ("country" in body and "fast" in depth)
        ):
            return self.make_error_response(Cause.REFUSED, "Invalid or conflicting filters")
        if query == HANGING_QUERY:
            return HANG
        credits = 2 if depth == "advanced" else 1
        self.credits_used += credits
        fields = ("url", "title", "content", "published_date")
        pages = self._find_pages(query, body["max_results"])
        return Response(
            {
                "query": query,
                "answer": "At six." if body.get("include_answer") else None,
                "results": [dict(zip(fields, page, strict=True)) for page in pages],
                **({"usage": {"credits": credits}} if body.get("include_usage") else {}),
            }
        )

    def _handle_extract(self, body):
        (url,) = body["urls"]
        self.extracts.append(url)
        if url in self.unreadable_urls:
            failed = [{"url": url, "error": "Failed to fetch url"}]
            return Response({"results": [], "failed_results": failed})
        page = {"url": url, "title": "Tides", "raw_content": self.page_text}
        return Response({"results": [page], "failed_results": []})

    def _handle_usage(self, key):
        if len(self.usage_requests) > 10:
            return self.make_error_response(Cause.RATE_LIMITED)
        used = self.used_in_other_accounts.get(key, self.credits_used)
        account = {"current_plan": self.plan, "plan_usage": used, "plan_limit": 1000}
        account |= self.paid_use
        return Response({"key": {"usage": used, "limit": None}, "account": account})
