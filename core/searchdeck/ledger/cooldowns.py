"""Stores the last failure of each provider and key, and how long it is skipped.

All processes share the cooldowns, but that of a connection failure applies only to those that use
the same proxy. An expired one is kept until a call succeeds, so that the backoff can grow and the
status still reports the failure.
"""

import zlib
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from msgspec import Struct
from msgspec.structs import asdict, replace

from searchdeck.errors import CallFailure, Cause
from searchdeck.results import Kind
from searchdeck.settings.sections import Settings
from searchdeck.storage.database import Database

ALL_KEYS = "*"
KEY_FAILURE_CAUSES = {
    Cause.BAD_KEY,
    Cause.SIGNED_OUT,
    Cause.ACCOUNT,
    Cause.SPENT,
    Cause.RATE_LIMITED,
}
AUTH_FAILURE_CAUSES = {Cause.BAD_KEY, Cause.SIGNED_OUT}
TIMEOUT_CAUSES = {Cause.TIMEOUT, Cause.SLOW}
CONNECTION_CAUSES = TIMEOUT_CAUSES | {Cause.NETWORK, Cause.PROXY, Cause.TLS, Cause.BAD_RESPONSE}
"""The causes that a network path can produce: a blocked one may also hang or return a web page."""
MAX_SHORT_RETRY_DELAY = timedelta(seconds=5)

type ProxyResolver = Callable[[str, Settings], str]
"""Returns the address of this process's proxy for a provider id. Empty means direct."""

_ANY_KIND = ""
_ANY_PROXY = "*"
_OUTAGE_CAUSES = CONNECTION_CAUSES | {Cause.OUTAGE}
_EPOCH = datetime.fromtimestamp(0, UTC)
_PAGE_SPECIFIC_CAUSES = TIMEOUT_CAUSES | {Cause.BAD_RESPONSE, Cause.UNKNOWN}
# A retry costs nothing, so these causes are recorded with a zero duration.
_ZERO_DURATION_CAUSES = {Cause.WRONG_SETTING, Cause.KEY_UNREADABLE, Cause.UNKNOWN}
_INITIAL_BACKOFF = timedelta(seconds=15)
_MAX_BACKOFF = timedelta(minutes=15)
_DEFAULT_KEY_COOLDOWN = timedelta(hours=1)
_MAX_COOLDOWN = timedelta(days=32)
_NEVER_EXPIRES = datetime(3000, 1, 1, tzinfo=UTC)

LIMIT_OPTIONS = {
    "daily_cap",
    "monthly_cap",
    "reserve_percent",
    "requests_per_second",
    "price",
    "overage",
    "separate_accounts",
}
"""The provider options that govern whether a request is sent, but not how the service responds."""
_IGNORED_OPTIONS_FOR_KEY_FAILURES = LIMIT_OPTIONS | {"proxy", "timeout_seconds", "max_results"}


class Cooldown(Struct, frozen=True, kw_only=True):
    """A failure that makes calls skip a provider or key until `until`."""

    cause: Cause
    key_id: str = ALL_KEYS
    kind: str = _ANY_KIND
    since: datetime
    until: datetime
    is_end_known: bool = False
    """Whether the failure itself ends at `until`, as with a quota reset."""
    failure_count: int = 1

    @property
    def is_single_timeout(self) -> bool:
        return self.cause in TIMEOUT_CAUSES and self.failure_count == 1

    @property
    def is_short_rate_limit(self) -> bool:
        """Whether a call waits for its end instead of paying a fallback."""
        return self.cause is Cause.RATE_LIMITED and self.until - self.since <= MAX_SHORT_RETRY_DELAY

    def is_unresolved(self, now: datetime) -> bool:
        """Whether the next request is expected to fail in the same way."""
        return self.until > now or not (self.is_end_known or self.is_single_timeout)


class RequestInterval(Struct, frozen=True):
    """The time from the start of a request until its outcome is recorded."""

    start: datetime
    end: datetime


class ProviderCooldowns(Struct, frozen=True):
    """One provider's cooldowns that apply to one kind of call."""

    entries: tuple[Cooldown, ...] = ()

    @property
    def is_client_refused(self) -> bool:
        return any(cooldown.cause is Cause.CLIENT_REFUSED for cooldown in self.entries)

    @property
    def outage(self) -> Cooldown | None:
        outages = (cooldown for cooldown in self.entries if cooldown.cause in _OUTAGE_CAUSES)
        return max(outages, key=lambda cooldown: cooldown.until, default=None)

    def get_unresolved_cooldown(self, key_id: str, now: datetime) -> Cooldown | None:
        """Return the unresolved cooldown of `key_id` that ends last."""
        unresolved = (
            cooldown
            for cooldown in self.entries
            if cooldown.key_id in {key_id, ALL_KEYS} and cooldown.is_unresolved(now)
        )
        return max(unresolved, key=lambda cooldown: cooldown.until, default=None)

    def get_active_cooldown(self, key_id: str, now: datetime) -> Cooldown | None:
        unresolved = self.get_unresolved_cooldown(key_id, now)
        return unresolved if unresolved and unresolved.until > now else None


def build_key_cooldown(
    failure: CallFailure, key_id: str, kind: str | None, resets_at: datetime | None, now: datetime
) -> Cooldown:
    """Return the cooldown of `key_id` after `failure`.

    A `kind` of None applies it to all kinds of call.
    """
    retry_at = now + failure.retry if isinstance(failure.retry, timedelta) else failure.retry
    if failure.cause is Cause.RATE_LIMITED:
        retry_at = retry_at or now + _INITIAL_BACKOFF
    elif failure.cause is Cause.SPENT:
        retry_at = retry_at or resets_at
    return Cooldown(
        cause=failure.cause,
        key_id=key_id,
        kind=kind or _ANY_KIND,
        since=now,
        until=min(retry_at or now + _DEFAULT_KEY_COOLDOWN, now + _MAX_COOLDOWN),
        is_end_known=retry_at is not None,
    )


def build_provider_cooldown(
    cause: Cause, kind: str, previous: Cooldown | None, requested_at: datetime, now: datetime
) -> Cooldown | None:
    """Return the provider's cooldown, or None if `cause` may be specific to the query or page.

    `previous` is its last outage.
    """
    if cause is Cause.CLIENT_REFUSED:
        return Cooldown(cause=cause, since=now, until=_NEVER_EXPIRES)
    if kind != Kind.SEARCH and cause in _PAGE_SPECIFIC_CAUSES:
        return None
    if cause in _ZERO_DURATION_CAUSES:
        applies_to = _ANY_KIND if cause is Cause.KEY_UNREADABLE else kind
        return Cooldown(cause=cause, kind=applies_to, since=now, until=now)
    if cause not in _OUTAGE_CAUSES:
        return None
    if previous and previous.until > now:
        # Concurrent failures are one outage, and a failure during a cooldown does not extend it.
        is_new_failure = requested_at > previous.since
        return (
            replace(previous, cause=cause, failure_count=max(previous.failure_count, 2))
            if is_new_failure
            else None
        )
    failure_count = previous.failure_count + 1 if previous else 1
    backoff = min(_INITIAL_BACKOFF * 2 ** min(failure_count - 1, 10), _MAX_BACKOFF)
    return Cooldown(
        cause=cause, kind=kind, since=now, until=now + backoff, failure_count=failure_count
    )


class CooldownRepository:
    """Reads and writes the `cooldowns` table."""

    def __init__(
        self, database: Database, clock: Callable[[], datetime], resolve_proxy: ProxyResolver
    ) -> None:
        self._database = database
        self._clock = clock
        self._resolve_proxy = resolve_proxy

    def get_cooldowns(
        self, provider: str, settings: Settings, kind: str = Kind.SEARCH
    ) -> ProviderCooldowns:
        """Return the cooldowns of `provider` that apply to this process and `kind`.

        Those created under other `settings` are omitted, so that a fix applies at once.
        """
        query = (
            "SELECT cause, key_id, kind, since, until, is_end_known, strikes, setup, proxy"
            " FROM cooldowns WHERE provider = ? AND kind IN ('', ?) ORDER BY proxy = ?"
        )
        with self._database.open_reader() as connection:
            rows = connection.execute(query, (provider, kind, _ANY_PROXY)).fetchall()
        cooldowns = (
            Cooldown(
                cause=Cause(cause),
                key_id=key_id,
                kind=own_kind,
                since=datetime.fromtimestamp(since, UTC),
                until=datetime.fromtimestamp(until, UTC),
                is_end_known=bool(is_end_known),
                failure_count=failure_count,
            )
            for (
                cause,
                key_id,
                own_kind,
                since,
                until,
                is_end_known,
                failure_count,
                fingerprint,
                proxy,
            ) in rows
            if fingerprint == _compute_settings_fingerprint(provider, settings, Cause(cause))
            # A format 1 row has no fingerprint, so any later settings save invalidates it.
            or (not fingerprint and self._database.get_settings_mtime() <= since)
            if proxy == _ANY_PROXY or proxy == self._resolve_proxy(provider, settings)
        )
        now = self._clock()
        return ProviderCooldowns(tuple(_expire_if_future(cooldown, now) for cooldown in cooldowns))

    def upsert_cooldown(self, provider: str, settings: Settings, cooldown: Cooldown) -> None:
        is_for_proxy = cooldown.cause in CONNECTION_CAUSES
        values = asdict(cooldown) | {
            "provider": provider,
            "since": cooldown.since.timestamp(),
            "until": cooldown.until.timestamp(),
            "setup": _compute_settings_fingerprint(provider, settings, cooldown.cause),
            "proxy": self._resolve_proxy(provider, settings) if is_for_proxy else _ANY_PROXY,
        }
        with self._database.begin_transaction() as connection:
            connection.execute(
                "INSERT INTO cooldowns VALUES (:provider, :key_id, :kind, :cause, :since, :until,"
                " :is_end_known, :failure_count, :setup, :proxy)"
                " ON CONFLICT (provider, key_id, kind, proxy) DO UPDATE"
                " SET (cause, since, until, is_end_known, strikes, setup)"
                " = (:cause, :since, :until, :is_end_known, :failure_count, :setup)"
                " WHERE cause != 'client_refused'",
                values,
            )

    def clear_cooldowns(
        self,
        provider: str,
        key_id: str,
        *,
        kind: str | None = None,
        include_client_refusal: bool = False,
        interval: RequestInterval | None = None,
        settings: Settings | None = None,
    ) -> None:
        """Delete the cooldowns of `key_id` and of `provider`, for one `kind` or for all."""
        causes = set(Cause) if include_client_refusal else set(Cause) - {Cause.CLIENT_REFUSED}
        self.clear_causes(provider, key_id, causes, kind=kind, interval=interval, settings=settings)

    def clear_causes(
        self,
        provider: str,
        key_id: str,
        causes: set[Cause],
        *,
        kind: str | None = None,
        interval: RequestInterval | None = None,
        settings: Settings | None = None,
    ) -> None:
        """Delete the cooldowns with one of `causes`.

        A key fault that began during `interval` stays, because it is newer than that request.
        With `settings`, so does an active cooldown of another proxy than the one that they select.
        """
        bounds = (interval.start.timestamp(), interval.end.timestamp()) if interval else (0, 0)
        with self._database.begin_transaction() as connection:
            stored_causes = connection.execute(
                "SELECT DISTINCT cause, proxy, ? BETWEEN since AND until FROM cooldowns"
                " WHERE provider = ?",
                (self._clock().timestamp(), provider),
            ).fetchall()
            connection.executemany(
                "DELETE FROM cooldowns WHERE provider = ? AND key_id IN (?, ?) AND cause = ?"
                " AND kind IN ('', coalesce(?, kind)) AND NOT (? AND since > ? AND since <= ?)"
                " AND proxy = ?",
                [
                    (
                        provider,
                        key_id,
                        ALL_KEYS,
                        cause,
                        kind,
                        cause in KEY_FAILURE_CAUSES,
                        *bounds,
                        proxy,
                    )
                    for cause, proxy, is_active in stored_causes
                    if cause in causes
                    if proxy == _ANY_PROXY
                    or not is_active
                    or settings is None
                    or proxy == self._resolve_proxy(provider, settings)
                ],
            )


def _expire_if_future(cooldown: Cooldown, now: datetime) -> Cooldown:
    """Return `cooldown` as expired if it began after `now`, as when the clock was set back."""
    if cooldown.since <= now or cooldown.cause is Cause.CLIENT_REFUSED:
        return cooldown
    return replace(cooldown, since=_EPOCH, until=_EPOCH)


def _compute_settings_fingerprint(provider: str, settings: Settings, cause: Cause) -> str:
    """Return a hash of the settings whose change could resolve `cause`, or "" if none can."""
    if cause is Cause.CLIENT_REFUSED:
        return ""
    ignored = _IGNORED_OPTIONS_FOR_KEY_FAILURES if cause in KEY_FAILURE_CAUSES else LIMIT_OPTIONS
    options = asdict(settings.providers[provider])
    values: list[object] = [value for name, value in options.items() if name not in ignored]
    if cause not in KEY_FAILURE_CAUSES:
        # Keys that belong to no provider are the passwords of proxies.
        owners = sorted(settings.saved_keys.keys() - settings.providers.keys())
        values += [key.id for owner in owners for key in settings.saved_keys[owner]]
        values.append(settings.network.proxy)
    return f"{zlib.crc32(ascii(values).encode()):08x}"
