"""Each agent's state, as the Agents tab, `agents` and the doctor show it."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from searchdeck.agents.dsh.status import DshState, DshStatus
from searchdeck.agents.registry import DSH_ID, DSH_NAME
from searchdeck.agents.setting_edits import Switch
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import N_, _, join_names, ngettext
from searchdeck.results import Kind
from searchdeck.settings.sections import DEFAULT_PROVIDER, Settings
from searchdeck.usage import formatting


class AgentState(StrEnum):
    """The state of an agent's connection to Searchdeck."""

    NOT_FOUND = "not_found"
    FOUND = "found"
    WAITING = "waiting"
    """The agent has not started Searchdeck since Connect."""
    CONNECTED = "connected"
    RUNNING = "running"
    BROKEN = "broken"


_LABELS = {
    AgentState.NOT_FOUND: N_("Not found"),
    AgentState.FOUND: N_("Found"),
    AgentState.WAITING: N_("Waiting"),
    AgentState.CONNECTED: N_("Connected"),
    AgentState.RUNNING: N_("Running"),
    AgentState.BROKEN: N_("Broken"),
}


class AgentStatus(Struct, frozen=True, kw_only=True):
    """One agent's state and call counts."""

    id: str
    name: str
    state: AgentState
    detail: str = ""
    has_entry: bool = False
    """Whether there is an entry, or a broken connection, for Disconnect to remove."""
    needs_reconnect: bool = False
    """Whether Reconnect would repair the connection."""
    is_disabled: bool = False
    """Whether an entry that Connect did not write is turned off or blocked."""
    switches: frozenset[Switch] = frozenset()
    """The switches that are on."""
    has_default_provider: bool = False
    """Whether calls can be delegated to the agent's own search and fetch."""
    calls_this_month: int | None = None
    last_call_at: datetime | None = None

    @property
    def label(self) -> str:
        return _(_LABELS[self.state])

    @property
    def is_connected(self) -> bool:
        return self.state in {AgentState.WAITING, AgentState.CONNECTED, AgentState.RUNNING}

    @property
    def is_broken_connection(self) -> bool:
        """Whether the agent was connected, and can no longer use Searchdeck."""
        return self.state is AgentState.BROKEN and self.has_entry

    def format_problem(self) -> str:
        """Return `detail` as sentences that name the agent."""
        headline, _separator, advice = self.detail.partition("\n")
        if advice and self.name in headline:
            return _("{headline}. {detail}").format(headline=headline, detail=advice)
        return _("{agent}: {problem}").format(agent=self.name, problem=self.detail)

    def format_summary(self, now: datetime) -> str:
        parts = [self.detail]
        if self.last_call_at and self.is_connected and not self.detail:
            parts.append(
                _("Last call: {ago}").format(ago=formatting.format_time_ago(self.last_call_at, now))
            )
        if count := self.calls_this_month:
            calls = ngettext("{count} call this month", "{count} calls this month", count)
            parts.append(calls.format(count=formatting.format_amount(count)))
        idle = _("No calls yet") if self.is_connected and count == 0 else ""
        return formatting.SEPARATOR.join(filter(None, parts)) or idle


def get_dsh_agent_status(dsh: DshStatus, patch_file: Path, *, has_entry: bool) -> AgentStatus:
    if dsh.is_live:
        state, detail = AgentState.RUNNING, _("Uses its built-in web_search and web_fetch")
    elif dsh.state is DshState.NOT_FOUND:
        state, detail = AgentState.NOT_FOUND, ""
    elif dsh.state is DshState.NOT_CONNECTED:
        state, detail = AgentState.FOUND, describe_connect_change(patch_file)
    elif dsh.state is DshState.WAITING and dsh.has_run:
        state, detail = AgentState.CONNECTED, _("Not running")
    elif dsh.state is DshState.WAITING:
        state, detail = AgentState.WAITING, _("Start or restart it to load Searchdeck")
    else:
        state, detail = AgentState.BROKEN, f"{dsh.headline}\n{dsh.detail}"
    return AgentStatus(
        id=DSH_ID,
        name=DSH_NAME,
        state=state,
        detail=detail,
        has_entry=has_entry,
        needs_reconnect=dsh.needs_reconnect,
    )


def check_search_route(agents: Iterable[AgentStatus], settings: Settings) -> SearchdeckError | None:
    """Return an error if MCP agents are connected and the search route is only Default."""
    names = [
        agent.name for agent in agents if agent.is_connected and not agent.has_default_provider
    ]
    if not names or settings.get_route(Kind.SEARCH) != (DEFAULT_PROVIDER,):
        return None
    problem = _(
        "Default works only inside DeepSeek Harness, so these agents cannot search: {agents}."
    )
    return SearchdeckError(problem.format(agents=join_names(names)), _("Pick a provider."))


def describe_connect_change(file: Path) -> str:
    return _("Adds one entry to {file}").format(file=file.name)
