"""Harness model: web search through the Responses API of a model provider set up in DSH."""

import re
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _
from searchdeck.net.response import Response
from searchdeck.providers.base import (
    MODEL_TURN_SECONDS,
    Provider,
    SearchResponse,
    Service,
    ServiceClient,
    ServiceProfile,
)
from searchdeck.providers.error_table import ErrorTable
from searchdeck.providers.key_patterns import SK_PREFIX as SK_PREFIX
from searchdeck.providers.key_patterns import KeyPattern as KeyPattern
from searchdeck.providers.price import FREE as FREE
from searchdeck.providers.price import IN_PLAN as IN_PLAN
from searchdeck.providers.price import UNKNOWN_PRICE
from searchdeck.providers.price import Charge as Charge
from searchdeck.providers.price import Currency as Currency
from searchdeck.providers.price import FreeAllowance as FreeAllowance
from searchdeck.providers.price import Price as Price
from searchdeck.providers.search_filters import ALL_COUNTRIES, LocaleFilter
from searchdeck.providers.services.responses.options import Endpoint, Options
from searchdeck.providers.services.responses.parsing import (
    ResponseAccumulator,
    parse_search_response,
)
from searchdeck.providers.site_filter import SiteFilter
from searchdeck.storage.json_fields import get_number, get_object, get_timestamp

# Fallback values for fields that a gateway rejects by name; None drops the field. A rejected
# request is not billed.
_FIELD_FALLBACKS: dict[str, object] = {
    "stream": True,
    "include": None,
    "tool_choice": None,
    "reasoning": None,
    "instructions": "Search the web, and answer briefly with sources.",
}
_FILTERS = "filters"
_LOCATION = "user_location"
_FILTER_ERROR_PATTERN = re.compile("filters|allowed_domains", re.IGNORECASE)
# Relays report an empty balance as 403, and an exhausted quota window as 429.
_ERRORS = ErrorTable(
    codes={
        Cause.SPENT: "*insufficient_*quota* *insufficient_*balance* *usage_limit*",
        Cause.RATE_LIMITED: "*rate_limit*",
        Cause.BAD_KEY: "invalid_api_key",
        Cause.WRONG_SETTING: "model_not_found",
        Cause.REFUSED: "*content*",
    },
    statuses={
        200: Cause.OUTAGE,
        400: Cause.WRONG_SETTING,
        403: Cause.ACCOUNT,
        404: Cause.WRONG_SETTING,
    },
)
_MAX_RESET_SECONDS = 366 * 86_400
_ADVICE_BY_CAUSE = {
    Cause.WRONG_SETTING: N_(
        "Check that the model supports web search, or try the other search tool."
    ),
    Cause.BAD_KEY: N_("Check this provider's key in DSH."),
    Cause.ACCOUNT: N_(
        "Check that the key has access to this model and to web search in your region."
    ),
}
_BASE_URL_ADVICE = N_(
    "Check that the provider's base URL in DSH serves the Responses API for this model."
)


async def search_web(client: ServiceClient[Endpoint], query: str, _count: int) -> SearchResponse:
    endpoint = client.options
    headers = {
        name.lower(): value for name, value in (*endpoint.headers, *client.bearer_headers.items())
    }
    overrides, prompt = client.session_cache.provider_state, f"Search the web for: {query}"
    if client.sites.include:
        # A gateway may silently ignore the filter.
        prompt += " " + " OR ".join(f"site:{host}" for host in client.sites.include)
    country = None if _LOCATION in overrides else client.filters.country
    while True:
        filtered = () if _FILTERS in overrides else client.sites.include
        events, request = (
            ResponseAccumulator(),
            _build_request(endpoint, prompt, filtered, country) | overrides,
        )
        request = {name: value for name, value in request.items() if value is not None}
        http_response = await client.http.request(
            "POST", endpoint.url, headers, request, events.handle_event
        )
        response = events.build_response() if http_response.streamed else _parse_body(http_response)
        if http_response.is_success and not response.get("error"):
            return parse_search_response(response)
        failure = _build_failure(http_response, response)
        if (
            http_response.status == 400
            and filtered
            and _FILTER_ERROR_PATTERN.search(failure.detail)
        ):
            overrides[_FILTERS] = None
            continue
        rejected_fields = (
            name
            for name in _FIELD_FALLBACKS
            if name in failure.detail.lower().replace("upstream", "")
        )
        field = next(
            (name for name in rejected_fields if request.get(name) != _FIELD_FALLBACKS[name]), None
        )
        if http_response.status == 400 and field is None and country:
            # A gateway may reject the location without naming it.
            country = None
            if _LOCATION in failure.detail:
                overrides[_LOCATION] = None
            continue
        if http_response.status != 400 or field is None:
            raise failure
        overrides[field] = _FIELD_FALLBACKS[field]


def _build_request(
    endpoint: Endpoint, prompt: str, sites: tuple[str, ...], country: str | None
) -> dict[str, Any]:
    on_openrouter = urlsplit(endpoint.url).hostname == "openrouter.ai"
    tool: dict[str, Any] = {
        "type": "openrouter:web_search" if on_openrouter else endpoint.search_tool
    }
    if sites and tool["type"] == "web_search":
        tool[_FILTERS] = {"allowed_domains": sites}
    if country and not on_openrouter:
        tool[_LOCATION] = {"type": "approximate", "country": country}
    return {
        "model": endpoint.model,
        "input": [{"role": "user", "content": [{"type": "input_text", "text": prompt}]}],
        "tools": [tool],
        "tool_choice": "required",
        "include": ["web_search_call.action.sources"],
        "reasoning": {"effort": endpoint.reasoning_effort} if endpoint.reasoning_effort else None,
        "store": False,
        "stream": False,
    }


def _parse_body(http_response: Response) -> dict[str, Any]:
    try:
        return http_response.parse_json()
    except CallFailure as failure:
        if http_response.status == 404:
            raise failure.copy_with(next_step=_(_BASE_URL_ADVICE)) from None
        raise


def _build_failure(http_response: Response, response: dict[str, Any]) -> CallFailure:
    error = get_object(response, "error") or response
    message = str(error.get("message") or response.get("error") or response.get("detail") or "")
    # xAI rejects an invalid key with 400 and no specific code.
    inferred_code = (
        "invalid_api_key" if http_response.status == 400 and "api key" in message.lower() else ""
    )
    failure = _ERRORS.build_failure(
        http_response, message, error.get("code"), error.get("type"), inferred_code
    )
    if failure.cause is Cause.SPENT:
        return _build_quota_failure(failure, error)
    if failure.cause is Cause.WRONG_SETTING and http_response.status == 404:
        return failure.copy_with(next_step=_(_BASE_URL_ADVICE))
    advice = _ADVICE_BY_CAUSE.get(failure.cause)
    return failure.copy_with(next_step=_(advice)) if advice else failure


def _build_quota_failure(failure: CallFailure, error: dict[str, Any]) -> CallFailure:
    seconds = get_number(error, "resets_in_seconds") or 0
    wait = timedelta(seconds=seconds) if 0 < seconds < _MAX_RESET_SECONDS else None
    retry = wait or get_timestamp(error, "resets_at") or failure.retry
    return CallFailure(Cause.SPENT, failure.detail, retry=retry)


RESPONSES = Provider(
    id="responses",
    name=N_("Harness model"),
    summary=N_("Search through a model that you have already set up in DeepSeek Harness."),
    options=Options,
    languages=("en", "zh"),
    uses_dsh_models=True,
    service=Service(
        profile=ServiceProfile(
            query_limit=2000,
            site_filter=SiteFilter(max_included=20),
            locale_filter=LocaleFilter(countries=ALL_COUNTRIES),
            price=UNKNOWN_PRICE,
            default_latency_seconds=MODEL_TURN_SECONDS,
            notes=(
                N_(
                    "Each search is a model call of about 10,000 tokens, billed by the model's"
                    " provider."
                ),
            ),
        ),
        search=search_web,
    ),
)
