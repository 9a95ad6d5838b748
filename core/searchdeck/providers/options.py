"""The option types that providers share, and the key and region errors that depend on them."""

from typing import Annotated, Literal, override

from msgspec import Struct
from msgspec.structs import force_setattr

from searchdeck.errors import CallFailure, Cause, SuggestedChange
from searchdeck.i18n import N_, _
from searchdeck.net.response import Response
from searchdeck.providers.dsh_environment import DshEnvironment
from searchdeck.providers.key_patterns import REDACTED_VARIABLE_NAME, is_probable_key
from searchdeck.search_arguments import MAX_RESULT_COUNT
from searchdeck.settings.fields import Validator, define_setting
from searchdeck.settings.key import Key
from searchdeck.settings.proxy import OPTIONAL_PROXY_VALIDATOR
from searchdeck.text import parse_web_url

Region = Literal["global", "china"]
REGION_ADVICE = N_("Keys work only in the region that issued them; check the region.")


def is_api_root(text: str) -> bool:
    # A password or a query could hold a secret, which the settings file must not.
    return parse_web_url(text) == text and not set(text) & set("@?#")


API_ROOT_VALIDATOR = Validator(
    is_api_root, N_("an http:// or https:// URL with no password or query string")
)
OPTIONAL_API_ROOT_VALIDATOR = Validator(
    lambda text: not text or is_api_root(text), API_ROOT_VALIDATOR.description
)

BaseUrl = Annotated[
    str,
    define_setting(
        N_("Base URL"),
        N_("The API root. Your key is sent to this URL."),
        validator=API_ROOT_VALIDATOR,
    ),
]
KeyVariable = Annotated[
    str,
    define_setting(
        N_("Environment variable"),
        N_("If no key is saved, it is read from this variable in DSH or the environment."),
        validator=Validator(
            str.isidentifier, N_("an environment variable name, not the key itself")
        ),
    ),
]
Timeout = Annotated[
    float,
    define_setting(
        N_("Timeout (seconds)"), N_("The maximum duration of one request."), ge=0.1, le=600
    ),
]
RequestsPerSecond = Annotated[
    float,
    define_setting(
        N_("Requests per second"),
        N_("Calls above this rate are queued. 0 means no limit."),
        ge=0,
        le=1000,
    ),
]
MonthlyCap = Annotated[
    int,
    define_setting(
        N_("Monthly cap"),
        N_("Searchdeck stops sending calls at this count. 0 means no cap."),
        ge=0,
        le=10_000_000,
    ),
]


DEFAULT_RESULT_COUNT = 8


class CallOptions(Struct, frozen=True):
    """The options that routing reads. A provider's subclass sets the defaults and adds its own."""

    max_results: Annotated[
        int | None,
        define_setting(
            N_("Max results"),
            N_("If empty, the agent's requested count is used, or else 8."),
            ge=1,
            le=MAX_RESULT_COUNT,
        ),
    ] = None
    timeout_seconds: Timeout = 30
    requests_per_second: RequestsPerSecond = 0
    daily_cap: Annotated[
        int,
        define_setting(
            N_("Daily cap"),
            N_("Searchdeck stops sending calls at this count. 0 means no cap."),
            ge=0,
            le=10_000_000,
        ),
    ] = 0
    monthly_cap: MonthlyCap = 0
    price: Annotated[
        float | None,
        define_setting(
            N_("Custom price"),
            N_(
                "Per 1,000 calls or credits, in the billing currency. Empty means the list price;"
                " 0 means free."
            ),
            ge=0,
            le=100_000,
        ),
    ] = None
    overage: Annotated[
        Literal["defer", "allow", "stop"],
        define_setting(
            N_("After the free allowance"),
            N_("What to do once further calls would be billed."),
            labels=(N_("Use free providers first"), N_("Keep using it and pay"), N_("Never pay")),
        ),
    ] = "defer"
    separate_accounts: Annotated[
        bool,
        define_setting(
            N_("Keys belong to separate accounts"),
            N_("Each key has its own quota. Otherwise all keys share one."),
        ),
    ] = False
    proxy: Annotated[
        str,
        define_setting(
            N_("Proxy"),
            N_("For this provider only. Empty means the global proxy setting."),
            validator=OPTIONAL_PROXY_VALIDATOR,
        ),
    ] = ""

    @property
    def effective_base_url(self) -> str:
        return ""

    @property
    def endpoints(self) -> tuple[str, ...]:
        """The service's request paths, any of which may be pasted as part of the base URL."""
        return ()

    @property
    def key_variables(self) -> tuple[str, ...]:
        return ()

    @property
    def needs_key(self) -> bool:
        """Whether a key is looked up.

        `get_missing_key_failure` may still allow a call without one.
        """
        return bool(self.key_variables)

    @property
    def chat_hosts(self) -> tuple[str, ...]:
        """The vendor's own hosts, if a model provider in DSH uses the same key variable."""
        return ()

    @property
    def secrets(self) -> tuple[str, ...]:
        """Values to redact from errors, in addition to the key."""
        return ()

    def find_config_error(self, environment: DshEnvironment) -> CallFailure | None:
        """Return the configuration error other than a missing key, or None.

        Its `detail` serves as the caption.
        """
        return None

    def get_caption(self) -> str:
        """Return the text for the provider's row while there is no quota to show."""
        return _("Quota unknown") if self.needs_key else _("Without a key")

    def resolve(self, environment: DshEnvironment) -> CallOptions:
        """Return the options for one call, with values from `environment` filled in."""
        if failure := self.find_config_error(environment):
            raise failure
        return self

    def get_missing_key_failure(self) -> CallFailure | None:
        """Return the failure for a missing key, or None if the call can proceed without one."""
        unset = _("{name} is not set").format(name=", ".join(self.key_variables))
        return CallFailure(Cause.MISSING_KEY, unset)


class BaseUrlOptions(CallOptions, frozen=True):
    """Options of a service with a configurable base URL."""

    base_url: BaseUrl = ""

    @property
    @override
    def effective_base_url(self) -> str:
        return self.base_url


class ServiceOptions(BaseUrlOptions, frozen=True):
    """Options of a service that has its own API key."""

    api_key_env: KeyVariable = ""

    def __post_init__(self) -> None:
        # Stored settings may hold a key here, and this name is shown in forms and errors.
        if is_probable_key(self.api_key_env):
            force_setattr(self, "api_key_env", REDACTED_VARIABLE_NAME)

    @property
    @override
    def key_variables(self) -> tuple[str, ...]:
        return (self.api_key_env,)

    @override
    def get_missing_key_failure(self) -> CallFailure | None:
        if self.api_key_env != REDACTED_VARIABLE_NAME:
            return super().get_missing_key_failure()
        return CallFailure(
            Cause.MISSING_KEY,
            _("“Environment variable” contains a key instead of a name"),
            next_step=_("Save it as the API key, and enter a name in “Environment variable”."),
        )


class LiveQuotaOptions(ServiceOptions, frozen=True):
    """Options of a service that reports its remaining quota."""

    reserve_percent: Annotated[
        int,
        define_setting(
            N_("Reserve (%)"),
            N_(
                "Blocks calls, including paid ones, when this much quota is left. 0 disables the"
                " reserve."
            ),
            ge=0,
            le=99,
        ),
    ] = 0


class KeylessOptions(ServiceOptions, frozen=True):
    """Options of a service that the user may choose to use without a key."""

    keyless: Annotated[
        bool,
        define_setting(
            N_("Use without a key"),
            N_("No account required. The service limits keyless use and may end it at any time."),
            advanced=False,
        ),
    ] = False

    @property
    @override
    def needs_key(self) -> bool:
        return not self.keyless


def classify_denial(response: Response, key: Key | None) -> Cause | None:
    """Return the cause of a 401 or 403 `response`.

    Without `key`, it means that the service rejects keyless calls from this client.
    """
    if response.status not in {401, 403}:
        return None
    return Cause.BAD_KEY if key else Cause.ACCOUNT


def suggest_other_region(region: Region) -> SuggestedChange:
    if region == "global":
        return SuggestedChange(_("Try mainland China"), {"region": "china"})
    return SuggestedChange(_("Try the global region"), {"region": "global"})
