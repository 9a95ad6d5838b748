"""Predicts what a fallback would cost, which decides how long a call waits before using it."""

from datetime import datetime

from searchdeck.ledger.requests import KEYLESS
from searchdeck.limits.billing import Billing
from searchdeck.limits.enforcement import LimitEnforcer
from searchdeck.routing.provider_context import ProviderContext


def predict_fallback_billing(
    limits: LimitEnforcer, provider_context: ProviderContext, now: datetime
) -> Billing | None:
    """Return the billing of the key that the provider would use at `now`, preferring a free one.

    Return None if a cooldown or `limits` would skip every key. This can block.
    """
    key_ids = (key.id if key else KEYLESS for key in provider_context.keys)
    billings = [
        limits.predict_billing(key_id, now)
        for key_id in key_ids
        if not provider_context.cooldowns.get_active_cooldown(key_id, now)
        and not limits.find_reached_limit(key_id, now, must_know_reserve=False)
    ]
    return max(billings, key=lambda billing: billing.is_free, default=None)
