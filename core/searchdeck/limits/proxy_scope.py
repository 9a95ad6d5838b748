"""Identifies the proxy through which this process reaches a provider."""

from searchdeck.agents.dsh.locator import DshLocator
from searchdeck.providers.registry import PROVIDERS
from searchdeck.settings.sections import Settings


def resolve_provider_proxy(dsh: DshLocator, provider_id: str, settings: Settings) -> str:
    """Return the host and port of this process's proxy for `provider_id`. Empty means direct."""
    # It imports urllib.request, which a status without connection failures does not need.
    from searchdeck.net.proxy import SAMPLE_SERVICE_URL, get_proxy_address, resolve_proxy

    options = PROVIDERS[provider_id].get_options(settings)
    proxy = resolve_proxy(
        options.effective_base_url or SAMPLE_SERVICE_URL,
        options.proxy or settings.network.proxy,
        dsh.get_home(settings).read_env_file(),
    )
    return get_proxy_address(proxy)
