"""Firecrawl: search, scraping and live credits."""

from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any, override
from urllib.parse import urlsplit

from msgspec.structs import replace

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _
from searchdeck.providers.allowance import Account, Balance
from searchdeck.providers.base import (
    FetchResponse,
    Hit,
    LiveAllowance,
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
    LiveQuotaOptions,
)
from searchdeck.providers.price import FreeAllowance, Price
from searchdeck.providers.search_filters import (
    ALL_COUNTRIES,
    GOOGLE_RECENCIES,
    DateFilter,
    LocaleFilter,
    format_us_date,
)
from searchdeck.providers.site_filter import SiteFilter
from searchdeck.storage.json_fields import get_number, get_object, get_rows, require_object

_HOST = "api.firecrawl.dev"
_SCRAPE = "/v2/scrape"
_ERRORS = ErrorTable(statuses={200: Cause.OUTAGE, 403: Cause.ACCOUNT, 408: Cause.TIMEOUT})
_FETCH_ERRORS = _ERRORS.with_page_errors("SCRAPE_*", (403, 408))
_CREDITS_PER_SEARCH = 2
# Each page of a PDF costs a credit, and Firecrawl sets no limit itself.
_MAX_PDF_PAGES = 20
# A self-hosted server may predate these fields, and reject them.
_SITE_FILTER = SiteFilter(max_included=20, max_excluded=20, can_combine=False)


class Options(LiveQuotaOptions, frozen=True):
    """This provider's settings."""

    base_url: BaseUrl = f"https://{_HOST}"
    api_key_env: KeyVariable = "FIRECRAWL_API_KEY"

    @property
    @override
    def endpoints(self) -> tuple[str, ...]:
        # Many guides still give the v1 paths.
        return ("/v2/search", _SCRAPE, "/v1/search", "/v1/scrape")

    @property
    def is_self_hosted(self) -> bool:
        return (urlsplit(self.base_url).hostname or "").rstrip(".") != _HOST

    @override
    def get_caption(self) -> str:
        return _("Self-hosted") if self.is_self_hosted else super().get_caption()

    @override
    def get_missing_key_failure(self) -> CallFailure | None:
        return None if self.is_self_hosted else super().get_missing_key_failure()


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    sites = client.sites.to_list_fields("includeDomains", "excludeDomains")
    filters = client.filters.to_period_field(
        "tbs", "cdr:1,cd_min:{start},cd_max:{end}", format_us_date
    )
    filters |= client.filters.to_fields(country="country")
    document = await _request_json(
        client, "POST", "/v2/search", {"query": query, "limit": count, **sites, **filters}
    )
    # With no hits, `data` comes without `web`.
    pages = get_rows(require_object(document, "data"), "web")
    hits = [
        Hit(url=row.get("url"), title=row.get("title"), snippet=row.get("description"))
        for row in pages
    ]
    return SearchResponse(
        hits=hits, cost=get_number(document, "creditsUsed") or _CREDITS_PER_SEARCH
    )


async def fetch_page(client: ServiceClient[Options], url: str) -> FetchResponse:
    request = {
        "url": url,
        "formats": ["markdown"],
        "onlyMainContent": True,
        "parsers": [{"type": "pdf", "maxPages": _MAX_PDF_PAGES}],
    }
    page = require_object(await _request_json(client, "POST", _SCRAPE, request), "data")
    content, metadata = page.get("markdown"), get_object(page, "metadata")
    status = int(get_number(metadata, "statusCode") or 200)
    if not isinstance(content, str) or (status == 200 and not content.strip()):
        raise CallFailure(Cause.PAGE_UNREADABLE, _("the page is empty"))
    credits, pdf_pages = get_number(metadata, "creditsUsed"), get_number(metadata, "numPages") or 0
    return FetchResponse(
        url=metadata.get("url"),
        content=content,
        cost=max(pdf_pages, 1) if credits is None else credits,
        status=status,
        truncated=pdf_pages >= _MAX_PDF_PAGES,
    )


async def read_credits(client: ServiceClient[Options], _now: datetime) -> Account:
    credits = get_object(await _request_json(client, "GET", "/v2/team/credit-usage"), "data")
    resets_at = None
    with suppress(ValueError):
        end = datetime.fromisoformat(str(credits.get("billingPeriodEnd")))
        resets_at = end.replace(tzinfo=end.tzinfo or UTC)
    remaining, limit = get_number(credits, "remainingCredits"), get_number(credits, "planCredits")
    return Account(
        (
            Balance(
                label=N_("Plan"),
                unit=N_("credits"),
                remaining=remaining,
                limit=limit,
                resets_at=resets_at,
                period_hours=720,
            ),
        )
    )


async def _request_json(
    client: ServiceClient[Options], method: str, path: str, body: object = None
) -> dict[str, Any]:
    response = await client.send(method, path, body)
    if response.status == 401 and client.key is None:
        raise response.build_failure(_("this server requires a key"), Cause.MISSING_KEY)
    document = response.parse_json()
    if response.is_success and document.get("success") is not False:
        return document
    errors = _FETCH_ERRORS if path == _SCRAPE else _ERRORS
    raise errors.build_failure(response, document.get("error"), document.get("code"))


def get_profile(options: Options) -> ServiceProfile:
    # What a credit costs depends on the size of the subscription.
    price = Price(
        search=None,
        roughly=(1, 5),
        unit=N_("credits"),
        units_per_search=_CREDITS_PER_SEARCH,
        bills_per_ten_results=True,
        max_units_per_fetch=_MAX_PDF_PAGES,
        free=FreeAllowance(units=1000, period="month"),
        read_on=date(2026, 10, 1),
    )
    if options.is_self_hosted:
        price = replace(price, search=0, fetch=0, roughly=None, free=None)
    return ServiceProfile(
        key_url="https://www.firecrawl.dev/app/api-keys",
        query_limit=500,
        site_filter=SiteFilter() if options.is_self_hosted else _SITE_FILTER,
        # A self-hosted server ignores `tbs` if it searches through SearXNG.
        date_filter=DateFilter(
            bounds="both", recencies=GOOGLE_RECENCIES, may_be_ignored=options.is_self_hosted
        ),
        locale_filter=LocaleFilter(countries={} if options.is_self_hosted else ALL_COUNTRIES),
        price=price,
        default_latency_seconds=4,
    )


FIRECRAWL = Provider(
    id="firecrawl",
    name="Firecrawl",
    summary=N_("Search and fetch, including JavaScript-rendered pages. A search costs 2 credits."),
    options=Options,
    key_pattern=KeyPattern(r"fc-.+"),
    service=Service(
        profile=get_profile,
        search=search_web,
        fetch=fetch_page,
        allowance=LiveAllowance(read_credits),
    ),
)
