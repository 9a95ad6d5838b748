"""A fake Keenable."""

from searchdeck.errors import Cause
from tests.support.fakes.server import Response
from tests.support.fakes.services.filter_limits import DATE, has_valid_fields
from tests.support.fakes.services.rest import PAGE_TEXT, FakeRestService
from tests.support.fakes.services.site_limits import is_valid_site_filter

CARD_URL = "https://keenable.example/cards/1"
_ERROR_TYPES = {
    Cause.BAD_KEY: "authentication_error",
    Cause.ACCOUNT: "permission_error",
    Cause.SPENT: "billing_error",
    Cause.RATE_LIMITED: "rate_limit_error",
    Cause.REFUSED: "invalid_request_error",
    Cause.OUTAGE: "api_error",
}
# A fetch fails with the status, type and code of the first keyword that its URL contains.
PAGE_ERRORS = {
    "broken": (404, "target_error", "page_not_found"),
    "blocked": (403, "target_error", "target_blocked"),
    "throttled": (429, "target_error", "target_rate_limited"),
    "unreachable": (502, "target_error", "target_unreachable"),
    "unroutable": (403, "permission_error", "private_url_not_allowed"),
    "restricted": (429, "rate_limit_error", "public_domain_requires_api_key"),
}


class FakeKeenable(FakeRestService):
    """Serves Keenable's search and fetch endpoints, and their public variants for keyless calls."""

    key = "keen_Qa4Ws7Ed1Rf8Tg5Yh"
    key_header = "X-API-Key"
    row_fields = ("url", "title", "snippet", "published_at")
    page_text = PAGE_TEXT
    free_credits = 100_000
    purchased_credits = 0
    reports_credits_remaining = True
    public_suffixes = ("co.uk",)

    def make_error_body(self, cause, message):
        return {"type": _ERROR_TYPES[cause], "message": message}

    def get_routes(self):
        keyed = {("POST", "/v1/search"): self.search, ("GET", "/v1/fetch"): self.fetch}
        public = {(method, f"{path}/public"): route for (method, path), route in keyed.items()}
        return keyed | public

    def handle_request(self, request):
        response = super().handle_request(request)
        if response.status != 200 or not self.extract_key(request):
            return response
        if not self.free_credits + self.purchased_credits:
            return self.make_error_response(Cause.SPENT, "No credits left")
        return Response(response.body | {"usage": self._charge_credit()})

    def _charge_credit(self):
        is_paid = not self.free_credits
        if is_paid:
            self.purchased_credits -= 1
        else:
            self.free_credits -= 1
        usage = {"credits": 1, "paid": is_paid}
        if self.reports_credits_remaining:
            usage["credits_remaining"] = self.free_credits + self.purchased_credits
        return usage

    def _check_key(self, request):
        if not request.path.partition("?")[0].endswith("/public"):
            return super()._check_key(request)
        if not request.headers.get("X-Keenable-Title"):
            return self.make_error_response(Cause.REFUSED, "Missing app identifier")
        return None

    def search(
        self, query, max_results=10, site=None, exclude_domains=None, disable_cards=False, **filters
    ):
        assert has_valid_fields(filters, published_after=DATE, published_before=DATE)
        assert is_valid_site_filter(site and [site], exclude_domains, 1, 1000)
        excluded = [host.removeprefix("www.") for host in exclude_domains or ()]
        if any(host in self.public_suffixes or host[-1].isdigit() for host in excluded):
            body = self.make_error_body(Cause.REFUSED, "Invalid host") | {
                "param": "exclude_domains"
            }
            return Response(body, 400)
        rows = [
            row
            for row in self.build_result_rows(query, max_results)
            if not any(f"{host}/" in str(row["url"]) for host in excluded)
        ]
        if not disable_cards:
            rows = [{"url": CARD_URL, "title": "A card"}, *rows][:max_results]
        return Response({"query": query, "mode": "pro", "results": rows})

    def fetch(self, url, max_chars=50_000):
        for keyword, (status, error_type, code) in PAGE_ERRORS.items():
            if keyword in url:
                return Response({"type": error_type, "code": code, "message": "No page"}, status)
        content = self.page_text[: int(max_chars)]
        size = {"truncated": content != self.page_text, "total_chars": len(self.page_text)}
        return Response({"url": url, "title": "Tides", "content": content, **size})
