"""GLM's options, and the service profile for each region, billing type and search route."""

import re
from datetime import date
from typing import Annotated, Literal, Self, override
from urllib.parse import urlsplit

from msgspec.structs import replace

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _
from searchdeck.providers.base import MODEL_TURN_SECONDS, ServiceProfile
from searchdeck.providers.dsh_environment import DshEnvironment
from searchdeck.providers.options import (
    OPTIONAL_API_ROOT_VALIDATOR,
    KeyVariable,
    LiveQuotaOptions,
    Region,
    Timeout,
    is_api_root,
)
from searchdeck.providers.price import (
    IN_PLAN,
    Currency,
    Price,
)
from searchdeck.providers.search_filters import (
    ALL_COUNTRIES,
    CAMEL_CASE_RECENCIES,
    DateFilter,
    LocaleFilter,
)
from searchdeck.providers.site_filter import SiteFilter
from searchdeck.settings.fields import Validator, define_setting

HOSTS = {"global": "https://api.z.ai", "china": "https://open.bigmodel.cn"}
BASE_URL_VARIABLE = "GLM_SEARCH_BASE_URL"

_KEY_URLS = {
    "global": "https://z.ai/manage-apikey/apikey-list",
    "china": "https://bigmodel.cn/usercenter/proj-mgmt/apikeys",
}
_OFFICIAL_DOMAINS = (".z.ai", ".bigmodel.cn")
_ANTHROPIC_ROOT = "/api/anthropic/v1"
_OTHER_ROUTE = re.compile(r"/api/((coding/)?paas/v4|mcp)(/.*)?$")
_FINGERPRINTS_VALIDATOR = Validator(
    re.compile(r"([0-9a-f]{12}(, |$))*").fullmatch, N_("a list of key fingerprints, not keys")
)
_PLAN_TERMS = N_(
    "Z.AI limits Coding Plan use to the tools it lists, and may throttle or ban other use."
)


class Options(LiveQuotaOptions, frozen=True):
    """This provider's settings."""

    base_url: Annotated[
        str,
        define_setting(
            N_("Base URL"),
            N_(
                "The Anthropic-compatible API root. Empty means GLM_SEARCH_BASE_URL, or else the"
                " region's default."
            ),
            validator=OPTIONAL_API_ROOT_VALIDATOR,
        ),
    ] = ""
    api_key_env: KeyVariable = "ZAI_API_KEY"
    timeout_seconds: Timeout = 120
    region: Annotated[
        Region,
        define_setting(
            N_("Region"),
            N_("Each region issues its own keys."),
            advanced=False,
            labels=(N_("Global (z.ai)"), N_("Mainland China (bigmodel.cn)")),
        ),
    ] = "global"
    billing: Annotated[
        Literal["plan", "balance"],
        define_setting(
            N_("Key type"),
            N_("Selects the endpoints. Billing depends on the key type shown in Z.AI's console."),
            advanced=False,
            labels=(N_("Coding Plan key"), N_("Standard key (balance)")),
        ),
    ] = "plan"
    plan_keys: Annotated[
        tuple[str, ...],
        define_setting(
            N_("Known plan keys"),
            N_("Keys marked with “This is a plan key”. Their plan is not checked."),
            validator=_FINGERPRINTS_VALIDATOR,
        ),
    ] = ()
    search_route: Annotated[
        Literal["model", "direct"],
        define_setting(
            N_("Search method"),
            N_("The direct tool makes no model call. Fetch always uses the direct tool."),
            labels=(N_("Model call"), N_("Direct tool")),
        ),
    ] = "model"
    model: Annotated[str, define_setting(N_("Model"), N_("The model used for search."))] = "glm-5.3"
    vision_model: Annotated[
        str, define_setting(N_("Vision model"), N_("The model used for image reading."))
    ] = "glm-5.3-flash"
    max_tokens: Annotated[
        int,
        define_setting(
            N_("Max tokens"), N_("The limit for one model response."), ge=256, le=65_536
        ),
    ] = 4096
    max_uses: Annotated[
        int,
        define_setting(
            N_("Max searches"), N_("The limit on model searches per query."), ge=1, le=10
        ),
    ] = 5

    @override
    def resolve(self, environment: DshEnvironment) -> Self:
        base_url = (
            self.base_url
            or (environment.get_variable(BASE_URL_VARIABLE) or "").strip()
            or HOSTS[self.region]
        )
        if not is_api_root(base_url):
            advice = _("Fix or unset {name}.").format(name=BASE_URL_VARIABLE)
            raise CallFailure(Cause.WRONG_SETTING, _("the base URL is invalid"), next_step=advice)
        # The console also shows the base URLs of the other APIs.
        root = _OTHER_ROUTE.sub(_ANTHROPIC_ROOT, base_url.rstrip("/").removesuffix("/messages"))
        # Also accept the host alone, or the root without /v1 that other clients use.
        path = urlsplit(root).path
        missing = _ANTHROPIC_ROOT.removeprefix(path) if path in {"", "/api/anthropic"} else ""
        return replace(self, base_url=root + missing)

    @property
    def host(self) -> str:
        return urlsplit(self.base_url)._replace(path="").geturl()

    @property
    def is_official_host(self) -> bool:
        """Whether the host belongs to Z.AI or Zhipu. Any other host is a relay."""
        return f".{urlsplit(self.base_url).hostname}".rstrip(".").endswith(_OFFICIAL_DOMAINS)


_MCP_LOCATIONS = dict.fromkeys(ALL_COUNTRIES, "us") | {"CN": "cn"}


def get_profile(options: Options) -> ServiceProfile:
    direct, on_plan = options.search_route == "direct", options.billing == "plan"
    if not direct:
        cost = N_("A search is billed as one model call plus its search calls.")
    elif on_plan:
        cost = N_("A search costs 1.2 credits, or one of the month's calls on an older plan.")
    elif options.region == "china":
        cost = N_("A search costs about ¥0.01.")
    else:
        cost = N_("A search costs about $0.01.")
    return ServiceProfile(
        key_url=_KEY_URLS[options.region],
        query_limit=70 if direct and (on_plan or options.region == "china") else 1000,
        site_filter=SiteFilter(max_included=1 if direct else 0, may_be_ignored=True),
        # Only China's REST engine documents the filter. An MCP server may not declare it.
        date_filter=DateFilter(
            recencies=CAMEL_CASE_RECENCIES if direct else {},
            may_be_ignored=on_plan or options.region != "china",
        ),
        locale_filter=LocaleFilter(countries=_MCP_LOCATIONS if direct and on_plan else {}),
        notes=(cost, _PLAN_TERMS) if on_plan else (cost,),
        balance_tag=options.search_route if on_plan else "balance",
        has_separate_fetch_quota=on_plan and not direct,
        price=_get_price(options),
        default_latency_seconds=3 if direct else MODEL_TURN_SECONDS,
    )


def _get_price(options: Options) -> Price:
    currency: Currency = "CNY" if options.region == "china" else "USD"
    if options.billing == "plan":
        return replace(IN_PLAN, currency=currency)
    # The tokens of a model turn are billed on top, and the reader's price is not published.
    return Price(
        search=10 if options.search_route == "direct" else None,
        currency=currency,
        read_on=date(2026, 10, 1),
    )
