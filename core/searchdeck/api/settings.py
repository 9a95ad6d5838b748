"""Exposes settings and keys."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

from searchdeck.agents.dsh.locator import DshLocator
from searchdeck.credentials import CredentialResolver
from searchdeck.editing.drafts import Draft
from searchdeck.editing.editor import Editor, ExistingKeyPolicy
from searchdeck.editing.routes import build_position_edits
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.ledger.query_text import RETENTION_DAYS_SETTING
from searchdeck.providers.registry import PROVIDERS, find_provider
from searchdeck.results import Kind
from searchdeck.settings.file import SettingsLost
from searchdeck.settings.sections import Settings, Store


class SettingsApi:
    """Reads and changes settings, routes and keys."""

    def __init__(
        self, editor: Editor, dsh: DshLocator, erase_queries: Callable[[], SearchdeckError | None]
    ) -> None:
        self.schema = editor.settings.schema
        self._editor = editor
        self._file = editor.settings
        self._dsh = dsh
        self._erase_queries = erase_queries

    def read(self) -> Settings:
        return self._file.read()

    def get_effective(self) -> Settings:
        """Return the settings that calls use: the last valid ones while the file is invalid."""
        return self._file.read_or_last_good()

    def is_file_lost(self) -> bool:
        """Return whether the settings file is blank or missing, so that the next save
        recreates it.
        """
        try:
            self.read()
        except SearchdeckError as error:
            return isinstance(error, SettingsLost)
        return False

    def recreate_lost_settings(self) -> None:
        self._file.recreate_lost_settings()

    def configure(self, values: Mapping[str, object]) -> None:
        """Change settings by their dotted names: all of them, or none."""
        self._editor.save_changes({}, values)
        if RETENTION_DAYS_SETTING in values and (erase_error := self._erase_queries()):
            saved = _("The setting was saved. {problem}").format(problem=erase_error.problem)
            raise SearchdeckError(saved, erase_error.next_step)

    def set_primary(self, provider_id: str, kind: Kind) -> None:
        """Make `provider_id` the primary.

        The fallbacks stay, so switching back restores the route.
        """
        self._editor.save_changes({}, {}, {kind: find_provider(provider_id, kind).id})

    def set_route_index(self, provider_id: str, kind: Kind, index: int | None) -> None:
        """Put `provider_id` at `index` of the route, where 0 is the primary. None removes it."""
        id = find_provider(provider_id, kind).id
        self._editor.change_route(lambda settings: build_position_edits(settings, kind, id, index))

    def add_fallback(self, provider_id: str, kind: Kind) -> None:
        self.set_route_index(provider_id, kind, len(PROVIDERS))

    def move_provider(self, provider_id: str, kind: Kind, steps: int) -> None:
        """Move `provider_id` by `steps` toward the route's end, if it is on the route."""

        def build_edits(settings: Settings) -> Mapping[str, object]:
            route = settings.get_route(kind)
            if provider_id not in route:
                return {}
            return build_position_edits(
                settings, kind, provider_id, route.index(provider_id) + steps
            )

        self._editor.change_route(build_edits)

    def save_provider(
        self,
        provider_id: str,
        draft: Draft,
        *,
        use_for: Collection[Kind] = (),
        add_keys: bool = False,
        replacing: str | None = None,
    ) -> list[str]:
        """Save `draft`, and return warnings about old keys that could not be deleted.

        A new key replaces a single saved key, and is appended to several. With `add_keys` it is
        always appended; with `replacing`, it replaces only the key with that id.
        """
        provider = find_provider(provider_id, Kind.FETCH if Kind.FETCH in use_for else Kind.SEARCH)
        primaries = dict.fromkeys(use_for, provider.id)
        old_keys = (
            ExistingKeyPolicy.KEEP if add_keys or replacing else ExistingKeyPolicy.KEEP_IF_MULTIPLE
        )
        return self._editor.save_changes(
            {provider.id: draft}, {}, primaries, old_keys=old_keys, replacing=replacing
        )

    def replace_keys(self, provider_id: str, draft: Draft) -> list[str]:
        """Replace all saved keys. Return warnings about those that could not be deleted."""
        drafts = {find_provider(provider_id).id: draft}
        return self._editor.save_changes(drafts, {}, old_keys=ExistingKeyPolicy.REPLACE)

    def save_changes(self, drafts: Mapping[str, Draft], values: Mapping[str, object]) -> list[str]:
        warnings = self._editor.save_changes(drafts, values)
        if RETENTION_DAYS_SETTING in values and (erase_error := self._erase_queries()):
            warnings.append(str(erase_error))
        return warnings

    def remove_keys(self, provider_id: str, key_id: str | None = None) -> list[str]:
        """Delete the key `key_id`, or all keys if it is None, and cancel a pending sign-in.

        Return warnings about keys that could not be deleted.
        """
        return self._editor.remove_keys(find_provider(provider_id), key_id)

    def label_key(self, provider_id: str, key_id: str, label: str) -> None:
        self._editor.label_key(find_provider(provider_id), key_id, label)

    def get_key_suffixes(self, provider_id: str) -> dict[str, str]:
        """Return the last characters, by key id, of the keys that are readable without a prompt."""
        provider, settings = find_provider(provider_id), self.read()
        # Where no service issues the key, it is the password of the user's own server.
        if provider.get_profile(provider.get_options(settings)).key_url is None:
            return {}
        lookup = CredentialResolver(self._editor.credential_store, self._dsh).build_lookup(
            settings, provider
        )
        try:
            return {key.id: key.suffix for key in lookup.resolve_keys(may_prompt=False) if key}
        except SearchdeckError:
            return {}

    def get_store_for_new_keys(self) -> Store:
        return self._editor.credential_store.select_store(self.read().keys.store)

    def describe_proxy_difference(self, provider_id: str) -> str | None:
        """Return a message if a test from this process uses a different proxy than DSH's calls."""
        from searchdeck.net.proxy import describe_proxy_mismatch

        settings, report = self.read(), None
        with suppress(SearchdeckError):
            report = self._dsh.get_latest_report(settings)
        setting = find_provider(provider_id).get_options(settings).proxy or settings.network.proxy
        return describe_proxy_mismatch(
            setting, report.proxy if report else None, self._dsh.get_home(settings).read_env_file()
        )
