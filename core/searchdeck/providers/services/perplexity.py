"""Perplexity's Search API."""

from datetime import date

from searchdeck.errors import Cause
from searchdeck.i18n import N_
from searchdeck.providers.base import (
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
    ServiceOptions,
)
from searchdeck.providers.price import Price
from searchdeck.providers.search_filters import (
    ALL_COUNTRIES,
    ALL_LANGUAGES,
    PLAIN_RECENCIES,
    DateFilter,
    LocaleFilter,
    format_us_date,
)
from searchdeck.providers.site_filter import SiteFilter
from searchdeck.storage.json_fields import get_object, require_rows

_ERRORS = ErrorTable(codes={Cause.BAD_KEY: "invalid_api_key", Cause.SPENT: "insufficient_quota"})


class Options(ServiceOptions, frozen=True):
    """This provider's settings."""

    base_url: BaseUrl = "https://api.perplexity.ai"
    api_key_env: KeyVariable = "PERPLEXITY_API_KEY"


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    # Its default snippets run to whole pages.
    request: dict[str, object] = {"query": query, "max_results": count, "max_tokens_per_page": 512}
    if sites := [*client.sites.include, *(f"-{host}" for host in client.sites.exclude)]:
        request["search_domain_filter"] = sites
    request |= client.filters.to_fields(
        format_us_date,
        start="search_after_date_filter",
        end="search_before_date_filter",
        recency="search_recency_filter",
        country="country",
    )
    if client.filters.language:
        request["search_language_filter"] = [client.filters.language]
    response = await client.send("POST", "/search", request)
    document = response.parse_json()
    if not response.is_success:
        error = get_object(document, "error")
        raise _ERRORS.build_failure(response, error.get("message"), error.get("type"))
    hits = [
        Hit(
            url=row.get("url"),
            title=row.get("title"),
            snippet=row.get("snippet"),
            date=row.get("date"),
        )
        for row in require_rows(document, "results")
    ]
    return SearchResponse(hits=hits, cost=1)


PERPLEXITY = Provider(
    id="perplexity",
    name="Perplexity",
    summary=N_("Search from Perplexity's index. About $5 for 1,000 searches."),
    options=Options,
    key_pattern=KeyPattern(r"pplx-.+"),
    service=Service(
        profile=ServiceProfile(
            key_url="https://console.perplexity.ai",
            query_limit=2000,
            date_filter=DateFilter(bounds="either", recencies=PLAIN_RECENCIES),
            locale_filter=LocaleFilter(countries=ALL_COUNTRIES, languages=ALL_LANGUAGES),
            site_filter=SiteFilter(max_included=20, max_excluded=20, can_combine=False),
            price=Price(search=5, read_on=date(2026, 10, 1)),
        ),
        search=search_web,
    ),
)
