"""Selects the keys that one call uses now, and postpones paid ones until free ones have failed."""

from collections.abc import Sequence
from enum import Enum, auto

from msgspec import Struct

from searchdeck.limits.billing import Billing
from searchdeck.providers.options import CallOptions
from searchdeck.settings.key import Key

# With more free calls left than this, concurrent requests cannot use up the allowance, so a
# request needs no reservation to stay free.
_MAX_CONCURRENT_REQUESTS = 32


class PaymentMode(Enum):
    """Which of a provider's keys a pass over the route may use."""

    ANY = auto()
    UNLESS_DEFERRABLE = auto()
    FREE_ONLY = auto()


class KeyChoice(Struct, frozen=True):
    """One key, and how a pass over the route treats it."""

    key: Key | None
    is_postponed: bool = False
    is_deferrable: bool = False
    must_be_free: bool = False
    """Whether its reservation must confirm that the request is still free."""


def choose_keys(
    keys: Sequence[tuple[Key | None, Billing]], options: CallOptions, mode: PaymentMode
) -> list[KeyChoice]:
    """Return a choice for each of `keys` under `mode`, with the free keys first."""
    choices = []
    for key, billing in sorted(keys, key=lambda entry: not entry[1].is_free):
        if billing.is_free:
            can_defer = options.overage == "defer" and billing.renews_at is not None
            is_near_end = billing.free_call_count < _MAX_CONCURRENT_REQUESTS
            must_be_free = is_near_end and _must_avoid_payment(mode, is_deferrable=can_defer)
            choices.append(KeyChoice(key, must_be_free=must_be_free))
        else:
            is_postponed = _must_avoid_payment(mode, is_deferrable=billing.is_deferrable)
            choices.append(KeyChoice(key, is_postponed, billing.is_deferrable))
    return choices


def _must_avoid_payment(mode: PaymentMode, *, is_deferrable: bool) -> bool:
    return mode is PaymentMode.FREE_ONLY or (
        mode is PaymentMode.UNLESS_DEFERRABLE and is_deferrable
    )
