"""The settings that belong to no provider, each with its type and default."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct

from searchdeck.i18n import N_
from searchdeck.results import Kind
from searchdeck.settings.fields import Validator, Value, define_setting
from searchdeck.settings.key import KeyMetadata
from searchdeck.settings.locale_codes import COUNTRY_VALIDATOR, LANGUAGE_VALIDATOR
from searchdeck.settings.proxy import PROXY_VALIDATOR, SYSTEM
from searchdeck.settings.site import SITES_VALIDATOR

DEFAULT_PROVIDER = "default"

_SAVED_FALLBACKS_HELP = N_(
    "Stores the fallbacks that a change of primary hides, so that switching back restores them."
)

Store = Literal["keyring", "file"]


def _is_empty_or_absolute_path(text: str) -> bool:
    return not text or Path(text).is_absolute() or Path(text).parts[:1] == ("~",)


class Use(Struct, frozen=True):
    """The route for each kind of call."""

    search: Annotated[
        tuple[str, ...],
        define_setting(
            N_("Search with"), N_("The primary provider for web_search, then its fallbacks.")
        ),
    ] = (DEFAULT_PROVIDER,)
    fetch: Annotated[
        tuple[str, ...],
        define_setting(
            N_("Fetch with"), N_("The primary provider for web_fetch, then its fallbacks.")
        ),
    ] = (DEFAULT_PROVIDER,)
    search_chinese: Annotated[
        tuple[str, ...],
        define_setting(
            N_("For Chinese queries"),
            N_("Providers to try first when a query is mainly Chinese, such as baidu, bocha."),
        ),
    ] = ()
    search_kept: Annotated[
        tuple[str, ...], define_setting(N_("Saved search fallbacks"), _SAVED_FALLBACKS_HELP)
    ] = ()
    fetch_kept: Annotated[
        tuple[str, ...], define_setting(N_("Saved fetch fallbacks"), _SAVED_FALLBACKS_HELP)
    ] = ()


class Results(Struct, frozen=True):
    """Settings that filter and shorten search results."""

    blocked_sites: Annotated[
        tuple[str, ...],
        define_setting(
            N_("Blocked sites"),
            N_(
                "These sites and their subdomains are excluded from searches at every provider"
                " except Default."
            ),
            validator=SITES_VALIDATOR,
        ),
    ] = ()
    country: Annotated[
        str,
        define_setting(
            N_("Country"),
            N_("A code such as US or DE. Providers that support it prefer results from there."),
            validator=COUNTRY_VALIDATOR,
        ),
    ] = ""
    language: Annotated[
        str,
        define_setting(
            N_("Result language"),
            N_("A code such as en or zh-CN. Some providers then return no other language."),
            validator=LANGUAGE_VALIDATOR,
        ),
    ] = ""
    snippet_length: Annotated[
        int,
        define_setting(
            N_("Snippet length"),
            N_(
                "Longer snippets are cut to the sentences that best match the query. A Chinese"
                " character counts as two. 0 means no limit."
            ),
            ge=0,
            le=20_000,
        ),
    ] = 600


class History(Struct, frozen=True):
    """Settings for the retention of query text."""

    keep_queries_days: Annotated[
        int,
        define_setting(
            N_("Query history (days)"),
            N_(
                "Queries, URLs and service messages are stored for Activity, on this computer"
                " only. 0 disables the history and deletes it."
            ),
            ge=0,
            le=3_650,
        ),
    ] = 0


class Dsh(Struct, frozen=True):
    """Settings that select the DSH home and profiles."""

    home: Annotated[
        str,
        define_setting(
            N_("DeepSeek Harness directory"),
            N_("Empty means DSH_HOME, or else ~/.dsh."),
            validator=Validator(_is_empty_or_absolute_path, N_("an absolute path")),
        ),
    ] = ""
    profiles: Annotated[
        tuple[str, ...],
        define_setting(N_("Profile list"), N_("The DSH profiles to serve. Empty means all.")),
    ] = ()

    def is_profile_enabled(self, profile: str) -> bool:
        return not self.profiles or profile in self.profiles


class Keys(Struct, frozen=True):
    """Selects the store for new keys. It contains no key."""

    store: Annotated[
        Store,
        define_setting(
            N_("Key storage"),
            N_(
                "Applies to new keys only. Use a file where the keyring stays locked, such as"
                " over SSH."
            ),
            labels=(N_("System keyring"), N_("File (owner-only)")),
        ),
    ] = "keyring"


class CallTimeouts(Struct, frozen=True):
    """The timeout for each kind of call, including all its attempts."""

    search_seconds: Annotated[
        float,
        define_setting(
            N_("Search timeout (seconds)"), N_("DSH's own timeout is 60 seconds."), ge=0.1, le=600
        ),
    ] = 55
    fetch_seconds: Annotated[
        float,
        define_setting(
            N_("Fetch timeout (seconds)"), N_("DSH's own timeout is 30 seconds."), ge=0.1, le=600
        ),
    ] = 27
    vision_seconds: Annotated[
        float,
        define_setting(
            N_("Image timeout (seconds)"),
            N_("Includes the model's reasoning time."),
            ge=0.1,
            le=600,
        ),
    ] = 120


class Spending(Struct, frozen=True):
    """The spending limits. A budget is a hard stop for the providers that bill in its currency."""

    free_only: Annotated[
        bool,
        define_setting(
            N_("Free calls only"),
            N_("Blocks every call that may cost money, including Default's search."),
        ),
    ] = False
    monthly_usd: Annotated[
        float,
        define_setting(
            N_("Monthly budget (USD)"),
            N_(
                "Blocks calls that would take estimated spending over this amount. 0 means no"
                " limit."
            ),
            ge=0,
            le=1_000_000,
        ),
    ] = 0
    monthly_cny: Annotated[
        float,
        define_setting(
            N_("Monthly budget (CNY)"),
            N_("Applies to providers that bill in yuan. Currencies are never converted."),
            ge=0,
            le=1_000_000,
        ),
    ] = 0

    def get_budget(self, currency: str) -> float:
        return {"USD": self.monthly_usd, "CNY": self.monthly_cny}[currency]


def get_budget_setting_name(currency: str) -> str:
    return f"spending.monthly_{currency.lower()}"


class Network(Struct, frozen=True):
    """Settings for the proxy and connection warm-up."""

    proxy: Annotated[
        str,
        define_setting(
            N_("Proxy"),
            N_("system, direct, or an HTTP or SOCKS5 URL. Its password is stored with the keys."),
            validator=PROXY_VALIDATOR,
        ),
    ] = SYSTEM
    warm_up: Annotated[
        bool,
        define_setting(
            N_("Preconnect before a search"),
            N_(
                "Opens a connection when DSH starts a turn or a call. No key or query is sent,"
                " and nothing is billed."
            ),
        ),
    ] = True


class Cache(Struct, frozen=True):
    """Settings for the search and page caches."""

    seconds: Annotated[
        float,
        define_setting(
            N_("Cache duration (seconds)"),
            N_(
                "Repeated searches and fetches are served from memory. With 0, only later parts"
                " of a page are cached."
            ),
            ge=0,
            le=86_400,
        ),
    ] = 300


class Desktop(Struct, frozen=True):
    """Settings for the GUI."""

    language: Annotated[
        Literal["system", "en", "zh"],
        define_setting(N_("Language"), "", labels=(N_("System default"), "English", "简体中文")),
    ] = "system"
    theme: Annotated[
        Literal["system", "light", "dark"],
        define_setting(N_("Theme"), "", labels=(N_("System default"), N_("Light"), N_("Dark"))),
    ] = "system"
    notifications: Annotated[
        bool,
        define_setting(
            N_("Notifications"),
            N_("When quota is low, used up or reset, a key is rejected, or a plan expires."),
        ),
    ] = True
    offer_start: Annotated[
        bool,
        define_setting(N_("Show quick start"), N_("Shown until you complete or skip it.")),
    ] = True
    offer_launcher: Annotated[
        bool,
        define_setting(
            N_("Suggest a menu entry"),
            N_("On the first run, suggests a menu entry and start at login."),
        ),
    ] = True
    offer_direct: Annotated[
        bool,
        define_setting(
            N_("Suggest Direct"),
            N_("Suggests Direct for the fetch route until you accept or dismiss it."),
        ),
    ] = True
    offer_import: Annotated[
        bool,
        define_setting(N_("Suggest an import"), N_("Shown when an older plugin is found.")),
    ] = True


class General(Struct, frozen=True):
    """The top-level settings, which precede every table in the file."""

    vision: Annotated[
        bool,
        define_setting(
            N_("Image reading"),
            N_(
                "Lets DSH's model upload local images to Z.AI with the zai_vision tool. If unset,"
                " it is enabled only while a Z.AI provider is on a route."
            ),
        ),
    ] = True


class SavedKey(KeyMetadata, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A reference to a stored key. `item` is its name in `store`."""

    item: str
    store: Store


class Settings(Struct, frozen=True):
    """The validated content of settings.toml."""

    general: General
    use: Use
    results: Results
    history: History
    dsh: Dsh
    keys: Keys
    network: Network
    cache: Cache
    budget: CallTimeouts
    spending: Spending
    desktop: Desktop
    providers: dict[str, Struct]
    """Options by provider id. `get_options` returns them with their type."""
    saved_keys: dict[str, tuple[SavedKey, ...]]
    explicit: frozenset[str]
    """The names that the file sets."""

    def get_primary(self, kind: Kind) -> str:
        return self.get_route(kind)[0]

    def get_route(self, kind: Kind) -> tuple[str, ...]:
        """Return the provider ids for `kind`: the primary, then its fallbacks."""
        return self.use.search if kind is Kind.SEARCH else self.use.fetch

    def is_routed(self, provider_id: str) -> bool:
        return provider_id in (*self.use.search, *self.use.search_chinese, *self.use.fetch)

    def get_options[OptionsT: Struct](
        self, provider_id: str, options_type: type[OptionsT]
    ) -> OptionsT:
        options = self.providers[provider_id]
        assert isinstance(options, options_type)
        return options

    def get_value(self, name: str) -> Value:
        *section, option = qualify_setting_name(name).split(".")
        if section[0] == "providers":
            owner = self.providers[section[1]]
        else:
            owner = getattr(self, section[0])
        value: Value = getattr(owner, option)
        return value


def qualify_setting_name(name: str) -> str:
    return name if "." in name else f"general.{name}"
