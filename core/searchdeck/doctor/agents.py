"""Checks the agents that reach Searchdeck through MCP."""

from collections.abc import Iterator, Sequence

from searchdeck.agents.status import AgentState, AgentStatus
from searchdeck.doctor.report import Finding
from searchdeck.i18n import _


def check_agents(agents: Sequence[AgentStatus]) -> Iterator[Finding]:
    for agent in agents:
        problem = agent.format_problem()
        if agent.is_disabled:
            yield Finding(
                problem=problem,
                next_step=_("Click Connect."),
                command=f"searchdeck connect {agent.id}",
                connect_agent_id=agent.id,
                is_fault=False,
            )
        elif agent.needs_reconnect:
            yield Finding(
                problem=problem,
                next_step=_("The doctor can fix this."),
                reconnect_agent_id=agent.id,
            )
        elif agent.state is AgentState.BROKEN:
            yield Finding(problem=problem, next_step="", is_fault=agent.has_entry)
        elif agent.state is AgentState.WAITING:
            waiting = _("{agent} has not started Searchdeck yet.").format(agent=agent.name)
            yield Finding(problem=waiting, next_step=_("Start or restart it."), is_fault=False)
