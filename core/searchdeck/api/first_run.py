"""Exposes first-run setup: whether it is due, its offers, and applying one."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from searchdeck.agents.dsh.status import DshState
from searchdeck.agents.registry import AGENTS
from searchdeck.agents.status import AgentState, AgentStatus
from searchdeck.api.agents import AgentsApi
from searchdeck.api.settings import SettingsApi
from searchdeck.editing.drafts import Draft
from searchdeck.errors import AllAttemptsFailedError, CallFailure, SearchdeckError
from searchdeck.i18n import CHINESE, _, get_language, join_names
from searchdeck.providers.registry import PROVIDERS
from searchdeck.providers.services.direct import DIRECT
from searchdeck.results import Kind
from searchdeck.settings.sections import DEFAULT_PROVIDER
from searchdeck.status.offers import Offer, OfferBuilder
from searchdeck.status.overview import Overview

if TYPE_CHECKING:
    from searchdeck.api.calls import CallsApi

_DIRECT_OFFER_SETTING = "desktop.offer_direct"


class FirstRunApi:
    """Runs setup: `test_offer`, which saves nothing and can be canceled, and then `apply_offer`."""

    def __init__(
        self, settings: SettingsApi, agents: AgentsApi, calls: Callable[[], CallsApi]
    ) -> None:
        self._settings = settings
        self._agents = agents
        self._calls = calls

    def is_due(self, overview: Overview) -> bool:
        """Return False once the user has set a route, saved a key, connected DSH or
        skipped setup.
        """
        return overview.settings.desktop.offer_start and not _is_configured(overview)

    def skip(self) -> None:
        self._settings.configure({"desktop.offer_start": False})

    def create_offer_builder(
        self, overview: Overview, *, uses_direct: bool = False
    ) -> OfferBuilder:
        language = "zh" if get_language() == CHINESE else "en"
        return OfferBuilder(overview, language, uses_direct=uses_direct)

    def is_direct_offer_due(self, overview: Overview) -> bool:
        """Return whether an existing setup lacks Direct, and its offer is still pending."""
        settings = overview.settings
        return (
            settings.desktop.offer_direct
            and _is_configured(overview)
            and DIRECT.id not in settings.get_route(Kind.FETCH)
        )

    def accept_direct_offer(self) -> None:
        """Put Direct at the head of the fetch route, whose providers become its fallbacks."""
        self._settings.set_route_index(DIRECT.id, Kind.FETCH, 0)
        self.dismiss_direct_offer()

    def dismiss_direct_offer(self) -> None:
        self._settings.configure({_DIRECT_OFFER_SETTING: False})

    def list_other_agents(self) -> list[AgentStatus]:
        """Return the installed, connectable agents other than DSH."""
        statuses = map(self._agents.get_status, AGENTS)
        return [
            status for status in statuses if status.state is AgentState.FOUND or status.is_connected
        ]

    async def test_offer(self, offer: Offer, pasted: str | None = None) -> Offer:
        """Test the providers of `offer` in order.

        Return it with the first working one as primary.
        """
        failures = []
        for id, options in offer.route.items():
            try:
                await self._calls().test_provider(id, Draft(options, pasted))
            except CallFailure as failure:
                failures.append(failure)
            else:
                return replace(offer, route={id: options} | offer.route)
        raise failures[0] if len(failures) == 1 else AllAttemptsFailedError(failures)

    def apply_offer(self, offer: Offer, pasted: str | None, agent_ids: Sequence[str]) -> list[str]:
        """Connect `agent_ids` and save `offer`, rolling back on failure. Return warnings."""
        routes: dict[str, object] = {"use.search": list(offer.route), _DIRECT_OFFER_SETTING: False}
        fetch_ids = [DEFAULT_PROVIDER]
        if offer.fetches:
            fetch_ids = [id for id in offer.route if PROVIDERS[id].can_serve(Kind.FETCH)]
        if offer.fetches or offer.uses_direct:
            routes["use.fetch"] = [DIRECT.id, *fetch_ids] if offer.uses_direct else fetch_ids
        if offer.allows_vision is not None:
            routes["vision"] = offer.allows_vision
        drafts = {id: Draft(options, pasted) for id, options in offer.route.items()}
        added = []
        try:
            for id in agent_ids:
                if not self._agents.get_status(id).has_entry:
                    added.append(id)
                self._agents.connect(id)
            # Saved last: it rolls itself back on failure, but cannot be reverted after success.
            return self._settings.save_changes(drafts, routes)
        except Exception as error:
            if still_connected := [
                self._agents.get_status(id).name for id in added if not self._try_disconnect(id)
            ]:
                advice = _("Still connected: {agents}. Disconnect manually, or try again.")
                raise SearchdeckError(
                    str(error), advice.format(agents=join_names(still_connected))
                ) from error
            raise

    def _try_disconnect(self, agent_id: str) -> bool:
        try:
            self._agents.disconnect(agent_id)
        except SearchdeckError:
            return not self._agents.get_status(agent_id).has_entry
        return True


def _is_configured(overview: Overview) -> bool:
    """Return whether `overview` has an explicit route, a saved key or a DSH connection."""
    settings = overview.settings
    return (
        any(name.startswith("use.") for name in settings.explicit)
        or any(settings.saved_keys.get(id) for id in PROVIDERS)
        or overview.dsh.state not in {DshState.NOT_FOUND, DshState.NOT_CONNECTED}
    )
