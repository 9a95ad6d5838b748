"""Baidu Qianfan AI Search. It has no quota endpoint, so its free calls are counted locally."""

from datetime import date
from typing import Annotated

from searchdeck.errors import Cause
from searchdeck.i18n import N_
from searchdeck.providers.base import (
    BEIJING,
    DailyAllowance,
    Hit,
    Provider,
    SearchResponse,
    Service,
    ServiceClient,
    ServiceProfile,
)
from searchdeck.providers.error_table import ErrorTable
from searchdeck.providers.key_patterns import KeyPattern
from searchdeck.providers.options import BaseUrl, KeyVariable, RequestsPerSecond, ServiceOptions
from searchdeck.providers.price import FreeAllowance, Price
from searchdeck.providers.search_filters import DateFilter, map_recencies
from searchdeck.providers.site_filter import SiteFilter
from searchdeck.settings.fields import define_setting
from searchdeck.storage.json_fields import require_rows

_ERRORS = ErrorTable(
    codes={
        Cause.BAD_KEY: "216003",
        Cause.ACCOUNT: "276002 276003 276004",
        Cause.RATE_LIMITED: "276001 RATE_LIMIT_*",
        Cause.SPENT: "QUOTA_* BILLING_*",
        Cause.REFUSED: "InvalidArgument 400 216001 216002",
        Cause.OUTAGE: "InternalError* 500 501 502 277002 277004 277005 28200[0-3]",
    }
)


class Options(ServiceOptions, frozen=True):
    """This provider's settings."""

    base_url: BaseUrl = "https://qianfan.baidubce.com"
    api_key_env: KeyVariable = "BAIDU_API_KEY"
    # DSH sends up to four queries at once, and one refusal fails them all.
    requests_per_second: RequestsPerSecond = 1
    daily_allowance: Annotated[
        int,
        define_setting(
            N_("Free calls per day"),
            N_(
                "Your account's daily free allowance at Baidu, in Beijing time. Further calls"
                " count as paid."
            ),
            ge=1,
            le=100_000,
        ),
    ] = 50


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    request: dict[str, object] = {
        "messages": [{"role": "user", "content": query}],
        "search_source": "baidu_search_v2",
        "resource_type_filter": [{"type": "web", "top_k": count}],
        **client.filters.to_fields(recency="search_recency_filter"),
    }
    search_filter: dict[str, object] = {}
    if client.sites.include:
        search_filter["match"] = {"site": client.sites.include}
    if page_time := client.filters.to_fields(start="gte", end="lte"):
        search_filter["range"] = {"page_time": page_time}
    if search_filter:
        request["search_filter"] = search_filter
    if client.sites.exclude:
        request["block_websites"] = client.sites.exclude
    response = await client.send("POST", "/v2/ai_search/web_search", request)
    document = response.parse_json()
    # A failure can come under HTTP 200, with its code as a number or a string.
    code = str(document.get("code") or "0")
    if code != "0" or not response.is_success:
        message = " ".join(str(document[part]) for part in ("code", "message") if part in document)
        raise _ERRORS.build_failure(response, message, code)
    hits = [
        Hit(
            url=row.get("url"),
            title=row.get("title"),
            snippet=row.get("content") or row.get("snippet"),
            date=row.get("date"),
        )
        for row in require_rows(document, "references")
    ]
    return SearchResponse(hits=hits, cost=1)


def get_profile(options: Options) -> ServiceProfile:
    free = FreeAllowance(units=options.daily_allowance, period="day")
    return ServiceProfile(
        key_url="https://console.bce.baidu.com/ai-search/qianfan/ais/console/apiKey",
        query_limit=72,
        date_filter=DateFilter(
            bounds="both", recencies=map_recencies(None, "week", "month", "year")
        ),
        site_filter=SiteFilter(max_included=20, max_excluded=20),
        price=Price(search=36, currency="CNY", free=free, read_on=date(2026, 10, 1)),
    )


BAIDU = Provider(
    id="baidu",
    name=N_("Baidu"),
    summary=N_("Search, strongest in Chinese. About 50 free calls a day."),
    options=Options,
    key_pattern=KeyPattern(r"bce-v3/.+"),
    languages=("zh",),
    service=Service[Options](
        profile=get_profile,
        search=search_web,
        allowance=DailyAllowance(lambda options: options.daily_allowance),
        character_weight=lambda character: 1 if character.isascii() else 2,
        time_zone=BEIJING,
    ),
)
