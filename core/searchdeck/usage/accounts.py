"""Determines which of a provider's keys belong to one account."""

from collections.abc import Iterable
from datetime import timedelta

from searchdeck.ledger.readings import Reading, ReadingRepository
from searchdeck.ledger.requests import KEYLESS
from searchdeck.providers.allowance import Balance
from searchdeck.providers.base import LiveAllowance, Provider
from searchdeck.providers.options import CallOptions

_MAX_INTERVAL_BETWEEN_READINGS = timedelta(minutes=1)


class AccountResolver:
    """Groups one provider's keys by account, from a snapshot of their readings.

    Services do not identify accounts, so keys share one unless `separate_accounts` is set or
    readings taken together differ.
    """

    def __init__(
        self, readings: ReadingRepository, provider: Provider, options: CallOptions
    ) -> None:
        self.readings = readings.get_all_latest(provider.id)
        self._is_separate = options.separate_accounts
        self._can_compare = bool(
            provider.service and isinstance(provider.service.allowance, LiveAllowance)
        )

    def select_account_keys(self, key_id: str, key_ids: Iterable[str]) -> frozenset[str]:
        """Return `key_id` and those of `key_ids` that share its account."""
        return frozenset({key_id, *(id for id in key_ids if self.is_same_account(key_id, id))})

    def is_same_account(self, key_id: str, other_key_id: str) -> bool:
        if key_id == other_key_id:
            return True
        if self._is_separate or KEYLESS in {key_id, other_key_id}:
            return False
        first, second = self.readings.get(key_id), self.readings.get(other_key_id)
        return not (self._can_compare and first and second and _do_readings_differ(first, second))


def _do_readings_differ(first: Reading, second: Reading) -> bool:
    """Return whether two readings taken together differ by more than was used between them."""
    if not (first.read_at and second.read_at):
        return False
    if abs(first.read_at - second.read_at) > _MAX_INTERVAL_BETWEEN_READINGS:
        return False
    tolerance = 0.0
    if first.draws and second.draws:
        tolerance = max(first.draws.total_after, second.draws.total_after) - min(
            sum(first.draws.before.values()), sum(second.draws.before.values())
        )
    return any(
        one.limit != other.limit or abs((one.remaining or 0) - (other.remaining or 0)) > tolerance
        for one, other in zip(
            _list_account_balances(first), _list_account_balances(second), strict=False
        )
    )


def _list_account_balances(reading: Reading) -> tuple[Balance, ...]:
    """Return the balances of `reading`, or none if a limit of the key hides the account's."""
    balances = reading.account.balances
    return () if any(balance.is_key_limit for balance in balances) else balances
