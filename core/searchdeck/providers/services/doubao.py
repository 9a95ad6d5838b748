"""Doubao search, from Volcengine."""

from datetime import date
from typing import Any

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _
from searchdeck.net.response import Response
from searchdeck.providers.base import (
    BEIJING,
    Hit,
    MonthlyCapAllowance,
    Provider,
    SearchResponse,
    Service,
    ServiceClient,
    ServiceProfile,
)
from searchdeck.providers.error_table import ErrorTable
from searchdeck.providers.options import BaseUrl, KeyVariable, RequestsPerSecond, ServiceOptions
from searchdeck.providers.price import FreeAllowance, Price
from searchdeck.providers.search_filters import DateFilter, map_recencies
from searchdeck.providers.site_filter import SiteFilter
from searchdeck.storage.json_fields import get_object, get_rows, require_object

_ERRORS = ErrorTable(
    codes={
        Cause.BAD_KEY: "700901 10401",
        Cause.ACCOUNT: "10403 10407 10409 10410 100013",
        Cause.SPENT: "10406 10412",
        Cause.RATE_LIMITED: "700429 100018",
        Cause.OUTAGE: "10500",
        Cause.REFUSED: "10400 10402",
    }
)
_KEY_ADVICE = N_("Use a key from Volcengine's search console. An Ark model key does not work.")


class Options(ServiceOptions, frozen=True):
    """This provider's settings."""

    base_url: BaseUrl = "https://open.feedcoopapi.com"
    api_key_env: KeyVariable = "ASK_ECHO_SEARCH_INFINITY_API_KEY"
    requests_per_second: RequestsPerSecond = 5


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    # Without `NeedUrl`, some rows are cards that have no link.
    result_filter = {"NeedUrl": True, **client.sites.to_string_fields("Sites", "BlockHosts", "|")}
    request = {"Query": query, "SearchType": "web", "Count": count, "Filter": result_filter}
    request |= client.filters.to_period_field("TimeRange", "{start}..{end}")
    response = await client.send("POST", "/search_api/web_search", request)
    document = response.parse_json()
    # A failure comes under HTTP 200.
    error = get_object(get_object(document, "ResponseMetadata"), "Error")
    if error or not response.is_success:
        raise _build_failure(response, error)
    pages = get_rows(require_object(document, "Result"), "WebResults")
    return SearchResponse(hits=[_parse_hit(row) for row in pages], cost=1)


def _build_failure(response: Response, error: dict[str, Any]) -> CallFailure:
    code = str(error.get("CodeN") or "")
    failure = _ERRORS.build_failure(response, f"{code} {error.get('Message') or ''}".strip(), code)
    return (
        failure.copy_with(next_step=_(_KEY_ADVICE)) if failure.cause is Cause.BAD_KEY else failure
    )


def _parse_hit(row: dict[str, Any]) -> Hit:
    return Hit(
        url=row.get("Url"),
        title=row.get("Title"),
        snippet=row.get("Summary") or row.get("Snippet"),
        date=row.get("PublishTime"),
    )


DOUBAO = Provider(
    id="doubao",
    name=N_("Doubao"),
    summary=N_("Search from Volcengine, strong in Chinese. 500 free calls a month."),
    options=Options,
    languages=("zh",),
    service=Service(
        profile=ServiceProfile(
            key_url="https://console.volcengine.com/search-infinity/api-key",
            query_limit=100,
            date_filter=DateFilter(
                bounds="both", recencies=map_recencies("OneDay", "OneWeek", "OneMonth", "OneYear")
            ),
            site_filter=SiteFilter(max_included=20, max_excluded=5),
            notes=(_KEY_ADVICE,),
            price=Price(
                search=20,
                currency="CNY",
                free=FreeAllowance(units=500, period="month"),
                read_on=date(2026, 10, 1),
            ),
        ),
        search=search_web,
        allowance=MonthlyCapAllowance(),
        time_zone=BEIJING,
    ),
)
