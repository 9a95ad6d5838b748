"""Stores who answered each caller's latest calls, and which keys have succeeded.

Each call updates one row, so that reading the status takes the same time at any ledger size.
"""

import hashlib
from collections.abc import Iterable
from datetime import datetime, timedelta

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from searchdeck.errors import Cause
from searchdeck.ledger.cooldowns import LIMIT_OPTIONS
from searchdeck.results import Kind
from searchdeck.settings.sections import Settings
from searchdeck.storage.database import Database

MISS_THRESHOLD = 3
"""The number of consecutive misses that make a route unhealthy."""
QUERY_MISS_THRESHOLD = 10
"""The same number for misses that belong to one query or page."""
LIMIT_CAUSES = frozenset(
    {
        Cause.CAPPED,
        Cause.RESERVED,
        Cause.OVER_BUDGET,
        Cause.SPENT,
        Cause.FREE_ONLY,
        Cause.OVERAGE_STOPPED,
        Cause.LEDGER_UNAVAILABLE,
    }
)
"""The causes that prediction reports while they last."""

_MAX_AGE = timedelta(days=1)


class Miss(Struct, frozen=True, kw_only=True):
    """Why the primary did not answer a call, and the conditions under which it was tried."""

    cause: Cause
    key_ids: frozenset[str] = frozenset()
    proxy: str | None = None
    limits_fingerprint: str | None = None
    """The fingerprint of the caps and budgets, or None if they cannot explain the miss."""
    resets_at: datetime | None = None
    """When the limit that caused the miss resets, which ends the observation."""


class Observation(Struct, frozen=True, kw_only=True):
    """One caller's calls on one route since its last success at the primary.

    A miss is a call that failed or went to a fallback. The field names are a stored format.
    """

    caller: str
    kind: Kind
    is_chinese: bool
    primary_id: str
    primary_fingerprint: str
    fallbacks_fingerprint: str
    started_at: datetime
    """The start of the latest counted call."""
    ended_at: datetime
    miss_count: int = 0
    """The number of consecutive misses. Zero means that the latest call succeeded."""
    fault_count: int = 0
    """The number of those misses that do not belong to one query or page."""
    unanswered_count: int = 0
    """The number of latest consecutive misses that no fallback answered either."""
    last_miss: Miss | None = None
    last_fault: Miss | None = None
    fallback_id: str | None = None
    """The id of the fallback that answered last."""
    is_caller_specific: bool = False
    """Whether the cause lies in this caller's process, so that a Test elsewhere proves nothing."""
    environment_key_ids: dict[str, tuple[str, ...]] = {}
    """The keys that the latest call took from an MCP agent's variables, by provider id."""

    @property
    def reported_miss(self) -> Miss | None:
        """The miss that makes the route unhealthy, or None below both thresholds."""
        if self.fault_count >= MISS_THRESHOLD:
            return self.last_fault
        return self.last_miss if self.miss_count >= QUERY_MISS_THRESHOLD else None

    def list_fallback_ids(self, settings: Settings) -> tuple[str, ...]:
        """Return the ids that are tried after the primary on this route in `settings`."""
        leading_ids, later_ids = _split_route(settings, self.kind, self.is_chinese, self.primary_id)
        # A deferred provider is a fallback although it precedes the primary on the route.
        return (*(id for id in leading_ids if id == self.fallback_id), *later_ids)

    def has_same_fallbacks(self, settings: Settings) -> bool:
        """Return whether the fallbacks in `settings` are configured as they were observed."""
        fingerprints = fingerprint_route(settings, self.kind, self.is_chinese, self.primary_id)
        return fingerprints[1] == self.fallbacks_fingerprint

    def has_limit_reset(self, now: datetime) -> bool:
        """Return whether the limit that caused the misses has reset by `now`."""
        resets_at = self.last_fault.resets_at if self.last_fault else None
        return resets_at is not None and resets_at <= now

    def applies_to(self, settings: Settings) -> bool:
        """Return whether no setting that could resolve the misses differs in `settings`."""
        fingerprints = fingerprint_route(settings, self.kind, self.is_chinese, self.primary_id)
        if fingerprints[0] != self.primary_fingerprint:
            return False
        limits = self.last_fault.limits_fingerprint if self.last_fault else None
        return limits is None or limits == fingerprint_limits(settings, self.primary_id)


class ObservationRepository:
    """Reads and writes the `observations` and `verified_keys` tables."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def list_observations(self, settings: Settings, now: datetime) -> list[Observation]:
        """Return the observations within a day of `now` that apply to `settings`."""
        query = "SELECT observation FROM observations WHERE at BETWEEN ? AND ?"
        with self._database.open_reader() as connection:
            rows = connection.execute(query, _get_time_bounds(now)).fetchall()
        observations = (msgspec.json.decode(text, type=Observation) for (text,) in rows)
        return [
            observation
            for observation in observations
            if observation.applies_to(settings) and not observation.has_limit_reset(now)
        ]

    def upsert_observation(self, observation: Observation, now: datetime) -> None:
        """Store `observation`, and delete those that are more than a day from `now`."""
        row = (
            *_get_primary_key(observation),
            observation.ended_at.timestamp(),
            msgspec.json.encode(observation).decode(),
        )
        with self._database.begin_transaction() as connection:
            connection.execute(
                "DELETE FROM observations WHERE at NOT BETWEEN ? AND ?", _get_time_bounds(now)
            )
            connection.execute("REPLACE INTO observations VALUES (?, ?, ?, ?, ?)", row)

    def delete_observation(self, observation: Observation) -> None:
        with self._database.begin_transaction() as connection:
            connection.execute(
                "DELETE FROM observations WHERE (caller, kind, is_chinese) = (?, ?, ?)",
                _get_primary_key(observation),
            )

    def delete_for_caller(self, caller: str) -> None:
        with self._database.begin_transaction() as connection:
            connection.execute("DELETE FROM observations WHERE caller = ?", (caller,))

    def mark_verified(self, provider_id: str, key_id: str, base_url: str) -> None:
        """Record that a request with `key_id` succeeded at `base_url`."""
        with self._database.begin_transaction() as connection:
            connection.execute(
                "INSERT OR IGNORE INTO verified_keys VALUES (?, ?, ?)",
                (provider_id, key_id, _compute_fingerprint([base_url])),
            )

    def is_verified(self, provider_id: str, key_id: str, base_url: str) -> bool:
        """Return whether a request with `key_id` has succeeded at `base_url`."""
        query = "SELECT 1 FROM verified_keys WHERE (provider, key_id, url_fingerprint) = (?, ?, ?)"
        values = (provider_id, key_id, _compute_fingerprint([base_url]))
        with self._database.open_reader() as connection:
            return connection.execute(query, values).fetchone() is not None


def find_environment_key_ids(
    observations: Iterable[Observation], provider_id: str
) -> dict[str, tuple[str, ...]]:
    """Return, by agent, the variable keys with which it last called `provider_id`."""
    latest_ids = {
        observation.caller: observation.environment_key_ids[provider_id]
        for observation in sorted(observations, key=lambda observation: observation.ended_at)
        if provider_id in observation.environment_key_ids
    }
    return {caller: key_ids for caller, key_ids in latest_ids.items() if key_ids}


def fingerprint_route(
    settings: Settings, kind: Kind, is_chinese: bool, primary_id: str
) -> tuple[str, str]:
    """Return the fingerprints of the settings that affect `primary_id`, and its fallbacks."""
    leading_ids, fallback_ids = _split_route(settings, kind, is_chinese, primary_id)
    # Saved keys that belong to no provider are the passwords of proxies.
    proxy_owners = sorted(settings.saved_keys.keys() - settings.providers.keys())
    primary_values = [
        leading_ids,
        _list_request_settings(settings, primary_id),
        [key.item for owner in proxy_owners for key in settings.saved_keys[owner]],
        settings.network.proxy,
        settings.get_value(f"budget.{kind}_seconds"),
        settings.results.blocked_sites if kind is Kind.SEARCH else None,
    ]
    fallback_values = [
        (id, _list_request_settings(settings, id), fingerprint_limits(settings, id))
        for id in fallback_ids
    ]
    return _compute_fingerprint(primary_values), _compute_fingerprint(fallback_values)


def fingerprint_limits(settings: Settings, provider_id: str) -> str:
    """Return the fingerprint of the caps, reserve and budgets that apply to `provider_id`."""
    options = asdict(settings.providers[provider_id])
    limits = [value for name, value in options.items() if name in LIMIT_OPTIONS]
    return _compute_fingerprint([limits, settings.spending])


def _split_route(
    settings: Settings, kind: Kind, is_chinese: bool, primary_id: str
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the route's ids up to and including `primary_id`, and those after it."""
    chinese_ids = settings.use.search_chinese if is_chinese else ()
    ids = tuple(dict.fromkeys((*chinese_ids, *settings.get_route(kind))))
    end = ids.index(primary_id) + 1 if primary_id in ids else 0
    return ids[:end], ids[end:]


def _list_request_settings(settings: Settings, provider_id: str) -> list[object]:
    # Another version of Searchdeck may have observed a provider that this one does not have.
    options = asdict(settings.providers[provider_id]) if provider_id in settings.providers else {}
    return [
        [value for name, value in options.items() if name not in LIMIT_OPTIONS],
        [key.item for key in settings.saved_keys.get(provider_id, ())],
    ]


def _compute_fingerprint(values: Iterable[object]) -> str:
    return hashlib.blake2s(ascii(list(values)).encode(), digest_size=8).hexdigest()


def _get_primary_key(observation: Observation) -> tuple[str, str, bool]:
    return observation.caller, observation.kind, observation.is_chinese


def _get_time_bounds(now: datetime) -> tuple[float, float]:
    # Misses stay evidence after the clock is set back, so the range extends into the future.
    return (now - _MAX_AGE).timestamp(), (now + _MAX_AGE).timestamp()
