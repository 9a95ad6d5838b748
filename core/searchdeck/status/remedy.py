"""Selects the one action that the user can take to fix an unhealthy route."""

from enum import StrEnum

from msgspec import Struct

from searchdeck.errors import NETWORK_CAUSES, Cause
from searchdeck.i18n import N_, _
from searchdeck.limits.availability import UnavailableReason
from searchdeck.limits.limit_reached import COUNTS_LOST
from searchdeck.settings.sections import DEFAULT_PROVIDER


class RemedyAction(StrEnum):
    """An action that can fix a route."""

    ADD_KEY = "add_key"
    REPLACE_KEY = "replace_key"
    SIGN_IN = "sign_in"
    RAISE_CAP = "raise_cap"
    RAISE_BUDGET = "raise_budget"
    ALLOW_PAID_CALLS = "allow_paid_calls"
    LOWER_RESERVE = "lower_reserve"
    RESTART_COUNTS = "restart_counts"
    CHECK_SETTINGS = "check_settings"
    ADD_FALLBACK = "add_fallback"
    PICK_PROVIDER = "pick_provider"
    TRY_NOW = "try_now"
    TEST = "test"
    CONNECT = "connect"
    RECONNECT = "reconnect"
    OPEN_DOCTOR = "open_doctor"
    OPEN_NETWORK = "open_network"


_LABELS = {
    RemedyAction.ADD_KEY: N_("Add a key"),
    RemedyAction.REPLACE_KEY: N_("Replace key"),
    RemedyAction.SIGN_IN: N_("Sign in"),
    RemedyAction.RAISE_CAP: N_("Raise the cap"),
    RemedyAction.RAISE_BUDGET: N_("Raise the budget"),
    RemedyAction.ALLOW_PAID_CALLS: N_("Allow paid calls"),
    RemedyAction.LOWER_RESERVE: N_("Lower the reserve"),
    RemedyAction.RESTART_COUNTS: N_("Reset count"),
    RemedyAction.CHECK_SETTINGS: N_("Check settings"),
    RemedyAction.ADD_FALLBACK: N_("Add a fallback"),
    RemedyAction.PICK_PROVIDER: N_("Pick a provider"),
    RemedyAction.TRY_NOW: N_("Retry now"),
    RemedyAction.TEST: N_("Test"),
    RemedyAction.CONNECT: N_("Connect"),
    RemedyAction.RECONNECT: N_("Reconnect"),
    RemedyAction.OPEN_DOCTOR: N_("Doctor"),
    RemedyAction.OPEN_NETWORK: N_("Network settings"),
}
_BY_CAUSE = {
    **dict.fromkeys(NETWORK_CAUSES, RemedyAction.OPEN_NETWORK),
    Cause.MISSING_KEY: RemedyAction.ADD_KEY,
    Cause.BAD_KEY: RemedyAction.REPLACE_KEY,
    Cause.ACCOUNT: RemedyAction.REPLACE_KEY,
    Cause.SIGNED_OUT: RemedyAction.SIGN_IN,
    Cause.WRONG_SETTING: RemedyAction.CHECK_SETTINGS,
    Cause.CLIENT_REFUSED: RemedyAction.PICK_PROVIDER,
    Cause.RESERVED: RemedyAction.LOWER_RESERVE,
    Cause.CAPPED: RemedyAction.RAISE_CAP,
    Cause.OVER_BUDGET: RemedyAction.RAISE_BUDGET,
    Cause.FREE_ONLY: RemedyAction.ALLOW_PAID_CALLS,
    Cause.OVERAGE_STOPPED: RemedyAction.ALLOW_PAID_CALLS,
    Cause.LEDGER_UNAVAILABLE: RemedyAction.OPEN_DOCTOR,
}


class Remedy(Struct, frozen=True, kw_only=True):
    """An action and the provider, key or option that it applies to."""

    action: RemedyAction
    provider: str
    key_id: str | None = None
    option: str | None = None
    """The provider's option to change, or the budget's setting."""

    @property
    def label(self) -> str:
        return _(_LABELS[self.action])


def select_remedy(
    provider_id: str,
    unavailable_reason: UnavailableReason,
    *,
    has_fallback: bool,
    takes_key: bool,
    can_connect: bool,
) -> Remedy:
    """Return the remedy for `unavailable_reason`.

    `has_fallback` means that a fallback serves calls meanwhile.
    """
    cause, action = (
        unavailable_reason.cause,
        _BY_CAUSE.get(unavailable_reason.cause, RemedyAction.TRY_NOW),
    )
    if provider_id == DEFAULT_PROVIDER:
        needs_connecting = cause is Cause.NO_PROVIDER and can_connect
        action = RemedyAction.CONNECT if needs_connecting else RemedyAction.PICK_PROVIDER
    elif unavailable_reason.limit == COUNTS_LOST:
        action = RemedyAction.RESTART_COUNTS
    elif cause is Cause.KEY_UNREADABLE and unavailable_reason.detail:
        # Only a key that is known to be absent from its store has a detail.
        action = RemedyAction.REPLACE_KEY
    elif cause is Cause.SPENT:
        action = RemedyAction.ADD_KEY if has_fallback and takes_key else RemedyAction.ADD_FALLBACK
    names_an_option = action in {
        RemedyAction.RAISE_CAP,
        RemedyAction.RAISE_BUDGET,
        RemedyAction.ALLOW_PAID_CALLS,
        RemedyAction.LOWER_RESERVE,
    }
    return Remedy(
        action=action,
        provider=provider_id,
        key_id=unavailable_reason.key_id if action is RemedyAction.REPLACE_KEY else None,
        option=unavailable_reason.limit if names_an_option else None,
    )
