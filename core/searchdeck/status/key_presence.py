"""Detects saved keys that the keyring lacks, as after settings are copied to another computer."""

from contextlib import suppress

from searchdeck.errors import SearchdeckError
from searchdeck.ledger.observations import ObservationRepository
from searchdeck.providers.registry import PROVIDERS
from searchdeck.settings.credential_store import CredentialStore, KeyNotFoundError
from searchdeck.settings.sections import Settings


def probe_unverified_keys(
    settings: Settings, credential_store: CredentialStore, observations: ObservationRepository
) -> None:
    """Load each routed keyring item that has never succeeded, without a prompt.

    `credential_store.is_missing` then reports the absent ones. Verified keys are skipped, because
    a keyring read is slow. A locked or unreachable keyring ends the probe and proves nothing.
    """
    with suppress(SearchdeckError):
        for provider_id in filter(settings.is_routed, settings.saved_keys):
            base_url = PROVIDERS[provider_id].get_options(settings).effective_base_url
            for saved in settings.saved_keys[provider_id]:
                if saved.store == "keyring" and not observations.is_verified(
                    provider_id, saved.id, base_url
                ):
                    with suppress(KeyNotFoundError):
                        credential_store.load(saved, may_prompt=False)
