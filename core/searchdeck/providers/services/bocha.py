"""Bocha: Chinese web search, prepaid."""

from datetime import date
from typing import Any

from searchdeck.errors import Cause
from searchdeck.i18n import N_
from searchdeck.providers.base import (
    BEIJING,
    Hit,
    Provider,
    SearchResponse,
    Service,
    ServiceClient,
    ServiceProfile,
)
from searchdeck.providers.error_table import ErrorTable
from searchdeck.providers.key_patterns import SK_PREFIX
from searchdeck.providers.options import (
    BaseUrl,
    KeyVariable,
    RequestsPerSecond,
    ServiceOptions,
)
from searchdeck.providers.price import Price
from searchdeck.providers.search_filters import CAMEL_CASE_RECENCIES, DateFilter
from searchdeck.providers.site_filter import SiteFilter
from searchdeck.storage.json_fields import get_object, require_rows

_ERRORS = ErrorTable(
    codes={
        Cause.REFUSED: "400",
        Cause.BAD_KEY: "401",
        Cause.SPENT: "403",
        Cause.RATE_LIMITED: "429",
        Cause.OUTAGE: "500",
    }
)


class Options(ServiceOptions, frozen=True):
    """This provider's settings."""

    base_url: BaseUrl = "https://api.bochaai.com"
    api_key_env: KeyVariable = "BOCHA_API_KEY"
    requests_per_second: RequestsPerSecond = 1


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    sites = client.sites.to_string_fields("include", "exclude", ",")
    freshness = client.filters.to_period_field("freshness", "{start}..{end}")
    response = await client.send(
        "POST",
        "/v1/web-search",
        {"query": query, "count": count, "summary": True, **sites, **freshness},
    )
    document = response.parse_json()
    code = str(document.get("code") or response.status)
    if code != "200" or not response.is_success:
        raise _ERRORS.build_failure(response, document.get("message") or document.get("msg"), code)
    pages = require_rows(get_object(get_object(document, "data"), "webPages"), "value")
    return SearchResponse(hits=[_parse_hit(row) for row in pages], cost=1)


def _parse_hit(row: dict[str, Any]) -> Hit:
    # Despite its name and its Z, this is the time of publication in Beijing.
    date = row.get("datePublished") or str(row.get("dateLastCrawled")).removesuffix("Z")
    return Hit(
        url=row.get("url"),
        title=row.get("name"),
        snippet=row.get("summary") or row.get("snippet"),
        date=date,
    )


BOCHA = Provider(
    id="bocha",
    name=N_("Bocha"),
    summary=N_("Search, strong in Chinese. Prepaid."),
    options=Options,
    key_pattern=SK_PREFIX,
    languages=("zh",),
    service=Service(
        profile=ServiceProfile(
            key_url="https://open.bochaai.com",
            query_limit=400,
            date_filter=DateFilter(bounds="both", recencies=CAMEL_CASE_RECENCIES),
            site_filter=SiteFilter(max_included=100, max_excluded=100),
            price=Price(search=36, currency="CNY", read_on=date(2026, 10, 1)),
        ),
        search=search_web,
        time_zone=BEIJING,
    ),
)
