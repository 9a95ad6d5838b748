"""The fields of dsh-web-search-providers, which its file and its Web API share."""

from typing import Any

from searchdeck.errors import InvalidInput
from searchdeck.i18n import _
from searchdeck.settings.sections import DEFAULT_PROVIDER
from searchdeck.storage.json_fields import get_number, get_object

PLUGIN = "dsh-web-search-providers"
PROVIDER_IDS = ("tavily", "baidu")
OPTIONS = {
    "tavilyBaseURL": "providers.tavily.base_url",
    "tavilyMaxResults": "providers.tavily.max_results",
    "tavilySearchDepth": "providers.tavily.search_depth",
    "baiduMaxResults": "providers.baidu.max_results",
}


def flatten_config(config: dict[str, Any]) -> dict[str, Any]:
    """Merge the nested and the later flat form of `config`. A flat value that is set wins."""
    flat: dict[str, Any] = {}
    for id in PROVIDER_IDS:
        nested = get_object(config, id)
        for name, value in nested.items():
            flat_name = id + name[:1].upper() + name[1:]
            flat[flat_name] = value
        if nested.get("secretKey"):
            # Half of an OAuth pair from the first version, and no Qianfan key.
            flat.pop(f"{id}ApiKey", None)
    top_level = {name: value for name, value in config.items() if name not in PROVIDER_IDS}
    return drop_blank_values(flat) | drop_blank_values(top_level)


def drop_blank_values(config: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in config.items() if value not in (None, "")}


def extract_settings(flat: dict[str, Any]) -> dict[str, object]:
    values: dict[str, object] = {
        setting_name: flat[legacy_name]
        for legacy_name, setting_name in OPTIONS.items()
        if legacy_name in flat
    }
    for id in PROVIDER_IDS:
        name = "timeoutMs" if "timeoutMs" in flat else f"{id}TimeoutMs"
        if name in flat:
            values[f"providers.{id}.timeout_seconds"] = get_seconds(flat, name)
    if "activeProvider" in flat:
        active = str(flat["activeProvider"]).strip().lower()
        values["use.search"] = DEFAULT_PROVIDER if active == "none" else active
    return values


def extract_keys(flat: dict[str, Any]) -> dict[str, str]:
    """Return the keys in `flat` by provider id."""
    return {id: key for id in PROVIDER_IDS if (key := get_key(flat, f"{id}ApiKey"))}


def get_key(config: dict[str, Any], field_name: str) -> str | None:
    """Return the key at `field_name`, or None if it is empty or masked. Raise if it is not text."""
    key = config.get(field_name, "")
    if not isinstance(key, str):
        problem = _("{name} must be a string.").format(name=field_name)
        raise InvalidInput(problem, _("Enter a valid value."))
    return None if set(key) & set("*•…") else key.strip() or None


def get_seconds(config: dict[str, Any], name: str) -> object:
    milliseconds = get_number(config, name)
    return config[name] if milliseconds is None else milliseconds / 1000
