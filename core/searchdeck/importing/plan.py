"""Plans an import. It overwrites no setting, and selects no provider that would not work."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.agents.dsh.home import DshHome
from searchdeck.agents.dsh.profiles import read_profiles
from searchdeck.credentials import CredentialResolver
from searchdeck.errors import InvalidInput
from searchdeck.i18n import _, ngettext
from searchdeck.importing.discovery import PluginData, find_plugin_data
from searchdeck.ledger.requests import RequestRepository
from searchdeck.providers.registry import PROVIDERS
from searchdeck.settings.fields import Value, format_value
from searchdeck.settings.key import Key
from searchdeck.settings.schema import Schema
from searchdeck.status.overview import Overview
from searchdeck.status.provider_state import SetupState
from searchdeck.usage.formatting import SEPARATOR


class ImportPlan(Struct):
    """What an import will store, with its preview."""

    values: dict[str, Value] = {}
    keys: dict[str, Key] = {}
    months: dict[tuple[str, str], int] = {}
    preview: dict[str, list[str]] = {}
    """The preview lines by plugin. They show no key."""
    removal_commands: list[str] = []

    @property
    def is_empty(self) -> bool:
        return not (self.values or self.keys or self.months)

    def format_preview(self) -> str:
        blocks = ["\n  ".join([plugin, *lines]) for plugin, lines in self.preview.items() if lines]
        if self.is_empty:
            blocks.append(_("There is nothing new to import."))
        return "\n\n".join(blocks)

    def format_removal_steps(self) -> str:
        if not self.removal_commands:
            return ""
        return "\n  ".join(
            (_("After Searchdeck is working, remove the old plugins:"), *self.removal_commands)
        )


def plan_import(
    home: DshHome,
    read_overview: Callable[[], Overview],
    schema: Schema,
    keys: CredentialResolver,
    requests: RequestRepository,
) -> ImportPlan:
    plan = ImportPlan()
    if plugin_data := list(find_plugin_data(home)):
        planner = _Planner(read_overview(), schema, keys, requests, plan)
        plan.preview = {
            plugin_data.plugin: planner.add_plugin(plugin_data) for plugin_data in plugin_data
        }
        plan.removal_commands = _list_removal_commands(home, list(plan.preview))
    return plan


def _list_removal_commands(home: DshHome, plugins: list[str]) -> list[str]:
    profiles = read_profiles(home.path)
    commands = []
    for plugin in plugins:
        names = [profile.name for profile in profiles if plugin in profile.bundles]
        commands += [f"dsh plugin --profile {name} remove {plugin}" for name in names]
    return commands or [f"dsh plugin --profile PROFILE remove {plugin}" for plugin in plugins]


class _Planner:
    """Adds a plugin's importable data to the plan, and returns the preview lines."""

    def __init__(
        self,
        overview: Overview,
        schema: Schema,
        keys: CredentialResolver,
        requests: RequestRepository,
        plan: ImportPlan,
    ) -> None:
        self._schema = schema
        self._keys = keys
        self._requests = requests
        self._overview = overview
        self._settings = self._overview.settings
        self._plan = plan

    def add_plugin(self, plugin_data: PluginData) -> list[str]:
        # Keys and options are added before the routes, which depend on them.
        names = sorted(plugin_data.values, key=lambda name: name.startswith("use."))
        lines = [
            *(self._add_key(id, key) for id, key in plugin_data.keys.items()),
            *(self._add_value(name, plugin_data.values[name]) for name in names),
            self._add_months(plugin_data.months),
            *plugin_data.notes,
        ]
        return list(filter(None, lines))

    def _add_key(self, provider_id: str, key: Key) -> str | None:
        name, saved = _(PROVIDERS[provider_id].name), self._settings.saved_keys.get(provider_id)
        if saved is None:
            self._plan.keys[provider_id] = key
            return _("Key for {provider}").format(provider=name)
        if key.id in {saved_key.id for saved_key in saved}:
            return None
        return _("Skipped, already set: {name}").format(
            name=_("Key for {provider}").format(provider=name)
        )

    def _add_value(self, name: str, raw_value: object) -> str | None:
        title = self._get_title(name)
        try:
            self._schema.get_field(name).parse(raw_value, f"“{title}”")
            value = self._schema.parse(name, raw_value)
        except InvalidInput as error:
            return _("Skipped: {reason}").format(reason=error.problem)
        if value == self._settings.get_value(name):
            return None
        owner = name.split(".")[1] if name.startswith("providers.") else ""
        # An imported base URL must not receive a key that was saved for the current one.
        is_endpoint = name.endswith((".base_url", ".region"))
        redirects_key = is_endpoint and self._settings.saved_keys.get(owner)
        if name in self._settings.explicit or name in self._plan.values or redirects_key:
            return _("Skipped, already set: {name}").format(name=title)
        if name.startswith("use.") and (reason := self._get_selection_error(format_value(value))):
            return _("Skipped: {reason}").format(reason=reason)
        self._plan.values[name] = value
        return _("{provider}: {detail}").format(provider=title, detail=format_value(value))

    def _get_title(self, name: str) -> str:
        """Return the label that the setting `name` has in its form."""
        label = _(self._schema.fields[name].label) if name in self._schema.fields else name
        if not name.startswith("providers."):
            return label
        return _(PROVIDERS[name.split(".")[1]].name) + SEPARATOR + label

    def _get_selection_error(self, provider_id: str) -> str | None:
        state = self._overview.providers.get(provider_id)
        if state is None:
            return _("{name} must name one provider.").format(name="activeProvider")
        if state.signs_in and not state.is_ready:
            return _("{provider} is set as primary only after a successful test.").format(
                provider=state.name
            )
        if state.setup_state is not SetupState.NEEDS_KEY or provider_id in self._plan.keys:
            return None
        if variable := self._plan.values.get(f"providers.{provider_id}.api_key_env"):
            lookup = self._keys.build_lookup(self._settings, state.provider)
            options = replace(lookup.options, api_key_env=variable)
            if replace(lookup, options=options).locate_keys():
                return None
        return _("{provider} was not set as primary because no key was found.").format(
            provider=state.name
        )

    def _add_months(self, months: dict[tuple[str, str], int]) -> str | None:
        known = self._requests.get_imported_months() if months else {}
        new = {at: calls for at, calls in months.items() if at not in known}
        self._plan.months |= new
        if not new:
            return None
        count = sum(new.values())
        text = ngettext("{count} earlier call", "{count} earlier calls", count)
        return text.format(count=count)
