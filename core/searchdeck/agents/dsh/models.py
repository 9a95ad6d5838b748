"""Converts DSH's description of its model providers into a catalog."""

import os
from typing import Any

from searchdeck.providers.dsh_environment import Model, ModelProvider
from searchdeck.storage.json_fields import get_object, get_rows
from searchdeck.text import collapse_whitespace


def parse_model_provider(description: dict[str, Any]) -> ModelProvider:
    profile, entry = get_object(description, "profile"), get_object(description, "entry")
    native = get_object(entry, "nativeAuth")
    from_variables = (os.environ.get(name) for name in entry.get("baseURLEnv") or ())
    custom_url = profile.get("baseURL") or next(filter(None, from_variables), None)
    headers = tuple((name, str(value)) for name, value in get_object(profile, "headers").items())
    name = profile.get("displayName") or entry.get("displayName") or description["id"]
    return ModelProvider(
        id=description["id"],
        name=collapse_whitespace(str(name)),
        address=str(custom_url or entry.get("defaultBaseURL") or ""),
        models=tuple(_parse_model(row, profile) for row in get_rows(description, "models")),
        named_key=profile.get("apiKeyEnv"),
        usual_keys=tuple(native.get("env") or ()),
        # A vendor's default URL always requires a credential.
        may_go_without_key=bool(custom_url or headers),
        has_oauth=bool(native.get("oauth")),
        headers=headers,
    )


def _parse_model(description: dict[str, Any], profile: dict[str, Any]) -> Model:
    id = description["id"]
    declared = next((row for row in get_rows(profile, "models") if row.get("id") == id), None)
    override = get_object(get_object(profile, "modelOverrides"), id)
    effort_names = get_object(declared or override, "reasoningEfforts")
    efforts = {}
    for level in description.get("efforts") or ():
        default_name = "none" if level == "off" else level
        efforts[level] = str(effort_names.get(level) or default_name)
    name = collapse_whitespace(str(description.get("name") or id))
    return Model(id=id, name=name, efforts=efforts)
