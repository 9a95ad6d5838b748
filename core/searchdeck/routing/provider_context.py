"""Loads the options, keys and cooldowns that a call needs for one provider."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, override

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.agents.dsh.locator import DshLocator
from searchdeck.credentials import CredentialResolver
from searchdeck.errors import CallFailure, Cause, SearchdeckError
from searchdeck.i18n import _
from searchdeck.ledger.cooldowns import ProviderCooldowns
from searchdeck.providers.base import Provider, Service
from searchdeck.providers.dsh_environment import DshEnvironment, ModelCatalog
from searchdeck.providers.options import CallOptions
from searchdeck.results import Caller
from searchdeck.settings import proxy
from searchdeck.settings.credential_store import CredentialStore
from searchdeck.settings.key import Key
from searchdeck.settings.sections import Settings
from searchdeck.text import collapse_whitespace
from searchdeck.usage.repositories import Ledger

_MAX_DETAIL_LENGTH = 400


class CallContext(Struct, frozen=True, kw_only=True):
    """The state shared by all providers that one call tries."""

    settings: Settings
    caller: Caller
    catalog: ModelCatalog | None = None
    """A worker's live DSH model catalog. None selects the stored one."""
    is_draft: bool = False
    """Whether the call uses unsaved settings or keys."""


class ProviderContext(Struct, frozen=True, kw_only=True):
    """One provider's resolved options, keys, cooldowns and proxy for one call."""

    provider: Provider
    service: Service[Any]
    options: CallOptions
    call_context: CallContext
    keys: tuple[Key | None, ...]
    cooldowns: ProviderCooldowns
    has_custom_rate_limit: bool
    """Whether the user set the rate limit, which overrides the service's reported one."""
    proxy: str
    env_file: dict[str, str | None]

    @override
    def __repr__(self) -> str:
        return f"ProviderContext({self.provider.id!r})"


def load_provider_context(
    ledger: Ledger,
    dsh: DshLocator,
    credential_resolver: CredentialResolver,
    provider: Provider,
    context: CallContext,
    keys: tuple[Key | None, ...],
    kind: str,
) -> ProviderContext:
    """Load the context for `provider`.

    This can block. Non-empty `keys` skip the credential lookup.
    """
    if provider.service is None:
        raise CallFailure(Cause.NO_PROVIDER)
    settings, catalog, cooldowns = context.settings, context.catalog, ProviderCooldowns()
    home = dsh.get_home(settings)
    with suppress(SearchdeckError):
        cooldowns = ledger.cooldowns.get_cooldowns(provider.id, settings, kind)
        if catalog is None and (report := dsh.get_latest_report(settings)):
            catalog = report.catalogue
    with redact_failures(provider):
        options: CallOptions = provider.get_options(settings).resolve(
            DshEnvironment(home.get_variable, catalog)
        )
        if not keys and options.needs_key:
            lookup = replace(credential_resolver.build_lookup(settings, provider), options=options)
            keys = lookup.resolve_keys(may_prompt=context.caller.may_prompt)
        return ProviderContext(
            provider=provider,
            service=provider.service,
            options=options,
            call_context=context,
            keys=keys or (None,),
            cooldowns=cooldowns,
            has_custom_rate_limit=f"providers.{provider.id}.requests_per_second"
            in settings.explicit,
            proxy=_resolve_proxy(
                credential_resolver.credential_store, context, provider.id, options
            ),
            env_file=home.read_env_file(),
        )


def _resolve_proxy(
    credential_store: CredentialStore, context: CallContext, provider_id: str, options: CallOptions
) -> str:
    name = f"providers.{provider_id}.proxy" if options.proxy else proxy.GENERAL_SETTING
    setting = options.proxy or context.settings.network.proxy
    saved = context.settings.saved_keys.get(proxy.get_password_owner(name))
    if not (saved and proxy.is_password_missing(setting)):
        return setting
    try:
        return proxy.insert_password(
            setting, credential_store.load(saved[0], may_prompt=context.caller.may_prompt).secret
        )
    except SearchdeckError as error:
        raise CallFailure(Cause.PROXY, error.problem, next_step=error.next_step) from None


@contextmanager
def redact_failures(provider: Provider, *keys: Key) -> Iterator[None]:
    """Add the provider's name to a raised `CallFailure`, and redact `keys` from its detail."""
    try:
        yield
    except CallFailure as failure:
        # Truncate twice: first to bound the work, then after redaction, so that no partial key
        # remains.
        detail = collapse_whitespace(failure.detail[: _MAX_DETAIL_LENGTH * 20])
        for key in keys:
            detail = key.redact(detail)
        detail = detail[:_MAX_DETAIL_LENGTH].rstrip(".") or "…" * bool(failure.detail)
        raise failure.copy_with(detail=detail, provider=_(provider.name)) from None
