"""Keenable: search and fetch, with a free key or without one."""

import html
from datetime import date
from typing import Any, override
from urllib.parse import urlencode

from searchdeck.errors import Cause
from searchdeck.i18n import N_
from searchdeck.net.response import Response
from searchdeck.providers.allowance import Account, Balance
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
    KeylessOptions,
    KeyVariable,
    RequestsPerSecond,
    classify_denial,
)
from searchdeck.providers.price import FREE, Charge, FreeAllowance, Price
from searchdeck.providers.search_filters import DateFilter
from searchdeck.providers.site_filter import SiteFilter
from searchdeck.providers.wire.page_text import require_page_text
from searchdeck.storage.json_fields import get_number, get_object, get_timestamp, require_rows

_SEARCH_ERRORS = ErrorTable(
    codes={
        Cause.BAD_KEY: "authentication_error credentials_forbidden",
        Cause.ACCOUNT: "permission_error",
        Cause.SPENT: "billing_error",
        Cause.RATE_LIMITED: "rate_limit_error",
        Cause.REFUSED: "public_domain_requires_api_key",
        Cause.OUTAGE: "api_error",
    }
)
_FETCH_ERRORS = _SEARCH_ERRORS.with_page_errors(
    "target_* private_url_not_allowed public_domain_requires_api_key upstream?forbidden",
    (404, 408, 422, 504),
)
_MAX_PAGE_CHARACTERS = 500_000
_USD_PER_THOUSAND = 4
_KEYED_PRICE = Price(
    search=_USD_PER_THOUSAND,
    fetch=_USD_PER_THOUSAND,
    free=FreeAllowance(units=100_000, period="month"),
    reports_net_charge=True,
    read_on=date(2026, 10, 1),
)


class Options(KeylessOptions, frozen=True):
    """This provider's settings."""

    base_url: BaseUrl = "https://api.keenable.ai"
    api_key_env: KeyVariable = "KEENABLE_API_KEY"
    requests_per_second: RequestsPerSecond = 10

    @property
    @override
    def endpoints(self) -> tuple[str, ...]:
        return ("/v1/search/public", "/v1/fetch/public")


def get_profile(options: Options) -> ServiceProfile:
    return ServiceProfile(
        key_url="https://keenable.ai/console",
        query_limit=2000,
        date_filter=DateFilter(bounds="either"),
        site_filter=SiteFilter(max_included=1, max_excluded=1000),
        notes=(N_("Keenable logs each query or URL, your IP address and the app name."),),
        price=FREE if options.keyless else _KEYED_PRICE,
    )


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    # A card is a row whose URL is Keenable's own and expires in a day.
    request: dict[str, object] = {"query": query, "max_results": count, "disable_cards": True}
    request |= client.filters.to_fields(start="published_after", end="published_before")
    if client.sites.include:
        request["site"] = client.sites.include[0]
    excluded = [host for host in client.sites.exclude if _can_exclude(host)]
    exclusion = {"exclude_domains": excluded} if excluded else {}
    path = _build_path(client, "search")
    response = await client.send("POST", path, request | exclusion, _build_headers(client))
    if (
        excluded
        and response.status == 400
        and response.parse_json().get("param") == "exclude_domains"
    ):
        # Keenable rejects a public suffix, such as co.uk. Routing filters the results anyway.
        response = await client.send("POST", path, request, _build_headers(client))
    document = _check_response(client, response, _SEARCH_ERRORS)
    return SearchResponse(
        hits=[_parse_hit(row) for row in require_rows(document, "results")],
        cost=1,
        account=_read_credits(document),
        charge=_read_charge(document),
    )


async def fetch_page(client: ServiceClient[Options], url: str) -> FetchResponse:
    parameters = urlencode({"url": url, "max_chars": _MAX_PAGE_CHARACTERS})
    path = f"{_build_path(client, 'fetch')}?{parameters}"
    page = _check_response(
        client, await client.send("GET", path, headers=_build_headers(client)), _FETCH_ERRORS
    )
    return FetchResponse(
        url=page.get("url"),
        content=require_page_text(page, "content"),
        cost=1,
        truncated=page.get("truncated") is True,
        charge=_read_charge(page),
    )


def _can_exclude(host: str) -> bool:
    """Return False if `host` is an IP address, which Keenable rejects, or starts with "www.".

    Keenable strips that prefix, and would exclude every other subdomain too.
    """
    is_ip_address = ":" in host or host.replace(".", "").isdecimal()
    return not (is_ip_address or host.startswith("www."))


def _read_charge(document: dict[str, Any]) -> Charge | None:
    usage = get_object(document, "usage")
    if not isinstance(is_paid := usage.get("paid"), bool):
        return None
    credit_count = max(get_number(usage, "credits") or 1, 0) if is_paid else 0
    return Charge(amount=credit_count * _USD_PER_THOUSAND / 1000, currency="USD")


def _read_credits(document: dict[str, Any]) -> Account | None:
    remaining = get_number(get_object(document, "usage"), "credits_remaining")
    if remaining is None:
        return None
    balance = Balance(
        label=N_("Balance"), unit=N_("credits"), remaining=remaining, limit=None, resets_at=None
    )
    return Account((balance,))


def _build_path(client: ServiceClient[Options], tool: str) -> str:
    return f"/v1/{tool}" if client.key else f"/v1/{tool}/public"


def _build_headers(client: ServiceClient[Options]) -> dict[str, str]:
    return {"X-Keenable-Title": "Searchdeck"} | client.build_key_headers("X-API-Key")


def _check_response(
    client: ServiceClient[Options], response: Response, errors: ErrorTable
) -> dict[str, Any]:
    document = response.parse_json()
    if response.is_success:
        return document
    parts = [str(document[name]) for name in ("error", "message", "detail") if document.get(name)]
    message = ": ".join(parts)
    is_key_malformed = client.key and response.status == 400 and "api key" in message.lower()
    fallback = Cause.BAD_KEY if is_key_malformed else classify_denial(response, client.key)
    codes = (document.get(name) for name in ("code", "type", "error"))
    failure = errors.build_failure(response, message, *codes, fallback=fallback)
    if failure.cause is Cause.BAD_KEY and client.key is None:
        raise response.build_failure(message, Cause.ACCOUNT)
    raise failure


def _parse_hit(row: dict[str, Any]) -> Hit:
    title, published_at = row.get("title"), get_timestamp(row, "published_at")
    return Hit(
        url=row.get("url"),
        title=html.unescape(title) if isinstance(title, str) else None,
        snippet=row.get("snippet") or row.get("description"),
        date=published_at.isoformat() if published_at else row.get("published_at"),
    )


KEENABLE = Provider(
    id="keenable",
    name="Keenable",
    summary=N_("Search and fetch. 100,000 free calls a month, or 1,000 an hour without a key."),
    options=Options,
    key_pattern=KeyPattern(r"keen_.+"),
    service=Service(profile=get_profile, search=search_web, fetch=fetch_page),
)
