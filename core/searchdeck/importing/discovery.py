"""Reads what each older plugin stored. Their files are never changed."""

import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from searchdeck.agents.dsh.home import PATCH_FILE_NAME, DshHome
from searchdeck.agents.dsh.profiles import CUSTOM_PLUGIN, Layer, Profile, read_profiles
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.importing import providers_plugin
from searchdeck.providers.services.glm.options import BASE_URL_VARIABLE, HOSTS
from searchdeck.providers.services.zai.gateway import Options as ZaiOptions
from searchdeck.results import Kind
from searchdeck.settings.key import Key, parse_keys
from searchdeck.storage.files import read_json
from searchdeck.storage.json_fields import get_number, get_object
from searchdeck.text import collapse_whitespace

_MONTH = re.compile(r"[0-9]{4}-(0[1-9]|1[0-2])")
_YAML_LITERALS = {"true": True, "false": False, "null": None, "~": None}


class PluginData(Struct):
    """What one older plugin stored."""

    plugin: str
    values: dict[str, object] = {}
    """Unvalidated values, by Searchdeck's dotted setting names."""
    keys: dict[str, Key] = {}
    months: dict[tuple[str, str], int] = {}
    """Calls by provider and month."""
    notes: list[str] = []

    def add_key(self, provider_id: str, config: dict[str, Any], field_name: str) -> None:
        """Add the key at `field_name` of `config`, or a note if that value is invalid."""
        try:
            if text := providers_plugin.get_key(config, field_name):
                self.keys[provider_id] = parse_keys(text)[0]
        except SearchdeckError as error:
            self.notes.append(_("Skipped: {reason}").format(reason=error.problem))


def _resolve_literals(value: Any) -> Any:
    """Return `value` with YAML's booleans and nulls typed, which the loaders return as text."""
    if isinstance(value, dict):
        return {name: _resolve_literals(member) for name, member in value.items()}
    return _YAML_LITERALS.get(value.lower(), value) if isinstance(value, str) else value


def _get_text(config: dict[str, Any], field_name: str, default: str) -> str:
    """Return the value at `field_name` if it is printable text, and `default` otherwise."""
    value = config.get(field_name)
    return value if isinstance(value, str) and value.isprintable() else default


class _DshProfiles:
    """Reads a plugin's configuration from DSH's profiles. The most recently modified one wins."""

    def __init__(self, home: DshHome) -> None:
        self.home = home
        self.profiles = read_profiles(home.path) or [
            Profile(name="", bundles=(), layers=(Layer.read(home.path / PATCH_FILE_NAME),))
        ]

    def get_config(self, plugin: str) -> dict[str, Any]:
        names = (plugin, plugin.removeprefix("dsh-"))
        configs = [profile.get_config(*names)[0] for profile in self.profiles]
        configs += [get_object(self.home.read_legacy_settings(), name) for name in names]
        config: dict[str, Any] = next(filter(None, configs), {})
        return providers_plugin.drop_blank_values(_resolve_literals(config))

    def is_installed(self, plugin: str) -> bool:
        return any(plugin in name for profile in self.profiles for name in profile.list_plugins())

    def get_pin(self, kind: Kind) -> str:
        return next(filter(None, (profile.get_pin(kind) for profile in self.profiles)), "")


def find_plugin_data(home: DshHome) -> Iterator[PluginData]:
    """Yield each plugin's data.

    The plugin that pins itself at run time is first: its choice applies.
    """
    dsh = _DshProfiles(home)
    readers: dict[str, Callable[[_DshProfiles, PluginData], None]] = {
        providers_plugin.PLUGIN: _read_providers,
        "dsh-web-search-glm": _read_glm,
        "dsh-glm-web-search": _read_zai,
        CUSTOM_PLUGIN: _read_custom,
    }
    for plugin, read in readers.items():
        plugin_data = PluginData(plugin=plugin)
        try:
            read(dsh, plugin_data)
        except SearchdeckError as error:
            plugin_data.notes.append(error.problem)
        if plugin_data.values or plugin_data.keys or plugin_data.months or plugin_data.notes:
            yield plugin_data


def _read_providers(dsh: _DshProfiles, plugin_data: PluginData) -> None:
    directory = dsh.home.path / "web-search-providers"
    saved = read_json(directory / "user-config.json")
    flat = providers_plugin.flatten_config(
        dsh.get_config(plugin_data.plugin)
    ) | providers_plugin.flatten_config(saved)
    # Its default of 5 never applied, because DSH's own count won.
    for name, value in list(flat.items()):
        if name.endswith("MaxResults") and str(value) == "5":
            del flat[name]
    plugin_data.values = providers_plugin.extract_settings(flat)
    for provider_id in providers_plugin.PROVIDER_IDS:
        plugin_data.add_key(provider_id, flat, f"{provider_id}ApiKey")
    if get_object(saved, "baidu").get("secretKey") and "baidu" not in plugin_data.keys:
        plugin_data.notes.append(
            _("The Baidu key is a legacy OAuth pair. Create a Qianfan API key.")
        )
    _read_monthly_counts(read_json(directory / "usage.json"), plugin_data)


def _read_monthly_counts(usage: dict[str, Any], plugin_data: PluginData) -> None:
    invalid_entries = []
    for month in usage:
        counts = get_object(usage, month)
        for provider_id in providers_plugin.PROVIDER_IDS:
            if provider_id not in counts:
                continue
            calls = get_number(counts, provider_id)
            is_integer = calls is not None and calls.is_integer()
            is_count = is_integer and not isinstance(counts[provider_id], bool)
            if not (is_count and 0 <= (calls or 0) < 1e9 and _MONTH.fullmatch(month.strip())):
                invalid_entries.append(f"{collapse_whitespace(month)[:20]} {provider_id}")
            elif calls:
                plugin_data.months[provider_id, month.strip()] = int(calls)
    if invalid_entries:
        note = _("Skipped entries in usage.json that are not monthly counts: {entries}")
        more = "…" if len(invalid_entries) > 5 else ""
        plugin_data.notes.append(note.format(entries=", ".join(invalid_entries[:5]) + more))


def _read_glm(dsh: _DshProfiles, plugin_data: PluginData) -> None:
    config, is_pinned = dsh.get_config(plugin_data.plugin), dsh.get_pin(Kind.SEARCH) == "glm"
    if not (config or is_pinned or dsh.is_installed(plugin_data.plugin)):
        return
    names = {
        "apiKeyEnv": "api_key_env",
        "model": "model",
        "maxTokens": "max_tokens",
        "maxUses": "max_uses",
    }
    plugin_data.values = _map_setting_names(config, "glm", names)
    base_url = config.get("baseURL", dsh.home.get_variable(BASE_URL_VARIABLE) or HOSTS["china"])
    regions = {urlsplit(host).netloc: region for region, host in HOSTS.items()}
    # Not urlsplit, which raises for a malformed URL.
    host = base_url.partition("//")[2].partition("/")[0] if isinstance(base_url, str) else ""
    if region := regions.get(host):
        plugin_data.values["providers.glm.region"] = region
    elif "baseURL" in config:
        plugin_data.values["providers.glm.base_url"] = base_url
    plugin_data.add_key("glm", config, "apiKey")
    if is_pinned:
        plugin_data.values["use.search"] = "glm"


def _read_zai(dsh: _DshProfiles, plugin_data: PluginData) -> None:
    config, default = dsh.get_config(plugin_data.plugin), ZaiOptions()
    names = {
        "origin": "base_url",
        "model": "model",
        "jwtEnv": "api_key_env",
        "tokenPath": "token_path",
    }
    plugin_data.values = _map_setting_names(config, "zai", names)
    if "timeoutMs" in config:
        plugin_data.values["providers.zai.timeout_seconds"] = providers_plugin.get_seconds(
            config, "timeoutMs"
        )
    if "vision" in config:
        plugin_data.values["vision"] = config["vision"]
    variable = _get_text(config, "jwtEnv", default.api_key_env)
    # The plugin reads the file last, so importing its token would override the token in use.
    overriding_token = dsh.home.get_record_key(
        f"{plugin_data.plugin}/{variable}"
    ) or dsh.home.get_variable(variable)
    token = dsh.home.read_token_file(_get_text(config, "tokenPath", default.token_path))
    if token and not overriding_token:
        plugin_data.keys["zai"] = token
    # An unrelated plugin also calls itself "zai".
    if config or token or overriding_token:
        plugin_data.values |= {f"use.{kind}": "zai" for kind in Kind if dsh.get_pin(kind) == "zai"}


def _read_custom(dsh: _DshProfiles, plugin_data: PluginData) -> None:
    config = dsh.get_config(plugin_data.plugin)
    names = {
        "provider": "mode",
        "modelProvider": "model_provider",
        "model": "model",
        "reasoningEffort": "reasoning_effort",
        "searchTool": "search_tool",
    }
    plugin_data.values = _map_setting_names(config, "responses", names)
    default = "on" if dsh.is_installed(plugin_data.plugin) and not config else "off"
    if str(config.get("enabled", default)).lower() in {"on", "true"}:
        plugin_data.values["use.search"] = "responses"


def _map_setting_names(
    config: dict[str, Any], provider_id: str, names: dict[str, str]
) -> dict[str, object]:
    return {
        f"providers.{provider_id}.{setting_name}": config[legacy_name]
        for legacy_name, setting_name in names.items()
        if legacy_name in config
    }
