"""Exa: search and page contents."""

from datetime import date
from typing import Any, override

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_
from searchdeck.providers.base import (
    FetchResponse,
    Hit,
    Provider,
    SearchResponse,
    Service,
    ServiceClient,
    ServiceProfile,
)
from searchdeck.providers.error_table import ErrorTable
from searchdeck.providers.key_patterns import KeyPattern
from searchdeck.providers.options import (
    BaseUrl,
    KeyVariable,
    RequestsPerSecond,
    ServiceOptions,
)
from searchdeck.providers.price import Charge, FreeAllowance, Price
from searchdeck.providers.search_filters import ALL_COUNTRIES, DateFilter, LocaleFilter
from searchdeck.providers.site_filter import SiteFilter
from searchdeck.storage.json_fields import get_number, get_object, get_rows, require_rows

_SEARCH_ERRORS = ErrorTable(
    codes={
        Cause.BAD_KEY: "INVALID_API_KEY",
        Cause.SPENT: "NO_MORE_CREDITS *_BUDGET_EXCEEDED",
        Cause.ACCOUNT: "FEATURE_DISABLED",
        Cause.REFUSED: "PROHIBITED_CONTENT *content_filter* *moderation*",
    },
    statuses={403: Cause.ACCOUNT},
)
_FETCH_ERRORS = _SEARCH_ERRORS.with_page_errors(
    "ROBOTS_FILTER_FAILED PROHIBITED_CONTENT *content_filter* *moderation*", (403, 422)
)


class Options(ServiceOptions, frozen=True):
    """This provider's settings."""

    base_url: BaseUrl = "https://api.exa.ai"
    api_key_env: KeyVariable = "EXA_API_KEY"
    requests_per_second: RequestsPerSecond = 10

    @property
    @override
    def endpoints(self) -> tuple[str, ...]:
        return ("/search", "/contents")


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    request = {
        "query": query,
        "numResults": count,
        "type": "auto",
        "contents": {"highlights": True},
        **client.sites.to_list_fields("includeDomains", "excludeDomains"),
        **client.filters.to_fields("{}T00:00:00.000Z".format, start="startPublishedDate"),
        **client.filters.to_fields("{}T23:59:59.999Z".format, end="endPublishedDate"),
        **client.filters.to_fields(country="userLocation"),
    }
    document = await _request_json(client, "/search", request, _SEARCH_ERRORS)
    hits = [_parse_hit(row) for row in require_rows(document, "results")]
    return SearchResponse(hits=hits, cost=1, charge=_parse_charge(document))


async def fetch_page(client: ServiceClient[Options], url: str) -> FetchResponse:
    document = await _request_json(
        client, "/contents", {"urls": [url], "text": True}, _FETCH_ERRORS
    )
    statuses = get_rows(document, "statuses")
    # A response that lists only failed pages may omit `results`.
    pages = get_rows(document, "results") if statuses else require_rows(document, "results")
    for page in pages:
        if isinstance(text := page.get("text"), str) and text.strip():
            return FetchResponse(
                url=page.get("url"), content=text, cost=1, charge=_parse_charge(document)
            )
    tags = (str(get_object(row, "error").get("tag") or "") for row in statuses)
    raise CallFailure(Cause.PAGE_UNREADABLE, next(tags, ""))


async def _request_json(
    client: ServiceClient[Options],
    path: str,
    request: dict[str, Any],
    errors: ErrorTable,
) -> dict[str, Any]:
    response = await client.send("POST", path, request)
    document = response.parse_json()
    if not response.is_success:
        message = document.get("error")
        # A moderation error can be identified by its message alone.
        raise errors.build_failure(response, message, document.get("tag"), message)
    return document


def _parse_charge(document: dict[str, Any]) -> Charge | None:
    dollars = get_number(get_object(document, "costDollars"), "total")
    return None if dollars is None or dollars < 0 else Charge(amount=dollars, currency="USD")


def _parse_hit(row: dict[str, Any]) -> Hit:
    highlights = row.get("highlights")
    snippet = "\n\n".join(map(str, highlights)) if isinstance(highlights, list) else row.get("text")
    return Hit(
        url=row.get("url"), title=row.get("title"), snippet=snippet, date=row.get("publishedDate")
    )


EXA = Provider(
    id="exa",
    name="Exa",
    summary=N_("Semantic search and fetch. $10 of free credit a month."),
    options=Options,
    key_pattern=KeyPattern(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", is_shared=True),
    service=Service(
        profile=ServiceProfile(
            key_url="https://dashboard.exa.ai/api-keys",
            query_limit=2000,
            date_filter=DateFilter(bounds="either"),
            locale_filter=LocaleFilter(countries=ALL_COUNTRIES),
            site_filter=SiteFilter(max_included=100, max_excluded=100, can_combine=False),
            price=Price(
                search=7,
                fetch=1,
                # Highlights may be billed for each result.
                surcharge_per_result=0.001,
                surcharge_per_extra_result=0.001,
                free=FreeAllowance(units=1428, period="month", credit=10),
                read_on=date(2026, 10, 1),
            ),
        ),
        search=search_web,
        fetch=fetch_page,
    ),
)
