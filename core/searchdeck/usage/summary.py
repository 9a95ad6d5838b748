"""One provider's usage, over all of its keys."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.ledger.cooldowns import AUTH_FAILURE_CAUSES
from searchdeck.ledger.readings import Reading, ReadingRepository
from searchdeck.ledger.requests import RequestRepository
from searchdeck.providers.allowance import Plan
from searchdeck.providers.base import MonthlyCapAllowance, Provider
from searchdeck.providers.options import CallOptions
from searchdeck.providers.price import CURRENCIES
from searchdeck.settings.key import KeyMetadata
from searchdeck.usage import formatting
from searchdeck.usage.account_status import AccountStatus, build_account_status
from searchdeck.usage.accounts import AccountResolver
from searchdeck.usage.forecast import (
    compute_daily_usage,
    compute_next_reading_time,
    predict_exhaustion_time,
)
from searchdeck.usage.quota import Quota, compute_key_quotas, compute_pool_totals

_NO_READING = Reading()


class KeyUsage(Struct, frozen=True, kw_only=True):
    """The quota reading and computed quotas of one key."""

    key: KeyMetadata
    reading: Reading = _NO_READING
    quotas: tuple[Quota, ...] = ()
    headline: Quota | None = None
    account_key_ids: frozenset[str] = frozenset()
    """The keys that share this key's account."""
    refresh_due_at: datetime | None = None
    daily_usage_by_period: dict[float | None, float | None] = {}
    """The key pool's daily usage, by quota period in hours."""


class KeyUnavailableReason(Struct, frozen=True, kw_only=True):
    """Why a key is unavailable, as a cause and display text."""

    cause: Cause
    label: str


class KeyState(Struct, frozen=True, kw_only=True):
    """The display state of one key."""

    id: str
    label: str
    status_text: str
    quota: Quota | None = None
    unavailable_reason: KeyUnavailableReason | None = None
    """Why the key is unavailable for the next search."""
    is_verified: bool = False
    """Whether a request with the key has succeeded at the current base URL."""


class ProviderUsage(Struct, frozen=True, kw_only=True):
    """One provider's quotas and key states."""

    quotas: tuple[Quota, ...] = ()
    headline: Quota | None = None
    """The quota that the next search spends."""
    status: AccountStatus | None = None
    refresh_problem: str | None = None
    refresh_cause: Cause | None = None
    refresh_due_at: datetime | None = None
    key_id: str = ""
    """The id of the key that the next call uses. `plans` belongs to it."""
    plans: tuple[Plan, ...] = ()
    balances: tuple[Quota, ...] = ()
    """That key's prepaid balances. Keys may share an account, so these are never summed."""
    keys: tuple[KeyState, ...] = ()
    totals: tuple[Quota, ...] = ()
    """The quotas summed over the pool's working keys. Empty if they cannot be summed."""

    @property
    def overall(self) -> Quota | None:
        """The headline, for all of the keys together if that is known."""
        label = self.headline and self.headline.label
        return next((entry for entry in self.totals if entry.label == label), self.headline)


def read_pool_usage(
    requests: RequestRepository,
    readings: ReadingRepository,
    provider: Provider,
    options: CallOptions,
    keys: Sequence[KeyMetadata],
    now: datetime,
) -> list[KeyUsage]:
    assert provider.service is not None
    histories = [requests.get_key_history(provider.id, key.id) for key in keys]
    pool = []
    accounts = AccountResolver(readings, provider, options)
    key_ids = [*requests.list_key_ids(provider.id), *(key.id for key in keys)]
    daily_usage_by_period: dict[float | None, float | None] = {}
    for key, history in zip(keys, histories, strict=True):
        reading = accounts.readings.get(key.id, _NO_READING)
        account_key_ids = accounts.select_account_keys(key.id, key_ids)
        account = [requests.get_key_history(provider.id, id) for id in account_key_ids]
        quotas, headline = compute_key_quotas(
            provider.service, options, reading, history, now, account, histories
        )
        for hours in {
            entry.period_hours for entry in quotas if entry.is_drawn_on
        } - daily_usage_by_period.keys():
            daily_usage_by_period[hours] = compute_daily_usage(hours, histories, now)
        pool.append(
            KeyUsage(
                key=key,
                reading=reading,
                quotas=tuple(quotas),
                headline=headline,
                account_key_ids=account_key_ids,
                refresh_due_at=compute_next_reading_time(reading, history, now),
                daily_usage_by_period=daily_usage_by_period,
            )
        )
    return pool


def summarize_usage(
    provider: Provider,
    pool: Sequence[KeyUsage],
    active_key_id: str | None,
    unavailable_reasons: Mapping[str, KeyUnavailableReason],
    now: datetime,
) -> ProviderUsage:
    if provider.service is None or not pool:
        return ProviderUsage()
    active_usage = next((entry for entry in pool if entry.key.id == active_key_id), pool[0])
    rejected = {
        id
        for id, unavailable_reason in unavailable_reasons.items()
        if unavailable_reason.cause in AUTH_FAILURE_CAUSES
    }
    others = [entry for entry in pool if entry is not active_usage and entry.key.id not in rejected]
    others = _exclude_shared_accounts(active_usage, others)
    shares_cap = isinstance(provider.service.allowance, MonthlyCapAllowance)
    active_usage = _add_forecasts(active_usage, others, now, shares_cap=shares_cap)
    pool = [active_usage if entry.key.id == active_usage.key.id else entry for entry in pool]
    cause = next((entry.reading.failure for entry in pool if entry.reading.failure), None)
    problem = CallFailure(cause, provider=_(provider.name)).summary if cause else None
    account, token = (
        active_usage.reading.account,
        active_usage.key if provider.service.sign_in else None,
    )
    status = None
    if token or account.plans:
        status = build_account_status(token, account, active_usage.headline, problem, now)
    due_times = [entry.refresh_due_at for entry in pool if entry.refresh_due_at]
    totals = compute_pool_totals(
        active_usage.quotas, [entry.quotas for entry in others], shares_cap=shares_cap
    )
    return ProviderUsage(
        totals=totals if others else (),
        quotas=_label_quotas_by_key(pool) if len(pool) > 1 else active_usage.quotas,
        headline=active_usage.headline,
        status=status,
        refresh_problem=problem and _("Refresh failed: {reason}").format(reason=problem),
        refresh_cause=cause,
        refresh_due_at=min(due_times, default=None),
        key_id=active_usage.key.id,
        plans=account.plans,
        balances=tuple(entry for entry in active_usage.quotas if entry.unit in CURRENCIES),
        keys=tuple(
            _build_key_state(entry, unavailable_reasons.get(entry.key.id)) for entry in pool
        ),
    )


def _exclude_shared_accounts(active_usage: KeyUsage, others: Sequence[KeyUsage]) -> list[KeyUsage]:
    """Return one of `others` per account, except for the account of `active_usage`."""
    seen, distinct = set(active_usage.account_key_ids), []
    for usage in others:
        if usage.key.id not in seen:
            seen |= usage.account_key_ids
            distinct.append(usage)
    return distinct


def _add_forecasts(
    usage: KeyUsage, others: Sequence[KeyUsage], now: datetime, *, shares_cap: bool
) -> KeyUsage:
    def add_forecast(quota: Quota) -> Quota:
        daily_usage = usage.daily_usage_by_period.get(quota.period_hours)
        if not (daily_usage and quota.is_drawn_on and quota.remaining and quota.rate):
            return quota
        # A locally counted cap already covers the whole pool.
        pooled = () if shares_cap and quota.source == "counted" else others
        remaining = quota.remaining
        for other in pooled:
            same = next((entry for entry in other.quotas if entry.label == quota.label), None)
            if same is None or same.remaining is None or same.unit != quota.unit:
                return quota
            remaining += same.remaining
        end = predict_exhaustion_time(remaining / quota.rate, daily_usage, now)
        return replace(quota, runs_out_at=end, keys_in_forecast=len(pooled) + 1)

    quotas = tuple(map(add_forecast, usage.quotas))
    return replace(usage, quotas=quotas, headline=usage.headline and add_forecast(usage.headline))


def _build_key_state(usage: KeyUsage, unavailable_reason: KeyUnavailableReason | None) -> KeyState:
    parts = [formatting.format_brief_quota(usage.headline)] if usage.headline else []
    parts += [unavailable_reason.label] if unavailable_reason else []
    return KeyState(
        id=usage.key.id,
        label=usage.key.label,
        status_text=formatting.SEPARATOR.join(parts) or _("Ready"),
        quota=usage.headline,
        unavailable_reason=unavailable_reason,
    )


def _label_quotas_by_key(pool: Sequence[KeyUsage]) -> tuple[Quota, ...]:
    named = []
    for number, usage in enumerate(pool, start=1):
        name = usage.key.label or _("Key {number}").format(number=number)
        for quota in usage.quotas:
            label = _("{provider}: {detail}").format(provider=name, detail=_(quota.label))
            named.append(replace(quota, label=label))
    return tuple(named)
