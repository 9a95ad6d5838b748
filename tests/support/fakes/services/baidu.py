"""A fake of Baidu Qianfan AI Search."""

from searchdeck.errors import Cause
from tests.support.fakes.server import HANG, Response
from tests.support.fakes.services.base import HANGING_QUERY, FakeService
from tests.support.fakes.services.filter_limits import DATE, has_valid_fields
from tests.support.fakes.services.site_limits import is_valid_site_filter


class FakeBaidu(FakeService):
    """Serves Baidu's web search endpoint."""

    key = "bce-v3/ALTAK-Hn3Kd8Wq/5f1c9e7a2b6d"
    page_host = "baidu.example"

    def make_error_response(self, cause, message="No"):
        status, code = {
            Cause.BAD_KEY: (401, 216003),
            Cause.SPENT: (429, "QUOTA_USER_DAILY_FREE"),
            Cause.RATE_LIMITED: (429, "RATE_LIMIT_SEARCH_QPS"),
            Cause.REFUSED: (400, "InvalidArgument"),
            Cause.OUTAGE: (500, "InternalError"),
        }[cause]
        return Response({"requestId": "1", "code": code, "message": message}, status)

    def handle_request(self, request):
        if (request.method, request.path) != ("POST", "/v2/ai_search/web_search"):
            return Response({"code": "NotFound", "message": "No such path"}, 404)
        if error_response := self._check_key(request):
            return error_response
        message, (resource_filter,) = (
            request.body["messages"][-1],
            request.body["resource_type_filter"],
        )
        sites = request.body.get("search_filter", {}).get("match", {}).get("site")
        bounds = request.body.get("search_filter", {}).get("range", {}).get("page_time", {})
        is_valid = (
            message["role"] == "user"
            and message["content"].strip()
            and request.body["search_source"] == "baidu_search_v2"
            and resource_filter["type"] == "web"
            and 1 <= resource_filter["top_k"] <= 50
            and is_valid_site_filter(sites, request.body.get("block_websites"), 20, 20)
            # Baidu ignores a single bound. The fake rejects it, so that a test notices.
            and len(bounds) in {0, 2}
            and has_valid_fields(bounds, gte=DATE, lte=DATE)
            and request.body.get("search_recency_filter")
            in {None, "week", "month", "semiyear", "year"}
        )
        if not is_valid:
            return self.make_error_response(Cause.REFUSED, "Invalid parameter")
        if message["content"] == HANGING_QUERY:
            return HANG
        # Baidu's length limit counts a Chinese character as two bytes, as GBK does. It ignores the
        # excess.
        query = message["content"].encode("gbk", "replace")[:72].decode("gbk", "ignore")
        fields = ("url", "title", "content", "date")
        pages = self._find_pages(query, resource_filter["top_k"])
        references = [{"type": "web", **dict(zip(fields, page, strict=True))} for page in pages]
        return Response({"request_id": "1", "references": references})
