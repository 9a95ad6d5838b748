"""Locates and loads a provider's credentials."""

import os
from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import partial
from typing import Any

from msgspec import Struct

from searchdeck.agents.dsh.home import DshHome
from searchdeck.agents.dsh.locator import DshLocator
from searchdeck.errors import CallFailure, Cause, SearchdeckError
from searchdeck.i18n import _
from searchdeck.providers.base import Provider, SignIn
from searchdeck.providers.options import CallOptions
from searchdeck.settings.credential_store import CredentialStore
from searchdeck.settings.key import Key, KeyMetadata, parse_keys
from searchdeck.settings.sections import SavedKey, Settings


class CredentialSource(StrEnum):
    """Where a credential is stored."""

    KEYRING = "keyring"
    FILE = "file"
    DSH_CREDENTIALS = "dsh_credentials"
    ENVIRONMENT = "environment"
    DSH_ENV_FILE = "dsh_env_file"
    TOKEN_FILE = "token_file"
    DSH_ENVIRONMENT = "dsh_environment"
    """Seen by a worker only: DSH was started with variables that this process lacks."""
    AGENT_ENVIRONMENT = "agent_environment"
    """Seen only in an MCP agent's calls: it has variables that this process lacks."""


class CredentialLocation(Struct, frozen=True):
    """The source and metadata of a provider's credentials."""

    source: CredentialSource
    keys: tuple[KeyMetadata, ...]
    missing_ids: frozenset[str] = frozenset()
    """The IDs of saved keys that are known to be gone from their store, and have no copy."""
    callers: tuple[str, ...] = ()
    """The agents that have the keys, if `source` is `AGENT_ENVIRONMENT`."""

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(key.id for key in self.keys)


class CredentialLookup(Struct, frozen=True):
    """Finds one provider's credentials: saved keys first, then DSH's credentials, the environment,
    .env and a token file.
    """

    credential_store: CredentialStore
    saved: tuple[SavedKey, ...]
    options: CallOptions
    sign_in: SignIn[Any] | None
    home: DshHome
    sends_to_relay: Callable[[CallOptions, str], bool]
    """Whether DSH sends the key in a variable to a host other than the vendor's."""

    def is_relay_variable(self, variable: str) -> bool:
        return bool(self.options.chat_hosts) and self.sends_to_relay(self.options, variable)

    def resolve_keys(self, *, may_prompt: bool) -> tuple[Key | None, ...]:
        if self.saved:
            return self._load_saved_keys(may_prompt=may_prompt)
        problems: list[str] = []
        for _source, keys in self._iter_unsaved_keys(problems):
            return keys
        if relayed := next(filter(self.is_relay_variable, self.options.key_variables), None):
            reason = _("DSH may send {name} to a relay, so it is not used").format(name=relayed)
            raise CallFailure(Cause.MISSING_KEY, reason)
        missing = (
            CallFailure(Cause.SIGNED_OUT)
            if self.sign_in
            else self.options.get_missing_key_failure()
        )
        if missing is None:
            return (None,)
        raise CallFailure(Cause.KEY_UNREADABLE, problems[0]) if problems else missing

    def locate_keys(self) -> CredentialLocation | None:
        """Return where the keys are, without opening the keyring."""
        if self.saved:
            in_file = any(saved.store == "file" for saved in self.saved)
            missing_ids = frozenset(
                saved.id
                for saved in self.saved
                if self.credential_store.is_missing(saved) and not self._find_copy(saved)
            )
            source = CredentialSource.FILE if in_file else CredentialSource.KEYRING
            return CredentialLocation(source, self.saved, missing_ids)
        for source, keys in self._iter_unsaved_keys([]):
            return CredentialLocation(source, tuple(key.metadata for key in keys))
        return None

    def _load_saved_keys(self, *, may_prompt: bool) -> tuple[Key, ...]:
        """Load the saved keys.

        Only an identical copy replaces an unreadable key, because another key may belong to another
        account.
        """
        problems, keys = [], []
        for saved in self.saved:
            try:
                keys.append(self.credential_store.load(saved, may_prompt=may_prompt))
            except SearchdeckError as error:
                problems.append(error.problem)
                if copy := self._find_copy(saved):
                    keys.append(copy)
        if not keys:
            raise CallFailure(Cause.KEY_UNREADABLE, problems[0])
        return tuple(keys)

    def _find_copy(self, saved: SavedKey) -> Key | None:
        """Return the same key as `saved` from a variable or a DSH file, if there is one."""
        unsaved_keys = (key for _source, keys in self._iter_unsaved_keys([]) for key in keys)
        return next((key for key in unsaved_keys if key.id == saved.id), None)

    def _iter_unsaved_keys(
        self, problems: list[str]
    ) -> Iterator[tuple[CredentialSource, tuple[Key, ...]]]:
        for source, name, read in self._iter_sources():
            try:
                credential = read(name)
                if isinstance(credential, Key):
                    yield source, (credential,)
                elif credential and credential.strip() and not self.is_relay_variable(name):
                    yield source, parse_keys(credential)
            except SearchdeckError as error:
                problems.append(f"{name}: {error.problem}")

    def _iter_sources(
        self,
    ) -> Iterator[tuple[CredentialSource, str, Callable[[str], str | Key | None]]]:
        home = self.home
        if self.sign_in:
            yield (
                CredentialSource.DSH_CREDENTIALS,
                self.sign_in.get_dsh_record(self.options),
                home.get_record_key,
            )
        for variable in self.options.key_variables:
            yield CredentialSource.DSH_CREDENTIALS, variable, home.get_credential
            yield CredentialSource.ENVIRONMENT, variable, os.environ.get
            yield CredentialSource.DSH_ENV_FILE, variable, home.get_env_file_key
        if self.sign_in and (token_file := self.sign_in.get_token_file(self.options)):
            yield CredentialSource.TOKEN_FILE, token_file, home.read_token_file


class CredentialResolver:
    """Builds each provider's `CredentialLookup` from the credential store and DSH's files."""

    def __init__(self, credential_store: CredentialStore, dsh: DshLocator) -> None:
        self.credential_store = credential_store
        self._dsh = dsh

    def build_lookup(self, settings: Settings, provider: Provider) -> CredentialLookup:
        return CredentialLookup(
            credential_store=self.credential_store,
            saved=settings.saved_keys.get(provider.id, ()),
            options=provider.get_options(settings),
            sign_in=provider.service.sign_in if provider.service else None,
            home=self._dsh.get_home(settings),
            sends_to_relay=partial(self._dsh.is_relay_key, settings),
        )

    def is_limited_to_dsh_model_key(self, settings: Settings, provider: Provider) -> bool:
        """Return whether `provider` could only use a DSH model's key, and is on no route and has no
        saved key.
        """
        is_configured = settings.is_routed(provider.id) or bool(
            settings.saved_keys.get(provider.id)
        )
        return bool(provider.get_options(settings).chat_hosts) and not is_configured
