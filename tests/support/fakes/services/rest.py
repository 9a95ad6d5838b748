"""Fakes of the services whose search is one REST request that returns a list of results."""

from urllib.parse import parse_qsl, urlsplit

from searchdeck.errors import Cause
from tests.support.fakes.server import Response
from tests.support.fakes.services.base import FakeService
from tests.support.fakes.services.filter_limits import (
    COUNTRY,
    DATE,
    LANGUAGE,
    RECENCY,
    US_DATE,
    has_valid_fields,
)
from tests.support.fakes.services.site_limits import is_valid_site_filter

PAGE_TEXT = "High water at six."
DEFAULT_STATUSES = {
    Cause.BAD_KEY: 401,
    Cause.SPENT: 402,
    Cause.RATE_LIMITED: 429,
    Cause.REFUSED: 400,
    Cause.OUTAGE: 500,
}


class FakeRestService(FakeService):
    """Dispatches a request to a handler from `get_routes`, with its fields as keyword arguments.

    A TypeError or a failed assertion in the handler rejects the request.
    """

    statuses = DEFAULT_STATUSES
    key_header = None
    row_fields = ("url", "title", "snippet", "date")

    def make_error_response(self, cause, message="No"):
        return Response(self.make_error_body(cause, message), self.statuses[cause])

    def make_error_body(self, _cause, message):
        return {"error": message}

    def extract_key(self, request):
        return request.headers.get(self.key_header) if self.key_header else request.bearer

    def handle_request(self, request):
        url = urlsplit(request.path)
        if (route := self.get_routes().get((request.method, url.path))) is None:
            return Response(b"Not found", 404)
        if error_response := self._check_key(request):
            return error_response
        try:
            return route(**request.body or dict(parse_qsl(url.query)))
        except TypeError, AssertionError:
            return self.make_error_response(Cause.REFUSED, "Missing, unknown or invalid field")

    def build_result_rows(self, query, count):
        return [
            dict(zip(self.row_fields, page, strict=False))
            for page in self._find_pages(query, count)
        ]


class FakeExa(FakeRestService):
    """Serves Exa's search and contents endpoints."""

    key = "0c7e1d52-exa0-4b8f-9a31"
    row_fields = ("url", "title", "text", "publishedDate")

    def get_routes(self):
        return {("POST", "/search"): self.search, ("POST", "/contents"): self.get_contents}

    def search(
        self,
        query,
        numResults,  # noqa: N803
        type,
        contents,
        includeDomains=None,  # noqa: N803
        excludeDomains=None,  # noqa: N803
        **filters,
    ):
        assert is_valid_site_filter(includeDomains, excludeDomains, 100, 100, allow_both=False)
        timestamp = rf"{DATE}T[\d:.]+Z"
        assert has_valid_fields(
            filters, startPublishedDate=timestamp, endPublishedDate=timestamp, userLocation=COUNTRY
        )
        assert type == "auto"
        assert contents == {"highlights": True}
        rows = self.build_result_rows(query, numResults)
        return Response(
            {
                "results": [
                    row | {"highlights": [text] if (text := row.pop("text")) else []}
                    for row in rows
                ]
            }
        )

    def get_contents(self, urls, text):
        if "broken" in urls[0]:
            return Response({"results": [], "statuses": [{"error": {"tag": "CRAWL_NOT_FOUND"}}]})
        return Response({"results": [{"url": urls[0], "text": text and PAGE_TEXT}]})


class FakeFirecrawl(FakeRestService):
    """Serves Firecrawl's search, scrape and credit usage endpoints."""

    key = "fc-7Hq2Lm5Xc8Vb1Nz4"
    row_fields = ("url", "title", "description")
    returns_dates = False
    pdf_pages = 300

    def get_routes(self):
        credits = {
            "remainingCredits": 400,
            "planCredits": 500,
            "billingPeriodEnd": "2099-02-01T00:00:00Z",
        }
        return {
            ("POST", "/v2/search"): self.search,
            ("POST", "/v2/scrape"): self.scrape,
            ("GET", "/v2/team/credit-usage"): lambda: Response({"success": True, "data": credits}),
        }

    def search(self, query, limit, includeDomains=None, excludeDomains=None, **filters):  # noqa: N803
        assert is_valid_site_filter(includeDomains, excludeDomains, 20, 20, allow_both=False)
        period = f"qdr:[dwmy]|cdr:1,cd_min:{US_DATE},cd_max:{US_DATE}"
        assert has_valid_fields(filters, tbs=period, country=COUNTRY)
        return Response(
            {
                "success": True,
                "data": {"web": self.build_result_rows(query, limit)},
                "creditsUsed": 2,
            }
        )

    def scrape(self, url, formats, onlyMainContent, parsers=({},)):  # noqa: N803
        assert formats == ["markdown"]
        metadata = {"url": url, "statusCode": 404 if "gone" in url else 200}
        if url.endswith(".pdf"):
            pages = min(self.pdf_pages, parsers[0].get("maxPages", self.pdf_pages))
            metadata |= {"numPages": pages, "creditsUsed": pages}
        return Response(
            {
                "success": True,
                "data": {"markdown": "" if "broken" in url else PAGE_TEXT, "metadata": metadata},
            }
        )


class FakeBrave(FakeRestService):
    """Serves Brave's web search endpoint, with its rate limit headers."""

    key = "BSA9kT4mW7qZ2xC5vB"
    key_header = "X-Subscription-Token"
    row_fields = ("url", "title", "description", "page_age")
    statuses = DEFAULT_STATUSES | {Cause.BAD_KEY: 422, Cause.SPENT: 429}
    on_current_plan = False

    def make_error_body(self, cause, message):
        codes = {Cause.BAD_KEY: "SUBSCRIPTION_TOKEN_INVALID", Cause.SPENT: "QUOTA_LIMITED"}
        return {"error": {"code": codes.get(cause, cause.upper()), "detail": message}}

    def get_routes(self):
        return {("GET", "/res/v1/web/search"): self.search}

    def search(self, q, count, text_decorations, **filters):
        assert has_valid_fields(
            filters,
            freshness=f"p[dwmy]|{DATE}to{DATE}",
            country="US|GB|DE|CN|BR|TW|JP",
            search_lang="en|en-gb|de|jp|vi|pt-br|pt-pt|zh-hans|zh-hant",
        )
        assert len(q) <= 400
        assert len(q.split()) <= 50
        assert int(count) <= 20
        rows = self.build_result_rows(q, int(count))
        rate_limits = {
            "Limit": "1, 2000",
            "Remaining": f"0, {2000 - len(self.searches)}",
            "Reset": "1, 86400",
        }
        if self.on_current_plan:
            rate_limits |= {"Limit": "50, 0", "Remaining": "49, 0"}
        headers = {f"X-RateLimit-{name}": value for name, value in rate_limits.items()}
        web_section = {"web": {"results": rows}} if rows else {}
        return Response(
            {"type": "search", "query": {"original": q}, **web_section}, headers=headers
        )


class FakeBocha(FakeRestService):
    """Serves Bocha's web search endpoint."""

    key = "sk-b0ch4Wq8Er2Ty6Ui"
    row_fields = ("url", "name", "summary", "datePublished")
    statuses = DEFAULT_STATUSES | {Cause.SPENT: 403}

    def make_error_body(self, cause, message):
        return {"code": str(self.statuses[cause]), "message": message}

    def get_routes(self):
        return {("POST", "/v1/web-search"): self.search}

    def search(self, query, count, summary, include=None, exclude=None, **filters):
        assert has_valid_fields(filters, freshness=rf"one(Day|Week|Month|Year)|{DATE}(\.\.{DATE})?")
        assert is_valid_site_filter(
            include and include.split(","), exclude and exclude.split(","), 100, 100
        )
        return Response(
            {"code": 200, "data": {"webPages": {"value": self.build_result_rows(query, count)}}}
        )


class FakeSerper(FakeRestService):
    """Serves Serper's search endpoint."""

    key = "5e7f9a1c3b5d7e9f2a4c"
    key_header = "X-API-KEY"
    row_fields = ("link", "title", "snippet", "date")
    statuses = DEFAULT_STATUSES | {Cause.BAD_KEY: 403, Cause.SPENT: 400}

    def make_error_body(self, cause, message):
        return {"message": f"Not enough credits. {message}" if cause is Cause.SPENT else message}

    def get_routes(self):
        return {("POST", "/search"): self.search}

    def search(self, q, num, **filters):
        assert has_valid_fields(filters, tbs="qdr:[dwmy]", gl="[a-z]{2}", hl=LANGUAGE)
        return Response({"organic": self.build_result_rows(q, num)})


class FakePerplexity(FakeRestService):
    """Serves Perplexity's search endpoint."""

    key = "pplx-Mn3Bv6Cx9Zl2Kj5"
    statuses = DEFAULT_STATUSES | {Cause.SPENT: 401}

    def make_error_body(self, cause, message):
        return {
            "error": {
                "message": message,
                "type": "insufficient_quota" if cause is Cause.SPENT else "other",
            }
        }

    def get_routes(self):
        return {("POST", "/search"): self.search}

    def search(self, query, max_results, max_tokens_per_page, search_domain_filter=(), **filters):
        languages = filters.pop("search_language_filter", [])
        assert all(len(language) == 2 for language in languages)
        bounds = dict.fromkeys(("search_after_date_filter", "search_before_date_filter"), US_DATE)
        assert has_valid_fields(filters, **bounds, search_recency_filter=RECENCY, country=COUNTRY)
        assert not ("search_recency_filter" in filters and filters.keys() & bounds)
        include = [domain for domain in search_domain_filter if not domain.startswith("-")]
        exclude = [domain[1:] for domain in search_domain_filter if domain.startswith("-")]
        assert is_valid_site_filter(include or None, exclude or None, 20, 20, allow_both=False)
        return Response({"results": self.build_result_rows(query, max_results)})


class FakeSearxng(FakeRestService):
    """Serves a SearXNG instance's JSON search, which requires no key."""

    row_fields = ("url", "title", "content", "publishedDate")
    statuses = {
        cause: DEFAULT_STATUSES[cause]
        for cause in (Cause.RATE_LIMITED, Cause.REFUSED, Cause.OUTAGE)
    }

    @classmethod
    def store_key(cls, api, provider_id):
        pass

    def get_routes(self):
        return {("GET", "/search"): self.search}

    def search(self, q, format, **filters):
        assert has_valid_fields(filters, time_range=RECENCY, language="[a-z]{2}(-[A-Z]{2})?")
        assert format == "json"
        query = " ".join(word for word in q.split() if not word.startswith((":", "!", "<")))
        return Response(
            {"results": self.build_result_rows(query, None), "unresponsive_engines": []}
        )
