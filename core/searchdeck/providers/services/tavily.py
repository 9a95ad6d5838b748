"""Tavily: search, page extraction and live credits, with a key or in its keyless mode."""

from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Literal, override

from msgspec.structs import replace

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_
from searchdeck.net.response import Response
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
from searchdeck.providers.options import BaseUrl, KeyVariable, LiveQuotaOptions
from searchdeck.providers.price import FreeAllowance, Price
from searchdeck.providers.search_filters import (
    MAJOR_LANGUAGES,
    PLAIN_RECENCIES,
    DateFilter,
    LocaleFilter,
)
from searchdeck.providers.site_filter import SiteFilter
from searchdeck.settings.fields import define_setting
from searchdeck.storage.json_fields import get_number, get_object, get_rows, require_rows

_ERRORS = ErrorTable(statuses={432: Cause.SPENT, 433: Cause.SPENT, 434: Cause.OUTAGE})
_MAX_THROTTLE_SECONDS = 120
_MAX_RETRY_SECONDS = 366 * 86_400
# Tavily charges a credit on every fifth page, so a response usually reports 0.
_CREDITS_PER_PAGE = 0.2
_DATE_FILTER = DateFilter(bounds="either", recencies=PLAIN_RECENCIES, accepts_equal_bounds=False)
# Tavily accepts a country by its name, and rejects a name that it does not list.
_COUNTRY_TABLE = """
AE united arab emirates, AR argentina, AT austria, AU australia, BD bangladesh, BE belgium,
BG bulgaria, BR brazil, BY belarus, CA canada, CH switzerland, CL chile, CN china, CO colombia,
CZ czech republic, DE germany, DK denmark, DZ algeria, EC ecuador, EE estonia, EG egypt, ES spain,
ET ethiopia, FI finland, FR france, GB united kingdom, GH ghana, GR greece, HR croatia, HU hungary,
ID indonesia, IE ireland, IL israel, IN india, IQ iraq, IR iran, IS iceland, IT italy, JP japan,
KE kenya, KR south korea, KZ kazakhstan, LK sri lanka, LT lithuania, LU luxembourg, LV latvia,
MA morocco, MX mexico, MY malaysia, NG nigeria, NL netherlands, NO norway, NP nepal,
NZ new zealand, PE peru, PH philippines, PK pakistan, PL poland, PT portugal, QA qatar, RO romania,
RS serbia, RU russia, SA saudi arabia, SE sweden, SG singapore, SI slovenia, SK slovakia,
TH thailand, TR turkey, TW taiwan, UA ukraine, US united states, UY uruguay, VE venezuela,
VN vietnam, ZA south africa
"""
_COUNTRY_NAMES = dict(entry.strip().split(maxsplit=1) for entry in _COUNTRY_TABLE.split(","))
_DEPTHS_WITH_COUNTRY = {"basic", "advanced"}


class Options(LiveQuotaOptions, frozen=True):
    """This provider's settings."""

    base_url: BaseUrl = "https://api.tavily.com"
    api_key_env: KeyVariable = "TAVILY_API_KEY"
    keyless: Annotated[
        bool,
        define_setting(
            N_("Use without a key"),
            N_(
                "No account required. Tavily limits keyless use and does not report the remaining"
                " quota."
            ),
            advanced=False,
        ),
    ] = False
    search_depth: Annotated[
        Literal["basic", "advanced", "fast", "ultra-fast"],
        define_setting(
            N_("Search depth"), N_("An advanced search costs 2 credits; the others cost 1.")
        ),
    ] = "basic"
    include_answer: Annotated[
        bool,
        define_setting(
            N_("Include Tavily's answer"), N_("Adds a short generated answer above the sources.")
        ),
    ] = False

    @property
    @override
    def needs_key(self) -> bool:
        return not self.keyless

    @property
    @override
    def endpoints(self) -> tuple[str, ...]:
        return ("/search", "/extract", "/usage")

    @property
    def credits_per_search(self) -> int:
        return 2 if self.search_depth == "advanced" else 1


def get_profile(options: Options) -> ServiceProfile:
    price = Price(
        search=8,
        fetch=8,
        unit=N_("credits"),
        units_per_search=options.credits_per_search,
        units_per_fetch=_CREDITS_PER_PAGE,
        free=FreeAllowance(units=1000, period="month"),
        read_on=date(2026, 10, 1),
    )
    return ServiceProfile(
        key_url="https://app.tavily.com",
        query_limit=1500,
        site_filter=SiteFilter(max_included=300, max_excluded=150),
        date_filter=_DATE_FILTER,
        locale_filter=LocaleFilter(
            countries=_COUNTRY_NAMES if options.search_depth in _DEPTHS_WITH_COUNTRY else {},
            languages=MAJOR_LANGUAGES,
        ),
        price=replace(price, search=0, fetch=0, free=None) if options.keyless else price,
        default_latency_seconds=4 if options.search_depth == "advanced" else 2,
    )


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    request = {
        "query": query,
        "max_results": count,
        "search_depth": client.options.search_depth,
        "include_answer": client.options.include_answer,
        "include_published_date": True,
        "include_usage": True,
        **client.sites.to_list_fields("include_domains", "exclude_domains"),
        **client.filters.to_fields(start="start_date", end="end_date", recency="time_range"),
        **client.filters.to_fields(country="country", language="language"),
    }
    document = await _request_json(client, "POST", "/search", request)
    hits = [
        Hit(
            url=row.get("url"),
            title=row.get("title"),
            snippet=row.get("content"),
            date=row.get("published_date"),
        )
        for row in require_rows(document, "results")
    ]
    credits = get_number(get_object(document, "usage"), "credits")
    cost = client.options.credits_per_search if credits is None else credits
    return SearchResponse(hits=hits, cost=cost, answer=document.get("answer"))


async def fetch_page(client: ServiceClient[Options], url: str) -> FetchResponse:
    request = {"urls": [url], "extract_depth": "basic", "format": "markdown"}
    document = await _request_json(client, "POST", "/extract", request)
    if failed := get_rows(document, "failed_results"):
        raise CallFailure(Cause.PAGE_UNREADABLE, str(failed[0].get("error") or ""))
    for page in require_rows(document, "results"):
        if isinstance(content := page.get("raw_content"), str) and content.strip():
            return FetchResponse(url=page.get("url"), content=content, cost=_CREDITS_PER_PAGE)
    raise CallFailure(Cause.PAGE_UNREADABLE)


async def read_credits(client: ServiceClient[Options], now: datetime) -> Account:
    document = await _request_json(client, "GET", "/usage")
    account = get_object(document, "account")
    # Credits return on the 1st. Tavily names no zone, so UTC is assumed.
    next_month = now.astimezone(UTC).replace(day=1) + timedelta(days=31)
    resets_at = datetime(next_month.year, next_month.month, 1, tzinfo=UTC)

    def parse_balance(label: str, usage: dict[str, Any], prefix: str) -> Balance:
        used, limit = get_number(usage, f"{prefix}usage"), get_number(usage, f"{prefix}limit")
        remaining = None if used is None or limit is None else max(limit - used, 0)
        return Balance(
            label=label,
            unit=N_("credits"),
            remaining=remaining,
            limit=limit,
            resets_at=resets_at,
            period_hours=30 * 24,
        )

    plan = parse_balance(str(account.get("current_plan") or N_("Plan")), account, "plan_")
    key_balance = replace(
        parse_balance(N_("Key limit"), get_object(document, "key"), ""), is_key_limit=True
    )
    overage = parse_balance(N_("Pay as you go"), account, "paygo_")
    # Paid use may have no limit, and then only its count shows that it is on.
    paid = get_number(account, "paygo_usage")
    if (overage.limit or paid) and overage.remaining != 0 and key_balance.remaining != 0:
        plan = replace(plan, paid_beyond=paid or 0)
    known = [balance for balance in (plan, key_balance) if balance.remaining is not None]
    lowest = min(known, key=lambda balance: balance.remaining or 0, default=plan)
    return Account((lowest, replace(overage, spent_by=())) if overage.limit else (lowest,))


async def _request_json(
    client: ServiceClient[Options], method: str, path: str, body: object = None
) -> dict[str, Any]:
    headers = None if client.key else {"X-Tavily-Access-Mode": "keyless"}
    response = await client.send(method, path, body, headers)
    document = response.parse_json()
    if error := get_object(document, "error"):
        raise _build_keyless_failure(response, error)
    if not response.is_success:
        raise _ERRORS.build_failure(response, _get_error_message(document))
    return document


def _build_keyless_failure(response: Response, error: dict[str, Any]) -> CallFailure:
    wait_seconds = get_number(error, "retry_after_seconds")
    if wait_seconds is None or not 0 <= wait_seconds <= _MAX_RETRY_SECONDS:
        return _ERRORS.build_failure(response, error.get("message"))
    cause = Cause.SPENT if wait_seconds > _MAX_THROTTLE_SECONDS else Cause.RATE_LIMITED
    detail = response.build_failure(error.get("message")).detail
    return CallFailure(cause, detail, retry=timedelta(seconds=wait_seconds))


def _get_error_message(document: dict[str, Any]) -> object:
    detail = document.get("detail")
    if isinstance(detail, list):
        return "; ".join(str(row.get("msg")) for row in get_rows(document, "detail"))
    return detail.get("error") if isinstance(detail, dict) else detail


TAVILY = Provider(
    id="tavily",
    name="Tavily",
    summary=N_("Search and fetch. 1,000 free credits a month, or try it without a key."),
    options=Options,
    key_pattern=KeyPattern(r"tvly-.+"),
    service=Service(
        profile=get_profile,
        search=search_web,
        fetch=fetch_page,
        allowance=LiveAllowance(read_credits, max_requests=10, window_seconds=600),
    ),
)
