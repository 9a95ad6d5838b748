"""Exposes the connection test and proxy detection. It is imported lazily, with `CallsApi`."""

from collections.abc import Sequence

from msgspec.structs import replace

from searchdeck.net.local_proxy import LocalProxy, find_local_proxies, get_candidate_ports
from searchdeck.providers.registry import PROVIDERS
from searchdeck.results import TEST
from searchdeck.routing.executor import RequestExecutor
from searchdeck.routing.provider_context import CallContext
from searchdeck.routing.reachability import Reachability, measure_reachability
from searchdeck.settings.file import SettingsFile
from searchdeck.settings.proxy import GENERAL_SETTING, get_password_owner


class NetworkApi:
    """Tests proxy settings without a search, and finds local proxies. It saves nothing."""

    def __init__(self, settings: SettingsFile, executor: RequestExecutor) -> None:
        self._settings = settings
        self._executor = executor

    async def test_proxy(self, proxy: str, default_ids: Sequence[str] = ()) -> list[Reachability]:
        """Return the reachability of each routed provider with `proxy` as the general setting.

        If no routed provider has a base URL, the providers in `default_ids` are tested instead.
        """
        settings = self._settings.read_or_last_good()
        proxy = str(self._settings.schema.parse(GENERAL_SETTING, proxy))
        if proxy != settings.network.proxy:
            # The saved password belongs to the saved proxy.
            settings = replace(
                settings,
                network=replace(settings.network, proxy=proxy),
                saved_keys=settings.saved_keys | {get_password_owner(GENERAL_SETTING): ()},
            )
        context = CallContext(settings=settings, caller=TEST, is_draft=True)
        routed_ids = (*settings.use.search, *settings.use.search_chinese, *settings.use.fetch)
        for ids in (routed_ids, default_ids):
            providers = [PROVIDERS[id] for id in dict.fromkeys(ids) if PROVIDERS[id].service]
            if results := await measure_reachability(self._executor, providers, context):
                return results
        return []

    async def find_local_proxies(self) -> list[LocalProxy]:
        """Return the proxies on the candidate loopback ports. Call it only on a user's request."""
        return await find_local_proxies(get_candidate_ports())
