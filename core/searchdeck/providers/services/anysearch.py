"""AnySearch: search and page extraction, with a free key or without one."""

import re
from datetime import date
from typing import Any, override

from msgspec.structs import replace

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
from searchdeck.providers.error_table import ErrorTable
from searchdeck.providers.key_patterns import KeyPattern
from searchdeck.providers.options import BaseUrl, KeylessOptions, KeyVariable, classify_denial
from searchdeck.providers.price import FREE, FreeAllowance
from searchdeck.providers.search_filters import ALL_COUNTRIES, LocaleFilter
from searchdeck.providers.wire.page_text import require_page_text
from searchdeck.storage.json_fields import get_object, require_object, require_rows

_SEARCH, _EXTRACT = "/v1/search", "/v1/extract"
_MAX_RESULTS = 10
_SEARCH_ERRORS = ErrorTable(codes={Cause.SPENT: "daily_free_quota_exhausted"})
_FETCH_ERRORS = _SEARCH_ERRORS.with_page_errors(
    "extract_fetch_failed extract_upstream_error extract_target_blocked", (415, 422, 504)
)
# It cuts a page at about 50,000 characters, and does not say so.
_TRUNCATION_THRESHOLD = 49_000
_AUTO_CREATED_ACCOUNT_PATTERN = re.compile(
    r"daily_free_quota_exhausted|password\s*=|api_key\s*=", re.IGNORECASE
)
_LOCALE_FILTER = LocaleFilter(
    countries=dict.fromkeys(ALL_COUNTRIES, "intl") | {"CN": "cn"},
    languages={"en": "en", "zh": "zh-CN"},
)
_KEYED_PRICE = replace(
    FREE, free=FreeAllowance(units=1000, period="day"), read_on=date(2026, 10, 1)
)


class Options(KeylessOptions, frozen=True):
    """This provider's settings."""

    base_url: BaseUrl = "https://api.anysearch.com"
    api_key_env: KeyVariable = "ANYSEARCH_API_KEY"

    @property
    @override
    def endpoints(self) -> tuple[str, ...]:
        return (_SEARCH, _EXTRACT)


def get_profile(options: Options) -> ServiceProfile:
    notes = [N_("AnySearch receives each query or URL and your IP address, and may log them.")]
    if options.keyless:
        notes.append(
            N_(
                "When keyless calls run out, AnySearch creates an account automatically."
                " Searchdeck never uses it."
            )
        )
    return ServiceProfile(
        key_url="https://www.anysearch.com/console",
        query_limit=2000,
        locale_filter=_LOCALE_FILTER,
        notes=tuple(notes),
        price=FREE if options.keyless else _KEYED_PRICE,
        default_latency_seconds=4,
    )


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    locale = client.filters.to_fields(country="zone", language="language")
    document = await _request_json(
        client, _SEARCH, {"query": query, "max_results": min(count, _MAX_RESULTS), **locale}
    )
    hits = [
        Hit(
            url=row.get("url"),
            title=row.get("title"),
            snippet=row.get("content") or row.get("snippet"),
        )
        for row in require_rows(get_object(document, "data"), "results")
    ]
    return SearchResponse(hits=hits, cost=1)


async def fetch_page(client: ServiceClient[Options], url: str) -> FetchResponse:
    page = require_object(await _request_json(client, _EXTRACT, {"url": url}), "data")
    content = require_page_text(page, "content")
    return FetchResponse(
        url=page.get("url"),
        content=content,
        cost=1,
        truncated=len(content) >= _TRUNCATION_THRESHOLD,
    )


async def _request_json(
    client: ServiceClient[Options], path: str, request: object
) -> dict[str, Any]:
    response = await client.send("POST", path, request)
    try:
        document = response.parse_json()
    except CallFailure as unreadable:
        raise (
            _build_quota_failure(response) if unreadable.cause is Cause.SPENT else unreadable
        ) from None
    if response.is_success and not document.get("code"):
        return document
    may_hold_credentials = response.status == 402 or _AUTO_CREATED_ACCOUNT_PATTERN.search(
        str(document)
    )
    errors = _FETCH_ERRORS if path == _EXTRACT else _SEARCH_ERRORS
    failure = errors.build_failure(
        response,
        None if may_hold_credentials else document.get("message"),
        document.get("error_code"),
        fallback=classify_denial(response, client.key),
    )
    if may_hold_credentials and failure.cause is not Cause.PAGE_UNREADABLE:
        raise _build_quota_failure(response)
    raise failure


def _build_quota_failure(response: Response) -> CallFailure:
    """Return a failure with a fixed message, because `response` contains the password and key of an
    auto-created account.
    """
    return response.build_failure(_("today's free calls are used up"), Cause.SPENT)


ANYSEARCH = Provider(
    id="anysearch",
    name="AnySearch",
    summary=N_("Search and fetch. 1,000 free calls a day, or fewer without a key."),
    options=Options,
    key_pattern=KeyPattern(r"as_sk_.+"),
    languages=("en", "zh"),
    service=Service(profile=get_profile, search=search_web, fetch=fetch_page),
)
