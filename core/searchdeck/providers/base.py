"""The provider interface: declarations, the client for an attempt, and response types."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import TYPE_CHECKING, Any, Literal, Protocol

from msgspec import Struct

from searchdeck.net.response import EventListener, Response
from searchdeck.providers.allowance import Account
from searchdeck.providers.key_patterns import KeyPattern
from searchdeck.providers.options import CallOptions, ServiceOptions
from searchdeck.providers.price import Charge, Price
from searchdeck.providers.search_filters import DateFilter, FilterValues, LocaleFilter
from searchdeck.providers.session_cache import SessionCache
from searchdeck.providers.site_filter import SiteFilter, SiteLists
from searchdeck.providers.urls import build_request_url
from searchdeck.results import Kind
from searchdeck.settings.key import Key
from searchdeck.settings.sections import Settings

if TYPE_CHECKING:
    from searchdeck.net.client import Http

BEIJING = timezone(timedelta(hours=8))
MODEL_TURN_SECONDS = 20


class StoredAccount(Protocol):
    """The last account reading for one key, shared by all Searchdeck processes."""

    async def read(self) -> Account | None: ...

    async def save(self, account: Account) -> None: ...


class ServiceClient[OptionsT_co: CallOptions](Struct, frozen=True):
    """A provider's context for one attempt: its options, one key and an HTTP client."""

    options: OptionsT_co
    key: Key | None
    http: Http
    session_cache: SessionCache
    stored_account: StoredAccount
    load_session_id: Callable[[], Awaitable[str]]
    """Returns the random ID that all processes send to a service that counts keyless calls."""
    sites: SiteLists = SiteLists()
    """The sites for a search, within the limits of the profile's `site_filter`."""
    filters: FilterValues = FilterValues()
    """The values for a search, as the profile's `date_filter` and `locale_filter` declare them."""

    @property
    def bearer_headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key.secret}"} if self.key else {}

    def build_key_headers(self, header: str) -> dict[str, str]:
        return {header: self.key.secret} if self.key else {}

    def build_url(self, path: str) -> str:
        return build_request_url(self.options.effective_base_url, path, self.options.endpoints)

    async def send(
        self,
        method: str,
        path: str,
        body: object = None,
        headers: dict[str, str] | None = None,
        listener: EventListener | None = None,
    ) -> Response:
        """Request `path` under the provider's base URL.

        Without `headers`, the key is sent as a bearer token.
        """
        sent_headers = self.bearer_headers if headers is None else headers
        return await self.http.request(method, self.build_url(path), sent_headers, body, listener)


class Hit(Struct, frozen=True):
    """One unvalidated search result from a service. Routing normalizes or drops it."""

    url: object
    title: object = None
    snippet: object = None
    date: object = None


class SearchResponse(Struct, frozen=True):
    """A service's search response before normalization. `cost` is in the unit of its price."""

    hits: list[Hit]
    cost: float
    answer: object = None
    tokens: int | None = None
    account: Account | None = None
    """The remaining quota, if the response reported it."""
    requests_per_second: float | None = None
    """The key's rate limit, if the response reported it."""
    charge: Charge | None = None


class FetchResponse(Struct, frozen=True):
    """A service's fetch response. `cost` is in the unit of its price."""

    url: object
    content: str
    cost: float
    tokens: int | None = None
    status: int = 200
    truncated: bool = False
    charge: Charge | None = None
    title: str = ""
    is_converted: bool = False
    """Whether `content` is known to be converted from HTML or PDF."""


class VisionResponse(Struct, frozen=True):
    """A service's description of an image."""

    text: str
    model: str
    tokens: int | None
    cost: float = 0


class Image(Struct, frozen=True):
    """An image URL, or a file's base64 content with its media type."""

    data: str
    media_type: str | None = None


class Vision[OptionsT: CallOptions](Struct, frozen=True):
    """A service's image description function, and its limits on images."""

    describe_image: Callable[[ServiceClient[OptionsT], Image, str], Awaitable[VisionResponse]]
    media_types: tuple[str, ...]
    max_bytes: int
    max_side_pixels: int | None = None


class LiveAllowance[OptionsT: CallOptions](Struct, frozen=True):
    """A quota that the service reports at no charge, at most `max_requests` times in
    `window_seconds`.
    """

    read: Callable[[ServiceClient[OptionsT], datetime], Awaitable[Account]]
    max_requests: int = 20
    window_seconds: float = 600


class DailyAllowance[OptionsT: CallOptions](Struct, frozen=True):
    """A daily quota that the service does not report.

    Calls are counted locally from midnight in its time zone.
    """

    get_call_limit: Callable[[OptionsT], int]


class MonthlyCapAllowance(Struct, frozen=True):
    """Calls are counted locally against the monthly cap until a response reports the remaining
    quota.
    """


class PendingSignIn(Struct, frozen=True):
    """A browser sign-in that the user has not completed yet."""

    url: str
    interval_seconds: float
    expires_at: datetime
    poll: Callable[[], Awaitable[Key | None]]
    """Returns the token, or None while the sign-in is pending."""


class SignIn[OptionsT: CallOptions](Struct, frozen=True):
    """Declares that the credential is a token from a browser sign-in, by Searchdeck or an older
    plugin.
    """

    start: Callable[[ServiceClient[OptionsT], datetime], Awaitable[PendingSignIn]]
    get_dsh_record: Callable[[OptionsT], str]
    get_token_file: Callable[[OptionsT], str]
    """Returns a path that is absolute or relative to DSH's home."""


class ServiceProfile(Struct, frozen=True, kw_only=True):
    """A service's limits, price and speed, under one set of options."""

    query_limit: int
    word_limit: int | None = None
    site_filter: SiteFilter = SiteFilter()
    date_filter: DateFilter = DateFilter()
    locale_filter: LocaleFilter = LocaleFilter()
    key_url: str | None = None
    notes: tuple[str, ...] = ()
    """What the user should read before giving a key."""
    balance_tag: str = ""
    """Selects the balances that a search consumes; see `Balance.spent_by`."""
    has_separate_fetch_quota: bool = False
    """Whether a fetch consumes a different allowance than a search."""
    price: Price
    """The list price. `Provider.get_price` returns the effective price."""
    default_latency_seconds: float = 2
    """The assumed latency until the ledger has measurements."""

    @property
    def kinds_sharing_search_quota(self) -> tuple[Kind, ...]:
        """The kinds of call that stop when the search allowance is exhausted."""
        return (Kind.SEARCH,) if self.has_separate_fetch_quota else tuple(Kind)


class Service[OptionsT: CallOptions](Struct, frozen=True, kw_only=True):
    """The calls that a provider can make. Each takes that provider's own options."""

    profile: ServiceProfile | Callable[[OptionsT], ServiceProfile]
    search: Callable[[ServiceClient[OptionsT], str, int], Awaitable[SearchResponse]] | None
    fetch: Callable[[ServiceClient[OptionsT], str], Awaitable[FetchResponse]] | None = None
    vision: Vision[OptionsT] | None = None
    allowance: LiveAllowance[OptionsT] | DailyAllowance[OptionsT] | MonthlyCapAllowance | None = (
        None
    )
    sign_in: SignIn[OptionsT] | None = None
    is_local: bool = False
    """Whether it fetches on this computer, so that it may receive a URL that services may not."""
    may_reject_client: bool = False
    """The service may reject third-party clients, so it is not ready until a search succeeds."""
    character_weight: Callable[[str], int] = len
    time_zone: tzinfo = UTC
    """The time zone of the service's quota days and of its naive timestamps."""

    def get_start_of_day(self, now: datetime) -> datetime:
        return now.astimezone(self.time_zone).replace(hour=0, minute=0, second=0, microsecond=0)

    def get_profile(self, options: OptionsT) -> ServiceProfile:
        return self.profile if isinstance(self.profile, ServiceProfile) else self.profile(options)


class Provider(Struct, frozen=True, kw_only=True):
    """A registry entry that a route can name."""

    id: str
    name: str
    summary: str
    options: type[Struct]
    service: Service[Any] | None
    """None means that calls are delegated to DSH."""
    delegation_profile: ServiceProfile | None = None
    """The profile to use when `service` is None."""
    key_pattern: KeyPattern | None = None
    key_is_password: bool = False
    """Whether the key is a user-chosen password, which could be guessed from a fingerprint."""
    languages: tuple[Literal["en", "zh"], ...] = ("en",)
    """The languages that the provider serves well, best first."""
    china_options: dict[str, str] = {}
    """Recommended option values for mainland China."""
    uses_dsh_models: bool = False
    """Whether `service` calls a model that is configured in DSH."""

    @property
    def needs_dsh(self) -> bool:
        return self.service is None or self.uses_dsh_models

    @property
    def takes_key(self) -> bool:
        return issubclass(self.options, ServiceOptions)

    @property
    def offers_keyless(self) -> bool:
        """Whether the user may choose to go without a key, with the option `keyless`."""
        return "keyless" in self.options.__struct_fields__

    def get_options(self, settings: Settings) -> CallOptions:
        """Return this provider's options from `settings`.

        Default has none, and gets options without limits.
        """
        return settings.get_options(self.id, CallOptions) if self.service else CallOptions()

    def get_profile(self, options: Struct) -> ServiceProfile:
        profile = self.service.get_profile(options) if self.service else self.delegation_profile
        assert profile is not None
        return profile

    def get_price(self, options: Struct) -> Price:
        """Return the effective price: the user's override, or else the list price for `options`."""
        list_price = self.get_profile(options).price
        if isinstance(options, CallOptions) and options.price is not None:
            return list_price.override(options.price)
        return list_price

    def can_serve(self, kind: Kind) -> bool:
        if self.service is None:
            return True
        return (self.service.search if kind is Kind.SEARCH else self.service.fetch) is not None

    @property
    def is_local(self) -> bool:
        return self.service is not None and self.service.is_local

    @property
    def main_kind(self) -> Kind:
        """The kind of call that its setup state and its Test refer to."""
        return Kind.SEARCH if self.can_serve(Kind.SEARCH) else Kind.FETCH
