"""Serper: Google's results."""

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
from searchdeck.providers.price import FreeAllowance, Price
from searchdeck.providers.search_filters import (
    ALL_COUNTRIES,
    GOOGLE_RECENCIES,
    MAJOR_LANGUAGES,
    DateFilter,
    LocaleFilter,
)
from searchdeck.providers.site_filter import QUERY_OPERATOR_FILTER
from searchdeck.storage.json_fields import get_object, require_rows

_MAX_RESULTS = 10
# Google ignores a range in `tbs`, but applies the query operators.
_DATE_FILTER = DateFilter(
    bounds="either",
    recencies=GOOGLE_RECENCIES,
    uses_query_operators=True,
    accepts_equal_bounds=False,
)
_LOCALE_FILTER = LocaleFilter(
    countries={code: code.lower() for code in ALL_COUNTRIES}, languages=MAJOR_LANGUAGES
)
# Serper has no error codes, so the message is matched instead.
_ERRORS = ErrorTable(codes={Cause.SPENT: "*not?enough?credits*"}, statuses={403: Cause.BAD_KEY})


class Options(ServiceOptions, frozen=True):
    """This provider's settings."""

    base_url: BaseUrl = "https://google.serper.dev"
    api_key_env: KeyVariable = "SERPER_API_KEY"


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    headers = client.build_key_headers("X-API-KEY")
    filters = client.filters.to_fields(recency="tbs", country="gl", language="hl")
    response = await client.send(
        "POST", "/search", {"q": query, "num": min(count, _MAX_RESULTS), **filters}, headers
    )
    document = response.parse_json()
    if not response.is_success:
        message = document.get("message")
        raise _ERRORS.build_failure(response, message, message)
    answer_box, results = get_object(document, "answerBox"), require_rows(document, "organic")
    if answer_box.get("link") and answer_box.get("snippet"):
        others = [row for row in results if row.get("link") != answer_box["link"]]
        results = [answer_box, *others]
    hits = [
        Hit(
            url=row.get("link"),
            title=row.get("title"),
            snippet=row.get("snippet"),
            date=row.get("date"),
        )
        for row in results
    ]
    return SearchResponse(hits=hits, cost=1, answer=answer_box.get("answer"))


SERPER = Provider(
    id="serper",
    name="Serper",
    summary=N_("Google results. 2,500 free searches at sign-up."),
    options=Options,
    key_pattern=KeyPattern(r"[0-9a-f]{40}", is_shared=True),
    service=Service(
        profile=ServiceProfile(
            key_url="https://serper.dev",
            query_limit=2000,
            site_filter=QUERY_OPERATOR_FILTER,
            date_filter=_DATE_FILTER,
            locale_filter=_LOCALE_FILTER,
            price=Price(
                search=1, free=FreeAllowance(units=2500, period="once"), read_on=date(2026, 10, 1)
            ),
        ),
        search=search_web,
    ),
)
