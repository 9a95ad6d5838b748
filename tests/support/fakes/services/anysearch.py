"""A fake AnySearch.

When the keyless quota is exhausted, its error response holds a new account's credentials.
"""

from searchdeck.errors import Cause
from tests.support.fakes.server import Response
from tests.support.fakes.services.filter_limits import has_valid_fields
from tests.support.fakes.services.rest import PAGE_TEXT, FakeRestService

NEW_ACCOUNT_PASSWORD = "Unasked7Password"
NEW_ACCOUNT_KEY = "as_sk_Unasked9Key3Zq"
# An extraction fails with the status and code of the first keyword that its URL contains.
PAGE_ERRORS = {
    "broken": (422, None),
    "unreachable": (502, "extract_fetch_failed"),
    "failing": (502, "extract_upstream_error"),
    "blocked": (403, "extract_target_blocked"),
    "binary": (415, None),
}


class FakeAnysearch(FakeRestService):
    """Serves AnySearch's search and extract endpoints."""

    key = "as_sk_Pl3Ok6Ij9Uh2Yg5"
    row_fields = ("url", "title", "content")
    returns_dates = False
    causes_with_own_message = (Cause.SPENT,)
    has_keyless_calls_left = True

    def make_error_body(self, _cause, message):
        return {"code": -1, "message": message, "request_id": "1"}

    def make_new_account_response(self, status=402):
        message = (
            f"Account created. username=guest1 password={NEW_ACCOUNT_PASSWORD}"
            f" api_key={NEW_ACCOUNT_KEY}"
        )
        body = self.make_error_body(Cause.SPENT, message) | {
            "error_code": "daily_free_quota_exhausted"
        }
        return Response(body | {"data": {"api_key": NEW_ACCOUNT_KEY}}, status)

    def get_routes(self):
        return {("POST", "/v1/search"): self.search, ("POST", "/v1/extract"): self.extract}

    def _check_key(self, request):
        if "Authorization" in request.headers:
            return super()._check_key(request)
        return None if self.has_keyless_calls_left else self.make_new_account_response()

    def search(self, query, max_results, **filters):
        assert has_valid_fields(filters, zone="cn|intl", language="zh-CN|en")
        return self._make_success_response(
            {"results": self.build_result_rows(query, min(max_results, 10))}
        )

    def extract(self, url):
        for keyword, (status, code) in PAGE_ERRORS.items():
            if keyword in url:
                body = self.make_error_body(None, f"Unable to extract {url}")
                return Response(body | ({"error_code": code} if code else {}), status)
        return self._make_success_response({"url": url, "title": "Tides", "content": PAGE_TEXT})

    def _make_success_response(self, data):
        return Response({"code": 0, "message": "success", "request_id": "1", "data": data})
