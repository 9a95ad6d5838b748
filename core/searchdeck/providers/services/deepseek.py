"""DeepSeek's Search and Fetch API, on the chat key. Nothing of the conversation is sent."""

import re
from contextlib import suppress
from datetime import date, datetime
from typing import Annotated, Any, override

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _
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
from searchdeck.providers.options import BaseUrl, KeyVariable, ServiceOptions
from searchdeck.providers.price import Currency, Price
from searchdeck.providers.search_filters import DateFilter, LocaleFilter, map_codes
from searchdeck.providers.site_filter import QUERY_OPERATOR_FILTER
from searchdeck.providers.wire.page_text import require_page_text
from searchdeck.settings.fields import define_setting
from searchdeck.storage.json_fields import get_number, get_object, require_rows

_HOST = "api.deepseek.com"
_SEARCH, _FETCH, _BALANCE = "/v1/tools/search", "/v1/tools/fetch", "/user/balance"
_PRICE_PER_THOUSAND = {"USD": 0.75, "CNY": 5}
_MAX_URL_LENGTH = 8192
_ERRORS = ErrorTable(
    codes={Cause.BAD_KEY: "authentication_error"}, statuses={403: Cause.ACCOUNT, 408: Cause.TIMEOUT}
)
_FETCH_ERRORS = _ERRORS.with_page_errors("not_found_error", (403, 404, 408, 504))
_ESCAPED_PUNCTUATION = re.compile(r"\\([!-/:-@\[-`{-~])")


class Options(ServiceOptions, frozen=True):
    """This provider's settings."""

    base_url: BaseUrl = f"https://{_HOST}"
    api_key_env: KeyVariable = "DEEPSEEK_API_KEY"
    currency: Annotated[
        Currency,
        define_setting(
            N_("Billing currency"),
            N_("The currency of your balance, used for spending estimates."),
            advanced=False,
            labels=(N_("US dollars"), N_("Chinese yuan")),
        ),
    ] = "USD"

    @property
    @override
    def endpoints(self) -> tuple[str, ...]:
        # The last is the base path that DSH's own settings show.
        return (_SEARCH, _FETCH, _BALANCE, "/anthropic/v1")

    @property
    @override
    def chat_hosts(self) -> tuple[str, ...]:
        return (_HOST,)


def get_profile(options: Options) -> ServiceProfile:
    per_thousand = _PRICE_PER_THOUSAND[options.currency]
    return ServiceProfile(
        key_url="https://platform.deepseek.com/api_keys",
        query_limit=128,
        site_filter=QUERY_OPERATOR_FILTER,
        date_filter=DateFilter(bounds="either", uses_query_operators=True),
        locale_filter=LocaleFilter(languages=map_codes("en zh"), uses_language_operator=True),
        notes=(N_("Searches and fetches are billed to the same balance as your chats."),),
        price=Price(
            search=per_thousand,
            fetch=per_thousand,
            currency=options.currency,
            read_on=date(2026, 11, 1),
        ),
    )


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    document = await _request_json(client, "POST", _SEARCH, {"query": query, "count": count})
    hits = [_parse_hit(row) for row in require_rows(document, "results")]
    # A search without hits is not billed.
    return SearchResponse(hits=hits, cost=1 if hits else 0)


async def fetch_page(client: ServiceClient[Options], url: str) -> FetchResponse:
    if len(url) > _MAX_URL_LENGTH:
        raise CallFailure(Cause.PAGE_UNREADABLE, _("the URL is too long"))
    escaped = require_page_text(
        await _request_json(client, "POST", _FETCH, {"url": url}), "content"
    )
    return FetchResponse(url=url, content=_ESCAPED_PUNCTUATION.sub(r"\1", escaped), cost=1)


async def read_balance(client: ServiceClient[Options], _now: datetime) -> Account:
    document = await _request_json(client, "GET", _BALANCE)
    balances = []
    for row in require_rows(document, "balance_infos"):
        currency, amount = str(row.get("currency")), get_number(row, "total_balance")
        if currency in _PRICE_PER_THOUSAND and amount is not None:
            balances.append(build_money_balance(amount, currency, _PRICE_PER_THOUSAND[currency]))
    # An account may list an empty balance in the currency that it does not use.
    funded = [balance for balance in balances if balance.remaining]
    return Account(balances=tuple(funded or balances[:1]))


async def _request_json(
    client: ServiceClient[Options], method: str, path: str, body: object = None
) -> dict[str, Any]:
    response = await client.send(method, path, body)
    document = response.parse_json()
    if response.is_success:
        return document
    # `error.code` has the same value for every error, so `error.type` is used.
    error, errors = get_object(document, "error"), _FETCH_ERRORS if path == _FETCH else _ERRORS
    raise errors.build_failure(response, error.get("message"), error.get("type"))


def _parse_hit(row: dict[str, Any]) -> Hit:
    return Hit(
        url=row.get("url"),
        title=row.get("title"),
        snippet=row.get("summary") or row.get("snippet"),
        date=_parse_publication_date(row.get("date")),
    )


def _parse_publication_date(timestamp: object) -> str | None:
    """Return the date of `timestamp`, which is midnight in Beijing expressed in UTC."""
    with suppress(ValueError, OverflowError):
        parsed_time = datetime.fromisoformat(str(timestamp))
        in_beijing = parsed_time.astimezone(BEIJING) if parsed_time.tzinfo else parsed_time
        return in_beijing.date().isoformat()
    return None


DEEPSEEK = Provider(
    id="deepseek",
    name="DeepSeek",
    summary=N_("Search and fetch on your DeepSeek key, for far less than DSH's own search costs."),
    options=Options,
    key_pattern=SK_PREFIX,
    languages=("zh", "en"),
    china_options={"currency": "CNY"},
    service=Service(
        profile=get_profile,
        search=search_web,
        fetch=fetch_page,
        allowance=LiveAllowance(read_balance),
        time_zone=BEIJING,
    ),
)
