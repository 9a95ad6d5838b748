"""User-facing errors, each with a problem and a next step.

`SearchdeckError` is the base class. `InvalidInput` rejects user input before anything is changed or
sent. `CallFailure` reports a failed search, fetch or quota request, and its subclass
`AllAttemptsFailedError` combines the failures of several keys or providers.
"""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple, override

from searchdeck.i18n import N_, _, join_sentences


class SearchdeckError(Exception):
    """An error that front ends show to the user."""

    def __init__(self, problem: str, next_step: str, *, command: str = "") -> None:
        """The GUI shows `problem` and `next_step`, so only `command` may name a command
        or setting.
        """
        super().__init__(join_sentences((problem, next_step)))
        self.problem = problem
        self.next_step = next_step
        self.command = command


def append_command_hint(text: str, command: str) -> str:
    """Return `text` with `command` appended, for output in a terminal."""
    return (
        _("{text} In a terminal: {command}").format(text=text, command=command) if command else text
    )


class InvalidInput(SearchdeckError):
    """User input was rejected; nothing was changed or sent."""


class Cause(StrEnum):
    """The reason for a failure. The ledger stores these values, so they never change."""

    NO_PROVIDER = "no_provider"
    PRIVATE_ADDRESS = "private_address"
    INVALID_URL = "invalid_url"
    MISSING_KEY = "missing_key"
    KEY_UNREADABLE = "key_unreadable"
    BAD_KEY = "bad_key"
    SIGNED_OUT = "signed_out"
    CLIENT_REFUSED = "client_refused"
    ACCOUNT = "account"
    WRONG_SETTING = "wrong_setting"
    NOT_SEARCHED = "not_searched"
    SPENT = "spent"
    CAPPED = "capped"
    RESERVED = "reserved"
    OVER_BUDGET = "over_budget"
    DEFERRED = "deferred"
    OVERAGE_STOPPED = "overage_stopped"
    FREE_ONLY = "free_only"
    LEDGER_UNAVAILABLE = "ledger_unavailable"
    RATE_LIMITED = "rate_limited"
    REFUSED = "refused"
    PAGE_UNREADABLE = "page_unreadable"
    OUTAGE = "outage"
    TIMEOUT = "timeout"
    NETWORK = "network"
    PROXY = "proxy"
    TLS = "tls"
    BAD_RESPONSE = "bad_reply"
    CANCELLED = "cancelled"
    EMPTY = "empty"
    SLOW = "slow"
    BAD_INPUT = "bad_input"
    BAD_SETTINGS = "bad_settings"
    UNKNOWN = "unknown"

    @classmethod
    @override
    def _missing_(cls, value: object) -> Cause:
        return cls.UNKNOWN


NETWORK_CAUSES = frozenset({Cause.NETWORK, Cause.PROXY, Cause.TLS})
"""The causes that a different proxy setting can fix."""

_MESSAGES = {
    Cause.NO_PROVIDER: (
        N_("Default works only inside DeepSeek Harness."),
        N_("To search or fetch from here, pick a provider."),
    ),
    Cause.PRIVATE_ADDRESS: (
        N_("The URL may be private, so it was not sent to {provider}."),
        N_("Open it in your browser."),
    ),
    Cause.INVALID_URL: (
        N_("Invalid URL."),
        N_("Enter a full URL that starts with http:// or https://."),
    ),
    Cause.MISSING_KEY: (
        N_("{provider} has no key."),
        N_("Save a key in Searchdeck, or pick another provider."),
    ),
    Cause.KEY_UNREADABLE: (
        N_("The key for {provider} could not be read."),
        N_("Fix that error, or save the key in Searchdeck again."),
    ),
    Cause.BAD_KEY: (
        N_("{provider} rejected the key."),
        N_("Copy the key again from the provider's console, or create a new one."),
    ),
    Cause.SIGNED_OUT: (
        N_("{provider} is not signed in, or the session has expired."),
        N_("Sign in from the Searchdeck window."),
    ),
    Cause.CLIENT_REFUSED: (
        N_("Z.AI allows this plan only in its own app."),
        N_("Use a paid Z.AI API key, or Tavily without a key."),
    ),
    Cause.ACCOUNT: (
        N_("{provider} denied access for your account."),
        N_("Check the account and its plan in the provider's console."),
    ),
    Cause.WRONG_SETTING: (
        N_("{provider} has an invalid setting."),
        N_("Test the provider in Searchdeck for details."),
    ),
    Cause.NOT_SEARCHED: (
        N_("{provider} responded without searching the web."),
        N_("Try again, or select a model that supports web search."),
    ),
    Cause.SPENT: (
        N_("The quota at {provider} is used up."),
        N_("Wait for the reset, add credit, or pick another provider in Searchdeck."),
    ),
    Cause.CAPPED: (
        N_("Your cap for {provider} has been reached."),
        N_("Raise the cap under “Limits and options”, or pick another provider."),
    ),
    Cause.RESERVED: (
        N_("Your reserve for {provider} has been reached."),
        N_("Lower the reserve under “Limits and options”, or pick another provider."),
    ),
    Cause.OVER_BUDGET: (
        N_("Your monthly budget blocks billed calls to {provider}."),
        N_("Raise the budget under Settings, or pick a free provider."),
    ),
    Cause.DEFERRED: (
        N_("The free allowance at {provider} is used up, so free providers go first."),
        N_("To keep it first, choose “Keep using it and pay” in Searchdeck."),
    ),
    Cause.OVERAGE_STOPPED: (
        N_("The free allowance at {provider} is used up, and the provider is set to “Never pay”."),
        N_("Change “After the free allowance” under “Limits and options”, or add a fallback."),
    ),
    Cause.FREE_ONLY: (
        N_("A call to {provider} may cost money, and only free calls are allowed."),
        N_("Add a free provider, or disable “Free calls only” under Settings."),
    ),
    Cause.LEDGER_UNAVAILABLE: (
        N_("The call to {provider} cannot be counted against your limits, so it is blocked."),
        N_("Free disk space, or close the program that has the usage history open."),
    ),
    Cause.RATE_LIMITED: (
        N_("{provider} is rate limited."),
        N_("Wait a moment and try again."),
    ),
    Cause.REFUSED: (
        N_("{provider} rejected the request."),
        N_("Check the query and the provider's options."),
    ),
    Cause.PAGE_UNREADABLE: (
        N_("{provider} could not fetch the page."),
        N_("Check the URL, or fetch with another provider."),
    ),
    Cause.OUTAGE: (
        N_("{provider} returned a server error."),
        N_("Try again later, or pick another provider in Searchdeck."),
    ),
    Cause.TIMEOUT: (
        N_("{provider} timed out."),
        N_("Try again, or raise its timeout under “Limits and options”."),
    ),
    Cause.NETWORK: (
        N_("{provider} could not be reached."),
        N_("Check your connection and the base URL. If your network needs a proxy, set one."),
    ),
    Cause.PROXY: (
        N_("Could not reach {provider} through the proxy."),
        N_("Check that the proxy is running, or change the proxy setting."),
    ),
    Cause.TLS: (
        N_("The TLS connection to {provider} failed."),
        N_(
            "Check the system clock. If your network inspects TLS, set SSL_CERT_FILE to its CA"
            " certificate."
        ),
    ),
    Cause.BAD_RESPONSE: (
        N_("{provider} returned an invalid response."),
        N_("Check the provider's base URL, and whether your network requires a sign-in."),
    ),
    Cause.CANCELLED: (N_("The call to {provider} was canceled."), N_("Try again if needed.")),
    Cause.EMPTY: (N_("{provider} returned no results."), N_("Try different keywords.")),
    Cause.SLOW: (
        N_("{provider} was much slower than usual."),
        N_("Try again later, or pick another provider in Searchdeck."),
    ),
    Cause.BAD_INPUT: (N_("The input is invalid."), N_("Check the arguments, then try again.")),
    Cause.BAD_SETTINGS: (N_("Searchdeck's files could not be read."), N_("Open Searchdeck.")),
    Cause.UNKNOWN: (
        N_("The call to {provider} failed."),
        N_("Try again, or pick another provider."),
    ),
}

_COMMANDS = {Cause.SIGNED_OUT: "searchdeck login"}

_CAUSE_LABELS = {
    Cause.BAD_KEY: N_("key rejected"),
    Cause.SIGNED_OUT: N_("signed out"),
    Cause.CLIENT_REFUSED: N_("client rejected"),
    Cause.ACCOUNT: N_("access denied"),
    Cause.WRONG_SETTING: N_("invalid setting"),
    Cause.NOT_SEARCHED: N_("no web search"),
    Cause.SPENT: N_("quota used up"),
    Cause.CAPPED: N_("cap reached"),
    Cause.RESERVED: N_("reserve reached"),
    Cause.OVER_BUDGET: N_("budget reached"),
    Cause.DEFERRED: N_("deferred"),
    Cause.OVERAGE_STOPPED: N_("free allowance used up"),
    Cause.FREE_ONLY: N_("not free"),
    Cause.LEDGER_UNAVAILABLE: N_("usage history unavailable"),
    Cause.RATE_LIMITED: N_("rate limited"),
    Cause.REFUSED: N_("request rejected"),
    Cause.PAGE_UNREADABLE: N_("page unreadable"),
    Cause.OUTAGE: N_("server error"),
    Cause.TIMEOUT: N_("timeout"),
    Cause.NETWORK: N_("network error"),
    Cause.PROXY: N_("proxy unreachable"),
    Cause.TLS: N_("TLS error"),
    Cause.BAD_RESPONSE: N_("invalid response"),
    Cause.CANCELLED: N_("canceled"),
    Cause.EMPTY: N_("no results"),
    Cause.SLOW: N_("too slow"),
    Cause.BAD_INPUT: N_("invalid input"),
    Cause.BAD_SETTINGS: N_("files unreadable"),
    Cause.NO_PROVIDER: N_("requires DSH"),
    Cause.PRIVATE_ADDRESS: N_("URL withheld"),
    Cause.INVALID_URL: N_("invalid URL"),
    Cause.MISSING_KEY: N_("no key"),
    Cause.KEY_UNREADABLE: N_("key unreadable"),
}


def get_cause_label(cause: Cause) -> str:
    return _(_CAUSE_LABELS.get(cause, N_("failed")))


class SuggestedChange(NamedTuple):
    """Option values that may fix a failure. They are applied only at the user's request."""

    label: str
    options: dict[str, str]


class CallFailure(SearchdeckError):
    """A failed request.

    Providers set `cause` and `detail`; routing adds `provider` and redacts the key.
    """

    def __init__(
        self,
        cause: Cause,
        detail: str = "",
        provider: str = "",
        *,
        next_step: str = "",
        command: str = "",
        suggestion: SuggestedChange | None = None,
        retry: datetime | timedelta | None = None,
        summary: str = "",
    ) -> None:
        """`retry` is the time or the delay after which the service says that it accepts requests
        again. `summary` replaces the default first sentence for `cause`.
        """
        default_summary, default_next_step = _MESSAGES[cause]
        self.cause = cause
        self.detail = detail
        self.provider = provider
        self.suggestion = suggestion
        self.retry = retry
        self._custom_summary = summary
        self.summary = summary or _(default_summary).format(provider=provider)
        problem = self.summary
        if detail:
            problem = _("{summary} ({detail})").format(summary=problem, detail=detail)
        super().__init__(
            problem, next_step or _(default_next_step), command=command or _COMMANDS.get(cause, "")
        )

    def copy_with(
        self, *, detail: str = "", provider: str = "", next_step: str = ""
    ) -> CallFailure:
        return CallFailure(
            self.cause,
            detail or self.detail,
            provider or self.provider,
            next_step=next_step or self.next_step,
            command="" if next_step else self.command,
            suggestion=self.suggestion,
            retry=self.retry,
            summary=self._custom_summary,
        )


class AllAttemptsFailedError(CallFailure):
    """Lists the problems of all `failures`, with the cause and next step of the first."""

    def __init__(self, failures: list[CallFailure]) -> None:
        first = failures[0]
        super().__init__(first.cause, first.detail, first.provider, suggestion=first.suggestion)
        problems = join_sentences(failure.problem for failure in failures)
        SearchdeckError.__init__(self, problems, first.next_step, command=first.command)
        self.failures = failures


def is_network_failure(error: object) -> bool:
    """Return whether `error`, or any failure that it combines, has one of `NETWORK_CAUSES`."""
    if isinstance(error, AllAttemptsFailedError):
        return any(map(is_network_failure, error.failures))
    return isinstance(error, CallFailure) and error.cause in NETWORK_CAUSES
