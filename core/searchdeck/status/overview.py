"""Everything that the window, the tray and the reporting commands show, read in one go."""

from datetime import datetime

from msgspec import Struct

from searchdeck.agents.dsh.locator import DshLocator
from searchdeck.agents.dsh.profile_errors import find_profile_errors
from searchdeck.agents.dsh.status import (
    DshState,
    DshStatus,
    apply_profile_errors,
    get_idle_status,
)
from searchdeck.agents.registry import DSH_ID
from searchdeck.agents.status import AgentStatus
from searchdeck.credentials import CredentialResolver
from searchdeck.errors import Cause, SearchdeckError
from searchdeck.i18n import _, join_names, ngettext
from searchdeck.providers.dsh_environment import DshEnvironment
from searchdeck.providers.registry import PROVIDERS
from searchdeck.results import DSH, Kind
from searchdeck.settings.sections import DEFAULT_PROVIDER, Settings
from searchdeck.status.dsh import (
    apply_dsh_default_state,
    apply_dsh_environment,
    build_live_dsh_status,
)
from searchdeck.status.key_presence import probe_unverified_keys
from searchdeck.status.provider_reader import ProviderReader
from searchdeck.status.provider_state import ProviderState
from searchdeck.status.remedy import Remedy
from searchdeck.status.route_evaluation import evaluate_route
from searchdeck.status.route_status import (
    RouteStatus,
    format_chinese_route_warning,
    select_chinese_route_remedy,
)
from searchdeck.usage.repositories import Ledger
from searchdeck.usage.spending import MonthSpending, read_spending


class Overview(Struct, frozen=True, kw_only=True):
    """A snapshot of all providers, routes, agents and spending."""

    now: datetime
    settings: Settings
    dsh: DshStatus
    providers: dict[str, ProviderState]
    routes: dict[Kind, RouteStatus]
    chinese_route_warning: str | None
    """Why the providers that come first for Chinese queries will not answer them."""
    spending: MonthSpending | None
    """None where the ledger cannot be read."""
    problems: tuple[str, ...]
    dsh_environment: DshEnvironment
    other_agents: tuple[str, ...] = ()
    """The names of the connected agents besides DSH."""
    broken_agents: tuple[AgentStatus, ...] = ()
    """The agents, DSH included, that were connected and can no longer use Searchdeck."""

    @property
    def has_dsh(self) -> bool:
        return self.dsh.state is not DshState.NOT_FOUND

    @property
    def needs_setup(self) -> bool:
        """Whether no provider is picked and no agent is connected, so that no call can fail."""
        return (
            self.dsh.state in {DshState.NOT_FOUND, DshState.NOT_CONNECTED}
            and not self.uses_only_other_agents
            and all(self.settings.get_route(kind) == (DEFAULT_PROVIDER,) for kind in Kind)
        )

    @property
    def chinese_route_remedy(self) -> Remedy | None:
        """The action that addresses `chinese_route_warning`."""
        return select_chinese_route_remedy(self.settings, self.providers, self.now)

    @property
    def other_agent_problems(self) -> list[str]:
        """A sentence for each broken connection besides DSH's."""
        return [agent.format_problem() for agent in self.broken_agents if agent.id != DSH_ID]

    @property
    def uses_only_other_agents(self) -> bool:
        """Whether only other agents are connected, so that DSH's absence is not an error."""
        is_absent = self.dsh.state in {DshState.NOT_FOUND, DshState.NOT_CONNECTED}
        return is_absent and bool(self.other_agents or self.broken_agents)

    @property
    def unhealthy_routes(self) -> list[RouteStatus]:
        """The routes whose primary is unavailable, except Default for fetch when DSH is
        not used.
        """
        unhealthy = [route for route in self.routes.values() if route.cause]
        if not self.uses_only_other_agents:
            return unhealthy
        return [
            route
            for route in unhealthy
            if (route.kind, route.cause) != (Kind.FETCH, Cause.NO_PROVIDER)
        ]

    @property
    def missing_fetch_warning(self) -> str | None:
        """The warning for a fetch route of only Default, which the other agents cannot use."""
        if not self.other_agents or self.settings.get_route(Kind.FETCH) != (DEFAULT_PROVIDER,):
            return None
        return _(
            "{agents}: no web_fetch, because the fetch route has only Default. Direct is free and"
            " needs no key."
        ).format(agents=join_names(self.other_agents))

    @property
    def other_agents_text(self) -> str:
        names, count = join_names(self.other_agents), len(self.other_agents)
        text = ngettext("{agents} is connected", "{agents} are connected", count)
        return names and text.format(agents=names)

    def get_primary(self, kind: Kind) -> ProviderState:
        return self.providers[self.settings.get_primary(kind)]

    def get_active_provider(self, kind: Kind) -> ProviderState:
        """Return the provider that will serve the next call, or the primary if none will."""
        route = self.routes[kind]
        return self.providers[route.active_id or route.primary_id]

    def list_capable_providers(self, kind: Kind) -> list[ProviderState]:
        """Return the providers that support `kind`. Without DSH, omit those that need it."""
        return [
            state
            for state in self.providers.values()
            if state.provider.can_serve(kind) and (self.has_dsh or not state.provider.needs_dsh)
        ]


def read_overview(
    settings: Settings, ledger: Ledger, dsh: DshLocator, keys: CredentialResolver, now: datetime
) -> Overview:
    """Read the current `Overview`. A damaged ledger omits only the usage data."""
    connection, problems = dsh.get_connection(settings), []
    report, last_search, live_profiles = None, None, set[str]()
    spending, observations, started_profiles = None, [], set[str]()
    try:
        observations = ledger.observations.list_observations(settings, now)
        spending = read_spending(ledger, settings, now)
        report = dsh.get_latest_report(settings)
        last_search = ledger.calls.get_last_call(DSH.name, Kind.SEARCH)
        live_profiles = dsh.reports.list_live_profiles(connection.home)
        started_profiles = dsh.reports.list_profiles_started_since_connect(connection.home)
        ledger.database.require_writable_disk()
    except SearchdeckError as error:
        problems.append(str(error))
    environment = DshEnvironment(
        dsh.get_home(settings).get_variable, report.catalogue if report else None
    )
    probe_unverified_keys(settings, keys.credential_store, ledger.observations)
    reader = ProviderReader(settings, ledger, keys, report, environment, observations, now)
    providers = {id: reader.read_state(provider) for id, provider in PROVIDERS.items()}

    idle = get_idle_status(
        connection,
        has_live_worker=any(map(settings.dsh.is_profile_enabled, live_profiles)),
        has_run=any(map(settings.dsh.is_profile_enabled, started_profiles)),
    )
    profile_errors = find_profile_errors(
        connection.home, settings, dsh.reports.get_stock_providers(connection.home)
    )
    is_connected = idle is None or idle.state not in {DshState.NOT_FOUND, DshState.NOT_CONNECTED}
    providers[DEFAULT_PROVIDER] = apply_dsh_default_state(
        providers[DEFAULT_PROVIDER], profile_errors, is_connected
    )
    if report and idle is None:
        providers = {
            id: apply_dsh_environment(state, settings, report) for id, state in providers.items()
        }
    can_connect = idle is not None and idle.state is DshState.NOT_CONNECTED
    routes = {
        kind: evaluate_route(kind, settings, providers, observations, now, can_connect=can_connect)
        for kind in Kind
    }
    dsh_observations = [item for item in observations if item.caller == DSH.name]
    dsh_search = evaluate_route(
        Kind.SEARCH, settings, providers, dsh_observations, now, can_connect=can_connect
    )
    live = build_live_dsh_status(connection.home, dsh_search, last_search, now)
    return Overview(
        now=now,
        settings=settings,
        dsh=apply_profile_errors(idle or live, profile_errors),
        providers=providers,
        routes=routes,
        chinese_route_warning=format_chinese_route_warning(settings, providers, now),
        spending=spending,
        problems=tuple(dict.fromkeys(problems + reader.problems)),
        dsh_environment=environment,
    )
