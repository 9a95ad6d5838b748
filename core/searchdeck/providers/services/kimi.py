"""Kimi (Moonshot): search, fetch and balance, on the chat key."""

from datetime import date, datetime
from typing import Annotated, Any, override

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _
from searchdeck.net.response import Response
from searchdeck.providers.allowance import Account, build_money_balance
from searchdeck.providers.base import (
    BEIJING,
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
from searchdeck.providers.key_patterns import SK_PREFIX
from searchdeck.providers.options import (
    OPTIONAL_API_ROOT_VALIDATOR,
    REGION_ADVICE,
    KeyVariable,
    Region,
    RequestsPerSecond,
    ServiceOptions,
    suggest_other_region,
)
from searchdeck.providers.price import Price
from searchdeck.providers.wire.page_text import require_page_text
from searchdeck.settings.fields import define_setting
from searchdeck.storage.json_fields import get_number, get_object, require_object, require_rows

_HOSTS = {"china": "api.moonshot.cn", "global": "api.moonshot.ai"}
_KEY_URLS = {"china": "https://platform.kimi.com", "global": "https://platform.kimi.ai"}
_PRICES = {
    "china": Price(search=10, fetch=10, currency="CNY", read_on=date(2026, 9, 1)),
    "global": Price(search=2, fetch=2, read_on=date(2026, 10, 1)),
}
_SEARCH, _FETCH, _BALANCE = "/v1/tools/search", "/v1/tools/fetch", "/v1/users/me/balance"
_ERRORS = ErrorTable(
    codes={
        Cause.SPENT: "exceeded_current_quota_error",
        Cause.RATE_LIMITED: "rate_limited",
        Cause.REFUSED: "security_risk",
    },
    statuses={403: Cause.ACCOUNT},
)
_FETCH_ERRORS = _ERRORS.with_page_errors("security_risk markdown_not_found invalid_url", (408, 504))
_RATE_LIMIT = "requests_per_second"


class Options(ServiceOptions, frozen=True):
    """This provider's settings."""

    base_url: Annotated[
        str,
        define_setting(
            N_("Base URL"),
            N_("The API root. Empty means the region's default."),
            validator=OPTIONAL_API_ROOT_VALIDATOR,
        ),
    ] = ""
    api_key_env: KeyVariable = "MOONSHOT_API_KEY"
    # This is the limit of the lowest tier, which applies until a response reports another.
    requests_per_second: RequestsPerSecond = 1
    region: Annotated[
        Region,
        define_setting(
            N_("Region"),
            N_("Each region issues its own keys."),
            advanced=False,
            labels=(N_("Global (kimi.ai)"), N_("Mainland China (kimi.com)")),
        ),
    ] = "china"

    @property
    @override
    def effective_base_url(self) -> str:
        return self.base_url or f"https://{_HOSTS[self.region]}"

    @property
    @override
    def endpoints(self) -> tuple[str, ...]:
        return (_SEARCH, _FETCH, _BALANCE)

    @property
    @override
    def chat_hosts(self) -> tuple[str, ...]:
        return tuple(_HOSTS.values())


def get_profile(options: Options) -> ServiceProfile:
    return ServiceProfile(
        key_url=_KEY_URLS[options.region],
        query_limit=1000,
        notes=(
            N_("Searches and fetches are billed to the same balance as your chats."),
            N_("Kimi Code subscription keys are not supported."),
        ),
        price=_PRICES[options.region],
        default_latency_seconds=3,
    )


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    document = await _request_json(client, "POST", _SEARCH, {"text_query": query, "limit": count})
    hits = [
        Hit(
            url=row.get("url"),
            title=row.get("title"),
            snippet=row.get("snippet") or row.get("text"),
            date=row.get("date"),
        )
        for row in require_rows(document, "search_results")
    ]
    # A search without hits is not billed.
    return SearchResponse(
        hits=hits,
        cost=1 if hits else 0,
        requests_per_second=client.session_cache.provider_state.get(_RATE_LIMIT),
    )


async def fetch_page(client: ServiceClient[Options], url: str) -> FetchResponse:
    page = await _request_json(client, "POST", _FETCH, {"url": url})
    return FetchResponse(url=page.get("url"), content=require_page_text(page, "markdown"), cost=1)


async def read_balance(client: ServiceClient[Options], _now: datetime) -> Account:
    balance_data = require_object(await _request_json(client, "GET", _BALANCE), "data")
    amount, price = get_number(balance_data, "available_balance"), _PRICES[client.options.region]
    return Account(balances=(build_money_balance(amount, price.currency, price.search),))


async def _request_json(
    client: ServiceClient[Options], method: str, path: str, body: object = None
) -> dict[str, Any]:
    response = await client.send(method, path, body)
    if path == _SEARCH and response.requests_per_second:
        # Cache the limit, because a 429 reports it but produces no `SearchResponse`.
        client.session_cache.provider_state[_RATE_LIMIT] = response.requests_per_second
    if response.status in {401, 403} and not response.body.strip():
        message = _("the account is inactive or suspended") if response.status == 403 else None
        raise _build_failure(client.options, path, response, {"message": message})
    document = response.parse_json()
    if not response.is_success:
        raise _build_failure(client.options, path, response, get_object(document, "error"))
    return document


def _build_failure(
    options: Options, path: str, response: Response, error: dict[str, Any]
) -> CallFailure:
    errors = _FETCH_ERRORS if path == _FETCH else _ERRORS
    failure = errors.build_failure(response, error.get("message"), error.get("type"))
    if failure.cause is not Cause.BAD_KEY or options.base_url:
        return failure
    return CallFailure(
        Cause.BAD_KEY,
        failure.detail,
        next_step=_(REGION_ADVICE),
        suggestion=suggest_other_region(options.region),
    )


KIMI = Provider(
    id="kimi",
    name="Kimi",
    summary=N_("Search and fetch on your Kimi (Moonshot) key, strong in Chinese."),
    options=Options,
    key_pattern=SK_PREFIX,
    languages=("zh",),
    china_options={"region": "china"},
    service=Service(
        profile=get_profile,
        search=search_web,
        fetch=fetch_page,
        allowance=LiveAllowance(read_balance),
        time_zone=BEIJING,
    ),
)
