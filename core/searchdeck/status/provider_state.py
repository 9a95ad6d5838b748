"""Describes a provider's availability, credential source and caption."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from searchdeck.agents.dsh.reports import DshReport
from searchdeck.agents.dsh.status import describe_default
from searchdeck.credentials import CredentialLocation, CredentialSource
from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _, join_names
from searchdeck.limits.availability import UnavailableReason
from searchdeck.limits.billing import Billing
from searchdeck.providers.base import LiveAllowance, Provider
from searchdeck.providers.options import CallOptions
from searchdeck.results import Kind
from searchdeck.status.call_formatting import format_caller
from searchdeck.usage import formatting
from searchdeck.usage.account_status import format_token_age
from searchdeck.usage.summary import ProviderUsage

# For each source: the text for an API key, and the text for a sign-in token.
_KEY_SOURCES = {
    CredentialSource.KEYRING: (
        N_("Key saved in the system keyring"),
        N_("Token saved in the system keyring"),
    ),
    CredentialSource.FILE: (
        N_("Key saved in a file that only you can read"),
        N_("Token saved in a file that only you can read"),
    ),
    CredentialSource.DSH_CREDENTIALS: (
        N_("Key from DSH's credentials"),
        N_("Token from DSH's credentials"),
    ),
    CredentialSource.ENVIRONMENT: (
        N_("Key from the environment"),
        N_("Token from the environment"),
    ),
    CredentialSource.DSH_ENV_FILE: (
        N_("Key from DSH's .env file"),
        N_("Token from DSH's .env file"),
    ),
    CredentialSource.TOKEN_FILE: (
        N_("Key from the older plugin's token file"),
        N_("Token from the older plugin's token file"),
    ),
    CredentialSource.DSH_ENVIRONMENT: (
        N_("Key from DSH's environment"),
        N_("Token from DSH's environment"),
    ),
    CredentialSource.AGENT_ENVIRONMENT: (
        N_("Key from an agent's environment"),
        N_("Token from an agent's environment"),
    ),
}


class SetupState(StrEnum):
    """How far a provider is set up."""

    READY = "ready"
    NEEDS_KEY = "needs_key"
    NEEDS_SETUP = "needs_setup"
    SIGNED_OUT = "signed_out"
    UNTESTED = "untested"
    QUOTA_ONLY = "quota_only"
    REJECTED = "rejected"


_CAPTIONS = {
    SetupState.NEEDS_KEY: N_("Key required"),
    SetupState.SIGNED_OUT: N_("Not signed in"),
    SetupState.UNTESTED: N_("Signed in, not tested"),
    SetupState.QUOTA_ONLY: N_("Quota only"),
    SetupState.REJECTED: N_("Key rejected"),
}
_CAUSE_BY_SETUP_STATE = {
    SetupState.NEEDS_KEY: Cause.MISSING_KEY,
    SetupState.SIGNED_OUT: Cause.SIGNED_OUT,
    SetupState.QUOTA_ONLY: Cause.CLIENT_REFUSED,
    SetupState.REJECTED: Cause.BAD_KEY,
}


class ProviderState(Struct, frozen=True, kw_only=True):
    """One provider's setup state, usage and availability."""

    provider: Provider
    needs_key: bool
    """False also where a key is optional and none was found."""
    keys: CredentialLocation | None
    setup_state: SetupState
    usage: ProviderUsage
    config_error: CallFailure | None = None
    unavailable_reasons: dict[Kind, UnavailableReason] = {}
    """Why the provider is unavailable, by kind of call."""
    unavailable_labels: dict[Kind, str] = {}
    """A short label for each entry of `unavailable_reasons`."""
    captions: dict[Kind, str] = {}
    billing: dict[Kind, Billing] = {}
    """What the next call costs, for each kind of call that no fault or cap stops."""
    cost_labels: dict[Kind, str] = {}
    """A short label for each entry of `billing`."""
    has_paid_overage: bool = False
    """Whether a call was billed in the current period of its renewing free allowance."""
    verified_kinds: frozenset[Kind] = frozenset()
    """The kinds of call whose next key has succeeded at the current base URL."""

    @property
    def name(self) -> str:
        return _(self.provider.name)

    @property
    def is_ready(self) -> bool:
        """Whether the provider is set up. `unavailable_reasons` gives its current availability."""
        return self.setup_state is SetupState.READY

    @property
    def setup_error(self) -> CallFailure | None:
        """The failure that keeps the provider from being ready, if any."""
        if self.config_error:
            return self.config_error.copy_with(provider=self.name)
        cause = _CAUSE_BY_SETUP_STATE.get(self.setup_state)
        return CallFailure(cause, provider=self.name) if cause else None

    @property
    def signs_in(self) -> bool:
        return bool(self.provider.service and self.provider.service.sign_in)

    @property
    def key_holders(self) -> str | None:
        """The names of the agents that have the key, if this process cannot read it."""
        if self.keys and self.keys.source is CredentialSource.DSH_ENVIRONMENT:
            return "DeepSeek Harness"
        callers = self.keys.callers if self.keys else ()
        return join_names([format_caller(caller) for caller in callers]) or None

    @property
    def can_refresh(self) -> bool:
        """Whether this process can ask the service what remains."""
        service = self.provider.service
        has_key = self.keys is not None and self.key_holders is None
        has_quota_endpoint = service is not None and isinstance(service.allowance, LiveAllowance)
        return has_quota_endpoint and has_key and self.needs_key

    @property
    def key_description(self) -> str | None:
        if self.keys is None:
            return None
        key_text, token_text = _KEY_SOURCES[self.keys.source]
        source, count = _(token_text if self.signs_in else key_text), len(self.keys.ids)
        return (
            _("{source} ({count} keys)").format(source=source, count=count) if count > 1 else source
        )


def format_caption(
    state: ProviderState, options: CallOptions, kind: Kind, report: DshReport | None, now: datetime
) -> str:
    if state.provider.service is None:
        return describe_default(report.defaults if report else None, kind)
    if state.config_error:
        return state.config_error.detail
    if not state.is_ready:
        return _(_CAPTIONS[state.setup_state])
    unavailable_reason = state.unavailable_reasons.get(kind)
    # For an exhausted quota, the numbers are more informative than the label.
    if unavailable_reason and not (
        unavailable_reason.cause is Cause.SPENT and state.usage.headline
    ):
        return state.unavailable_labels[kind]
    if state.signs_in and state.keys:
        age = format_token_age(state.keys.keys[0], now)
        return age[0].upper() + age[1:]
    if state.usage.headline:
        return formatting.format_brief_quota(state.usage.headline)
    return options.get_caption()
