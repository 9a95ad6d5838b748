"""Parallel: search and extraction, over REST with a key, or over its MCP server without one."""

import json
from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Literal, override

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _
from searchdeck.net.response import Response
from searchdeck.providers.base import (
    FetchResponse,
    Hit,
    Provider,
    SearchResponse,
    Service,
    ServiceClient,
    ServiceProfile,
)
from searchdeck.providers.options import BaseUrl, KeylessOptions, KeyVariable, classify_denial
from searchdeck.providers.price import FREE, Charge, FreeAllowance, Price
from searchdeck.providers.search_filters import (
    MAJOR_MARKET_CODES,
    DateFilter,
    LocaleFilter,
    map_codes,
)
from searchdeck.providers.site_filter import SiteFilter
from searchdeck.providers.wire import mcp
from searchdeck.results import Kind
from searchdeck.settings.fields import define_setting
from searchdeck.storage.json_fields import check_json_size, get_object, get_rows, require_rows

_API, _KEYLESS_API = "https://api.parallel.ai", "https://search.parallel.ai"
_CHEAP_MODES = {"turbo", "fast"}
_SITE_FILTER = SiteFilter(max_included=200, max_excluded=200, can_combine=False)
_LOCALE_FILTER = LocaleFilter(countries=map_codes(MAJOR_MARKET_CODES, str.lower))


class Options(KeylessOptions, frozen=True):
    """This provider's settings."""

    base_url: BaseUrl = _API
    api_key_env: KeyVariable = "PARALLEL_API_KEY"
    mode: Annotated[
        Literal["turbo", "fast", "basic", "advanced"],
        define_setting(
            N_("Mode"),
            N_("Applies only with a key. A basic or advanced search costs five times as much."),
        ),
    ] = "fast"

    @property
    @override
    def effective_base_url(self) -> str:
        is_default_host = self.base_url.startswith(f"{_API}/") or self.base_url == _API
        return _KEYLESS_API if self.keyless and is_default_host else self.base_url

    @property
    @override
    def endpoints(self) -> tuple[str, ...]:
        return ("/v1/search", "/v1/extract", "/mcp")


def get_profile(options: Options) -> ServiceProfile:
    notes = [N_("Parallel receives each query or URL and your IP address, and may log them.")]
    if options.keyless:
        notes.append(
            N_("Keyless calls are for light use, and include a persistent ID for this computer.")
        )
    is_cheap = options.mode in _CHEAP_MODES
    price = Price(
        search=1 if is_cheap else 5,
        fetch=1,
        surcharge_per_extra_result=0.001,
        # The list says "up to 5,000", which is taken to mean the cheap modes.
        free=FreeAllowance(units=5000 if is_cheap else 1000, period="month"),
        read_on=date(2026, 10, 1),
    )
    return ServiceProfile(
        key_url="https://platform.parallel.ai",
        query_limit=200,
        site_filter=SiteFilter() if options.keyless else _SITE_FILTER,
        date_filter=DateFilter(bounds="none" if options.keyless else "start"),
        locale_filter=LocaleFilter() if options.keyless else _LOCALE_FILTER,
        notes=tuple(notes),
        price=FREE if options.keyless else price,
        default_latency_seconds=3,
    )


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    request: dict[str, Any] = {"objective": query, "search_queries": [query]}
    if client.key:
        advanced: dict[str, object] = {"max_results": count}
        advanced |= client.filters.to_fields(country="location")
        sites = client.sites.to_list_fields("include_domains", "exclude_domains")
        if source_policy := sites | client.filters.to_fields(start="after_date"):
            advanced["source_policy"] = source_policy
        request |= {"mode": client.options.mode, "advanced_settings": advanced}
        document = await _post_json(client, "/v1/search", request)
    else:
        document = await _call_tool(client, "web_search", request, Cause.REFUSED)
    hits = [
        Hit(
            url=row.get("url"),
            title=row.get("title"),
            snippet=_join_excerpts(row),
            date=row.get("publish_date"),
        )
        for row in require_rows(document, "results")
    ]
    charge = _compute_charge(client.options, len(hits)) if client.key else None
    return SearchResponse(hits=hits, cost=1, charge=charge)


def _compute_charge(options: Options, result_count: int) -> Charge:
    """Return the list price of a search with `options` that returned `result_count` results."""
    price = get_profile(options).price
    base_price = price.estimate_call_cost(Kind.SEARCH) or 0
    return Charge(amount=base_price + price.compute_surcharge(result_count), currency="USD")


async def fetch_page(client: ServiceClient[Options], url: str) -> FetchResponse:
    if client.key:
        request = {"urls": [url], "advanced_settings": {"full_content": True}}
        document = await _post_json(client, "/v1/extract", request)
    else:
        arguments = {"urls": [url], "full_content": True}
        document = await _call_tool(client, "web_fetch", arguments, Cause.PAGE_UNREADABLE)
    for page in require_rows(document, "results"):
        full_content = page.get("full_content")
        if isinstance(full_content, str) and full_content.strip():
            return FetchResponse(url=page.get("url"), content=full_content, cost=1)
        if parts := _join_excerpts(page):
            return FetchResponse(url=page.get("url"), content=parts, cost=1, truncated=True)
    reasons = [str(row.get("error_type") or "") for row in get_rows(document, "errors")]
    raise CallFailure(Cause.PAGE_UNREADABLE, ", ".join(reasons) or _("the page is empty"))


async def _post_json(client: ServiceClient[Options], path: str, request: object) -> dict[str, Any]:
    response = await client.send("POST", path, request, client.build_key_headers("x-api-key"))
    return _check_response(client, response, response.parse_json())


async def _call_tool(
    client: ServiceClient[Options], name: str, arguments: dict[str, Any], default_cause: Cause
) -> dict[str, Any]:
    """Call the MCP tool `name`. The server accepts this without an `initialize` handshake."""
    params = {"name": name, "arguments": arguments | {"session_id": await client.load_session_id()}}
    response, rpc_message = await mcp.send_rpc_request(
        client.http, client.build_url("/mcp"), "tools/call", params, mcp.ACCEPT
    )
    result = get_object(_check_response(client, response, rpc_message), "result")
    text = mcp.get_result_text(result)
    if result.get("isError"):
        raise CallFailure(_detect_rate_limit(text) or default_cause, text)
    if document := get_object(result, "structuredContent"):
        return document
    check_json_size(text)
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text), dict):
            return parsed
    raise CallFailure(Cause.BAD_RESPONSE, _("the response has no readable data"))


def _check_response(
    client: ServiceClient[Options], response: Response, document: dict[str, Any]
) -> dict[str, Any]:
    if response.is_success and not document.get("error"):
        return document
    message = str(get_object(document, "error").get("message") or document.get("message") or "")
    cause = (
        _detect_rate_limit(message)
        if response.is_success
        else classify_denial(response, client.key)
    )
    raise response.build_failure(message, cause)


def _detect_rate_limit(message: str) -> Cause | None:
    return Cause.RATE_LIMITED if "rate limit" in message.lower() else None


def _join_excerpts(row: dict[str, Any]) -> str:
    excerpts = row.get("excerpts")
    if not isinstance(excerpts, list):
        return ""
    return "\n\n".join(
        excerpt for excerpt in excerpts if isinstance(excerpt, str) and excerpt.strip()
    )


PARALLEL = Provider(
    id="parallel",
    name="Parallel",
    summary=N_("Search and fetch. Up to 5,000 free calls a month, or light use without a key."),
    options=Options,
    service=Service(profile=get_profile, search=search_web, fetch=fetch_page),
)
