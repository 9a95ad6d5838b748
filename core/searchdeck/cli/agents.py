"""The commands that connect coding agents, and the one that serves them."""

import click

from searchdeck.api import (
    AGENT_IDS,
    DEFAULT_PROVIDER,
    DSH_ID,
    CoreApi,
    McpBootstrap,
    Switch,
    status_text,
)
from searchdeck.cli.terminal import json_option, print_json, print_table, print_warnings
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck.text import collapse_whitespace

_agent_id_argument = click.argument("agent_id", default=DSH_ID, metavar="[AGENT]")
_AGENT_EPILOG = f"AGENT is one of: {', '.join(AGENT_IDS)}. With none, it is dsh."


@click.command("agents")
@click.option("--entry", is_flag=True, help="Print the entry for any other MCP client instead.")
@click.option(
    "--test",
    "tested_id",
    metavar="AGENT",
    help="Start the agent's entry and report missing keys or proxies. Nothing is billed.",
)
@json_option
@click.pass_obj
def list_agents(api: CoreApi, entry: bool, tested_id: str | None, as_json: bool) -> None:
    """List the coding agents on this computer, and their state."""
    if tested_id is not None:
        result = api.agents.test_entry(tested_id)
        if as_json:
            print_json({"tools": result.tools, "problems": result.problems})
        else:
            click.echo(result.format_text())
        click.get_current_context().exit(int(bool(result.problems)))
    if entry:
        click.echo(api.agents.format_generic_entry(), nl=False)
        return
    statuses = api.agents.list_statuses()
    if as_json:
        fields = ("id", "name", "state", "detail", "calls_this_month", "last_call_at")
        reports = [
            {name: getattr(status, name) for name in fields} | {"switches": sorted(status.switches)}
            for status in statuses
        ]
        print_json({"agents": reports})
    else:
        now = api.now()
        print_table(
            [
                (
                    status.id,
                    status.name,
                    status.label,
                    collapse_whitespace(status.format_summary(now)),
                )
                for status in statuses
            ]
        )


@click.command("connect", epilog=_AGENT_EPILOG)
@_agent_id_argument
@click.option(
    "--exclusive/--no-exclusive", default=None, help="Turn off the agent's built-in search."
)
@click.option("--approve/--no-approve", default=None, help="Pre-approve Searchdeck's tools.")
@click.option("--dry-run", is_flag=True, help="Show the changes without writing them.")
@click.pass_obj
def connect_agent(
    api: CoreApi, agent_id: str, exclusive: bool | None, approve: bool | None, dry_run: bool
) -> None:
    """Route an agent's searches and fetches through Searchdeck."""
    flags = {Switch.EXCLUSIVE: exclusive, Switch.APPROVE: approve}
    switches = {switch: is_on for switch, is_on in flags.items() if is_on is not None}
    integration = api.agents.get_integration(agent_id)
    preview = api.agents.preview_change(agent_id, switches).format_text()
    if dry_run:
        click.echo(preview)
        return
    if not integration.has_default_provider:
        click.echo(f"{preview}\n")
    api.agents.connect(agent_id, switches)
    click.echo(integration.format_connect_message())
    if not integration.has_default_provider:
        _warn_about_missing_providers(api)


def _warn_about_missing_providers(api: CoreApi) -> None:
    try:
        if set(api.settings.read().get_route(Kind.SEARCH)) == {DEFAULT_PROVIDER}:
            print_warnings([_("To enable search, pick a provider: searchdeck use ID")])
        if warning := status_text.format_missing_fetch_warning(api.get_overview()):
            print_warnings([warning])
    except SearchdeckError as error:
        print_warnings([error])


@click.command("disconnect", epilog=_AGENT_EPILOG)
@_agent_id_argument
@click.pass_obj
def disconnect_agent(api: CoreApi, agent_id: str) -> None:
    """Remove Searchdeck from an agent's settings."""
    print_warnings(api.agents.disconnect(agent_id))
    click.echo(api.agents.get_integration(agent_id).format_disconnect_message())


@click.command("mcp")
def serve_mcp() -> None:
    """Serve web_search and web_fetch to an MCP client, over standard input and output."""
    from searchdeck.mcp import server

    server.main(McpBootstrap())


COMMANDS = (list_agents, connect_agent, disconnect_agent, serve_mcp)
