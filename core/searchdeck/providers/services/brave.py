"""Brave Search. Response headers report the key's rate limit and, on legacy plans, its monthly
quota.
"""

import html
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _
from searchdeck.net.response import Response
from searchdeck.providers.allowance import Account, Balance
from searchdeck.providers.base import (
    Hit,
    MonthlyCapAllowance,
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
    MonthlyCap,
    RequestsPerSecond,
)
from searchdeck.providers.price import FreeAllowance, Price
from searchdeck.providers.search_filters import (
    MAJOR_MARKET_CODES,
    DateFilter,
    LocaleFilter,
    map_codes,
    map_recencies,
)
from searchdeck.providers.site_filter import QUERY_OPERATOR_FILTER
from searchdeck.storage.json_fields import get_number, get_object, get_rows, require_rows

_ERRORS = ErrorTable(
    codes={
        Cause.BAD_KEY: "SUBSCRIPTION_TOKEN_INVALID",
        Cause.SPENT: "QUOTA_LIMITED",
        Cause.RATE_LIMITED: "RATE_LIMITED",
    }
)
_MAX_WORDS = 50
_DATE_FILTER = DateFilter(bounds="both", recencies=map_recencies("pd", "pw", "pm", "py"))
# Brave rejects any other code with HTTP 422.
_LOCALE_FILTER = LocaleFilter(
    countries=map_codes(MAJOR_MARKET_CODES),
    languages=map_codes(
        "ar bg bn ca cs da de el en en-GB es et eu fi fr gl gu he hi hr hu is it kn ko lt lv ml mr"
        " ms nb nl pa pl pt-BR pt-PT ro ru sk sl sr sv ta te th tr uk vi",
        str.lower,
    )
    | {"ja": "jp", "no": "nb", "pt": "pt-br", "zh": "zh-hans", "zh-TW": "zh-hant"},
)
# The user can raise the spending limit at any time, and only a search shows that.
_SPENDING_LIMIT_RETRY_DELAY = timedelta(hours=1)


class Options(LiveQuotaOptions, frozen=True):
    """This provider's settings."""

    base_url: BaseUrl = "https://api.search.brave.com"
    api_key_env: KeyVariable = "BRAVE_API_KEY"
    requests_per_second: RequestsPerSecond = 1
    # Brave bills whatever goes past its free credit.
    monthly_cap: MonthlyCap = 1000


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    filters = client.filters.to_period_field("freshness", "{start}to{end}")
    filters |= client.filters.to_fields(country="country", language="search_lang")
    parameters = urlencode({"q": query, "count": count, "text_decorations": "false", **filters})
    headers = client.build_key_headers("X-Subscription-Token")
    response = await client.send("GET", f"/res/v1/web/search?{parameters}", headers=headers)
    document = response.parse_json()
    if not response.is_success:
        raise _build_failure(response, get_object(document, "error"))
    # With no hits, the response omits `web`.
    is_brave_response = document.get("type") == "search" or get_object(document, "query")
    read_rows = get_rows if is_brave_response else require_rows
    return SearchResponse(
        hits=[_parse_hit(row) for row in read_rows(get_object(document, "web"), "results")],
        cost=1,
        account=_parse_monthly_quota(response.headers),
        requests_per_second=response.requests_per_second,
    )


def _parse_hit(row: dict[str, Any]) -> Hit:
    return Hit(
        url=row.get("url"),
        title=_unescape_html(row.get("title")),
        snippet=_unescape_html(row.get("description")),
        date=row.get("page_age"),
    )


def _unescape_html(text: object) -> str | None:
    return html.unescape(text) if isinstance(text, str) else None


def _build_failure(response: Response, error: dict[str, Any]) -> CallFailure:
    message, code = error.get("detail"), str(error.get("code"))
    if code != "USAGE_LIMIT_EXCEEDED":
        return _ERRORS.build_failure(response, message, code)
    spent, limit = (
        get_number(get_object(error, "meta"), name) for name in ("current_spend", "usage_limit")
    )
    if spent is not None and limit is not None:
        message = _("${spent:.2f} used of your ${limit:.2f} spending limit at Brave").format(
            spent=spent, limit=limit
        )
    return CallFailure(
        Cause.SPENT, response.build_failure(message).detail, retry=_SPENDING_LIMIT_RETRY_DELAY
    )


def _parse_monthly_quota(headers: Mapping[str, str]) -> Account | None:
    """Return the monthly quota in `headers`.

    Each header has the per-second value, then the monthly one; a limit of 0 means none.
    """
    with suppress(KeyError, ValueError, IndexError, OverflowError):
        limit, remaining, seconds = (
            int(headers[f"x-ratelimit-{name}"].split(",")[1])
            for name in ("limit", "remaining", "reset")
        )
        resets_at = datetime.now(UTC) + timedelta(seconds=seconds)
        month = Balance(
            label=N_("Month"),
            unit=N_("calls"),
            remaining=remaining,
            limit=limit,
            resets_at=resets_at,
            period_hours=720,
        )
        return Account((month,)) if limit else Account()
    return None


BRAVE = Provider(
    id="brave",
    name="Brave",
    summary=N_("Search from Brave's own index. 1,000 free calls a month, with a card on file."),
    options=Options,
    key_pattern=KeyPattern(r"BSA[\w-]{20,}"),
    service=Service(
        profile=ServiceProfile(
            key_url="https://api-dashboard.search.brave.com",
            query_limit=400,
            word_limit=_MAX_WORDS,
            site_filter=QUERY_OPERATOR_FILTER,
            date_filter=_DATE_FILTER,
            locale_filter=_LOCALE_FILTER,
            price=Price(
                search=5,
                free=FreeAllowance(units=1000, period="month", credit=5),
                read_on=date(2026, 10, 1),
            ),
            notes=(N_("Brave bills calls beyond that, so the monthly cap defaults to 1,000."),),
        ),
        search=search_web,
        allowance=MonthlyCapAllowance(),
    ),
)
