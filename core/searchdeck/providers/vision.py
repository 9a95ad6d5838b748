"""Selects the providers that may receive an image.

An agent chooses the file itself, so a saved key is not consent.
"""

from searchdeck.providers.base import Provider
from searchdeck.providers.registry import PROVIDERS
from searchdeck.settings.sections import Settings


def is_vision_enabled(settings: Settings) -> bool:
    """Return whether agents get the vision tool: the `vision` setting if it is explicit, or else
    whether a vision provider is on a route.
    """
    if "vision" in settings.explicit:
        return settings.general.vision
    return bool(_get_routed_providers(settings))


def get_vision_providers(settings: Settings, *, for_agent: bool) -> list[Provider]:
    """Return the vision providers on a route, then those with a key saved in Searchdeck.

    Keys from other sources do not count.
    """
    if for_agent and not is_vision_enabled(settings):
        return []
    routed = _get_routed_providers(settings)
    if for_agent and "vision" not in settings.explicit:
        return routed
    saved = [
        provider for provider in _get_capable_providers() if settings.saved_keys.get(provider.id)
    ]
    return routed + [provider for provider in saved if provider not in routed]


def _get_routed_providers(settings: Settings) -> list[Provider]:
    return [provider for provider in _get_capable_providers() if settings.is_routed(provider.id)]


def _get_capable_providers() -> list[Provider]:
    return [
        provider for provider in PROVIDERS.values() if provider.service and provider.service.vision
    ]
