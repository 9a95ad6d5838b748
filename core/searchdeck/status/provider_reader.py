"""Works out each provider's state from its settings, its keys and the ledger."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property

from msgspec.structs import replace

from searchdeck.agents.dsh.reports import DshReport
from searchdeck.credentials import CredentialLocation, CredentialResolver, CredentialSource
from searchdeck.errors import Cause, SearchdeckError, get_cause_label
from searchdeck.i18n import N_, _
from searchdeck.ledger.cooldowns import AUTH_FAILURE_CAUSES
from searchdeck.ledger.observations import Observation, find_environment_key_ids
from searchdeck.ledger.requests import KEYLESS
from searchdeck.limits.availability import Availability, UnavailableReason, predict_availability
from searchdeck.limits.billing import Billing
from searchdeck.limits.enforcement import build_ledger_failure
from searchdeck.limits.spending_policy import SpendingPolicy
from searchdeck.providers.base import Provider
from searchdeck.providers.dsh_environment import DshEnvironment
from searchdeck.results import Kind
from searchdeck.settings.key import KeyMetadata
from searchdeck.settings.sections import Settings
from searchdeck.status.billing import format_call_price
from searchdeck.status.provider_state import ProviderState, SetupState, format_caption
from searchdeck.usage import formatting
from searchdeck.usage.repositories import Ledger
from searchdeck.usage.summary import (
    KeyUnavailableReason,
    KeyUsage,
    ProviderUsage,
    read_pool_usage,
    summarize_usage,
)

_SOURCES_OVERRIDDEN_BY_DSH = {
    CredentialSource.ENVIRONMENT,
    CredentialSource.DSH_ENV_FILE,
    CredentialSource.TOKEN_FILE,
}
_NO_KEY = KeyMetadata(id=KEYLESS)
_LABELS_BY_CAUSE = {
    Cause.BAD_KEY: N_("Key rejected"),
    Cause.KEY_UNREADABLE: N_("Key unreadable"),
    Cause.SIGNED_OUT: N_("Not signed in"),
    Cause.CLIENT_REFUSED: N_("Quota only"),
}


class ProviderReader:
    """Builds each `ProviderState`.

    A ledger error omits only the usage data, and is added to `problems`.
    """

    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        keys: CredentialResolver,
        report: DshReport | None,
        environment: DshEnvironment,
        observations: Sequence[Observation],
        now: datetime,
    ) -> None:
        self.problems: list[str] = []
        self._settings = settings
        self._ledger = ledger
        self._policy = SpendingPolicy(ledger, settings)
        self._keys = keys
        self._report = report
        self._environment = environment
        self._observations = observations
        self._now = now

    def read_state(self, provider: Provider) -> ProviderState:
        options = provider.get_options(self._settings)
        keys = self._locate_keys(provider) if provider.takes_key else None
        needs_key = provider.service is not None and options.needs_key
        if needs_key and keys is None and options.get_missing_key_failure() is None:
            needs_key = False
        pool = self._read_pool_usage(
            provider, (keys.keys if keys else ()) if needs_key else (_NO_KEY,)
        )
        missing_ids = keys.missing_ids if keys else frozenset()
        availability_by_kind = {
            kind: predict_availability(
                self._ledger,
                self._settings,
                self._policy,
                provider,
                pool,
                kind,
                self._now,
                missing_ids,
            )
            for kind in Kind
            if provider.can_serve(kind)
        }
        config_error = options.find_config_error(self._environment) if provider.service else None
        setup_state = self._get_setup_state(
            provider, pool, availability_by_kind[provider.main_kind]
        )
        state = ProviderState(
            provider=provider,
            needs_key=needs_key,
            keys=keys,
            setup_state=SetupState.NEEDS_SETUP if config_error else setup_state,
            usage=self._summarize_usage(provider, pool, availability_by_kind[provider.main_kind]),
            config_error=config_error,
            verified_kinds=frozenset(
                kind
                for kind, availability in availability_by_kind.items()
                if self._is_verified(provider, availability.key_id)
            ),
        )
        setup_reason = (
            UnavailableReason.from_failure(state.setup_error)
            if state.setup_error and (config_error or not pool)
            else None
        )
        unavailable_reasons = {
            kind: reason
            for kind, availability in availability_by_kind.items()
            if (
                reason := setup_reason
                or self._check_writable(provider, availability)
                or availability.unavailable_reason
            )
        }
        billing = {
            kind: availability.billing
            for kind, availability in availability_by_kind.items()
            if availability.billing and not setup_reason
        }
        unavailable_labels = {
            kind: self._format_unavailable_label(reason)
            for kind, reason in unavailable_reasons.items()
        }
        state = replace(
            state,
            unavailable_reasons=unavailable_reasons,
            unavailable_labels=unavailable_labels,
            billing=billing,
            cost_labels={
                kind: format_call_price(entry.cost.amount, entry.cost.currency)
                for kind, entry in billing.items()
            },
            has_paid_overage=self._has_paid_overage(provider, billing.values()),
        )
        captions = {
            kind: format_caption(state, options, kind, self._report, self._now) for kind in Kind
        }
        return replace(state, captions=captions)

    def _check_writable(
        self, provider: Provider, availability: Availability
    ) -> UnavailableReason | None:
        """Return the ledger's fault, if `provider` must count a request before sending it."""
        must_write = provider.service is not None and availability.has_limits
        return self._write_fault if must_write and self._settings.is_routed(provider.id) else None

    @cached_property
    def _write_fault(self) -> UnavailableReason | None:
        try:
            self._ledger.database.require_writable()
        except SearchdeckError as error:
            return UnavailableReason.from_failure(build_ledger_failure(error))
        return None

    def _has_paid_overage(self, provider: Provider, billings: Iterable[Billing]) -> bool:
        with suppress(SearchdeckError):
            for billing in billings:
                if billing.period_start and billing.renews_at:
                    return self._ledger.requests.has_overage_between(
                        provider.id, billing.period_start, billing.renews_at
                    )
        return False

    def _is_verified(self, provider: Provider, key_id: str | None) -> bool:
        if key_id is None:
            return False
        base_url = provider.get_options(self._settings).effective_base_url
        try:
            return self._ledger.observations.is_verified(provider.id, key_id, base_url)
        except SearchdeckError as error:
            self.problems.append(str(error))
            return False

    def _locate_keys(self, provider: Provider) -> CredentialLocation | None:
        lookup = self._keys.build_lookup(self._settings, provider)
        local_location, variable = lookup.locate_keys(), lookup.options.key_variables[0]
        in_dsh = self._report.environment_keys.get(variable) if self._report else None
        comes_first = local_location is None or local_location.source in _SOURCES_OVERRIDDEN_BY_DSH
        if in_dsh and comes_first and not lookup.is_relay_variable(variable):
            dsh_location = CredentialLocation(CredentialSource.DSH_ENVIRONMENT, in_dsh)
            return (
                local_location
                if local_location and local_location.ids == dsh_location.ids
                else dsh_location
            )
        if local_location is None and lookup.options.get_missing_key_failure():
            return self._locate_agent_keys(provider)
        return local_location

    def _locate_agent_keys(self, provider: Provider) -> CredentialLocation | None:
        """Return the keys for `provider` that MCP agents have recently taken from variables."""
        ids_by_caller = find_environment_key_ids(self._observations, provider.id)
        key_ids = dict.fromkeys(id for ids in ids_by_caller.values() for id in ids)
        if not key_ids:
            return None
        keys = tuple(KeyMetadata(id=id) for id in key_ids)
        source = CredentialSource.AGENT_ENVIRONMENT
        return CredentialLocation(source, keys, callers=tuple(ids_by_caller))

    def _read_pool_usage(self, provider: Provider, keys: tuple[KeyMetadata, ...]) -> list[KeyUsage]:
        ledger, options = self._ledger, provider.get_options(self._settings)
        try:
            if provider.service:
                return read_pool_usage(
                    ledger.requests, ledger.readings, provider, options, keys, self._now
                )
        except SearchdeckError as error:
            self.problems.append(str(error))
        return [KeyUsage(key=key) for key in keys]

    def _get_setup_state(
        self, provider: Provider, pool: list[KeyUsage], availability: Availability
    ) -> SetupState:
        if (service := provider.service) is None:
            return SetupState.READY
        causes = {reason.cause for reason in availability.by_key.values()}
        if Cause.CLIENT_REFUSED in causes:
            return SetupState.QUOTA_ONLY
        all_rejected = len(availability.by_key) == len(pool) and causes <= AUTH_FAILURE_CAUSES
        if not pool or (all_rejected and pool[0].key.id != KEYLESS):
            if service.sign_in:
                return SetupState.SIGNED_OUT
            return SetupState.REJECTED if pool else SetupState.NEEDS_KEY
        if service.may_reject_client and not self._has_searched(provider, pool[0].key):
            return SetupState.UNTESTED
        return SetupState.READY

    def _has_searched(self, provider: Provider, key: KeyMetadata) -> bool:
        try:
            return self._ledger.requests.get_key_history(provider.id, key.id).has_searched()
        except SearchdeckError as error:
            self.problems.append(str(error))
            return False

    def _summarize_usage(
        self, provider: Provider, pool: list[KeyUsage], availability: Availability
    ) -> ProviderUsage:
        unavailable_labels = {
            key_id: KeyUnavailableReason(
                cause=reason.cause, label=self._format_unavailable_label(reason)
            )
            for key_id, reason in availability.by_key.items()
        }
        usage = summarize_usage(provider, pool, availability.key_id, unavailable_labels, self._now)
        keys = (replace(key, is_verified=self._is_verified(provider, key.id)) for key in usage.keys)
        return replace(usage, keys=tuple(keys))

    def _format_unavailable_label(self, reason: UnavailableReason) -> str:
        if reason.cause in _LABELS_BY_CAUSE:
            return _(_LABELS_BY_CAUSE[reason.cause])
        cause = get_cause_label(reason.cause)
        label = cause[0].upper() + cause[1:]
        if reason.cooldown is None:
            return label
        if reason.until is None:
            return _("Last call failed: {cause}").format(cause=cause)
        if reason.cause is Cause.SPENT and reason.cooldown.is_end_known:
            return formatting.append_reset_time(label, reason.until, self._now)
        wait = formatting.format_wait(reason.until - self._now)
        return _("{state} · retry in {span}").format(state=label, span=wait)
