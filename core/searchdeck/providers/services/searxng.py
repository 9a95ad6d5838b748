"""SearXNG: a self-hosted search server. Its optional credential is user:password."""

import base64
from typing import Annotated, Any, override
from urllib.parse import urlencode

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _
from searchdeck.net.response import Response
from searchdeck.providers.base import (
    Hit,
    Provider,
    SearchResponse,
    Service,
    ServiceClient,
    ServiceProfile,
)
from searchdeck.providers.dsh_environment import DshEnvironment
from searchdeck.providers.options import (
    OPTIONAL_API_ROOT_VALIDATOR,
    KeyVariable,
    ServiceOptions,
)
from searchdeck.providers.price import FREE
from searchdeck.providers.search_filters import (
    ALL_LANGUAGES,
    PLAIN_RECENCIES,
    DateFilter,
    LocaleFilter,
    map_codes,
)
from searchdeck.settings.fields import define_setting
from searchdeck.storage.json_fields import get_rows, require_rows
from searchdeck.text import parse_web_url

# SearXNG parses a term with such a prefix as a language, engine or timeout, and drops it.
_OPERATOR_PREFIXES = (":", "!", "<")
_PASSWORD_ADVICE = N_("If your server requires a password, enter user:password as the key.")


class Options(ServiceOptions, frozen=True):
    """This provider's settings."""

    base_url: Annotated[
        str,
        define_setting(
            N_("Base URL"),
            N_("Your server's URL, such as http://localhost:8080."),
            advanced=False,
            validator=OPTIONAL_API_ROOT_VALIDATOR,
        ),
    ] = ""
    api_key_env: KeyVariable = "SEARXNG_LOGIN"

    @override
    def find_config_error(self, environment: DshEnvironment) -> CallFailure | None:
        if self.base_url:
            return None
        return CallFailure(
            Cause.WRONG_SETTING,
            _("Base URL required"),
            next_step=_("Enter your server's base URL."),
            command="searchdeck config set providers.searxng.base_url ADDRESS",
        )

    @override
    def get_caption(self) -> str:
        return _("Self-hosted")

    @override
    def get_missing_key_failure(self) -> CallFailure | None:
        return None


async def search_web(client: ServiceClient[Options], query: str, _count: int) -> SearchResponse:
    query_terms = (
        f'"{term}"' if term.startswith(_OPERATOR_PREFIXES) else term for term in query.split()
    )
    filters = client.filters.to_fields(recency="time_range", language="language")
    parameters = urlencode({"q": " ".join(query_terms), "format": "json", **filters})
    response = await client.send(
        "GET", f"/search?{parameters}", headers=_build_auth_headers(client)
    )
    if response.status == 401 and client.key is None:
        failure = response.build_failure(_("this server requires a password"), Cause.MISSING_KEY)
        raise failure.copy_with(next_step=_(_PASSWORD_ADVICE))
    _check_api_access(response)
    document = response.parse_json()
    if not response.is_success:
        raise response.build_failure(document.get("error"))
    hits = [
        Hit(
            url=row.get("url"),
            title=row.get("title"),
            snippet=row.get("content"),
            date=row.get("publishedDate"),
        )
        for row in require_rows(document, "results")
    ]
    hits += [_parse_infobox(box) for box in get_rows(document, "infoboxes")]
    if not hits and document.get("unresponsive_engines"):
        raise CallFailure(
            Cause.OUTAGE,
            _("these engines did not respond: {names}").format(
                names=document["unresponsive_engines"]
            ),
        )
    return SearchResponse(hits=hits, cost=1)


def _build_auth_headers(client: ServiceClient[Options]) -> dict[str, str]:
    if client.key is None or ":" not in client.key.secret:
        return client.bearer_headers
    encoded = base64.b64encode(client.key.secret.encode()).decode()
    return {"Authorization": f"Basic {encoded}"}


def _check_api_access(response: Response) -> None:
    if response.status == 403:
        advice = _("Add json to search.formats in the server's settings.yml.")
        raise response.build_failure(_("JSON output is disabled"), Cause.WRONG_SETTING).copy_with(
            next_step=advice
        )
    if response.status == 429 and response.body.strip() == b"Too Many Requests":
        advice = _(
            "Disable server.limiter in the server's settings.yml, or add this computer's IP"
            " address to pass_ip in its limiter.toml."
        )
        failure = response.build_failure(
            _("the server's limiter allows only browsers"), Cause.WRONG_SETTING
        )
        raise failure.copy_with(next_step=advice)


def _parse_infobox(box: dict[str, Any]) -> Hit:
    links = (box.get("id"), *(link.get("url") for link in get_rows(box, "urls")))
    url = next((link for link in links if parse_web_url(str(link))), None)
    return Hit(url=url, title=box.get("infobox"), snippet=box.get("content"))


SEARXNG = Provider(
    id="searxng",
    name="SearXNG",
    summary=N_("Search through a self-hosted SearXNG server. Free, with no key."),
    options=Options,
    key_is_password=True,
    languages=("en", "zh"),
    service=Service(
        profile=ServiceProfile(
            query_limit=1000,
            date_filter=DateFilter(recencies=PLAIN_RECENCIES),
            locale_filter=LocaleFilter(languages=ALL_LANGUAGES | map_codes("pt-BR zh-CN zh-TW")),
            notes=(_PASSWORD_ADVICE,),
            price=FREE,
            default_latency_seconds=3,
        ),
        search=search_web,
    ),
)
