"""The commands that report: providers, status and usage."""

import sys
from contextlib import suppress

import click

from searchdeck.api import (
    CURRENCIES,
    CoreApi,
    Overview,
    ProviderState,
    Totals,
    formatting,
    list_budget_coverage_warnings,
    money_formatting,
    status_text,
)
from searchdeck.cli.terminal import json_option, print_json, print_table, print_warnings, run_call
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.results import Kind

_refresh_option = click.option(
    "--refresh", is_flag=True, help="Refresh quotas from the services first."
)


def _read_overview(api: CoreApi, *, refresh: bool = False) -> Overview:
    if refresh:
        print_warnings(run_call(api, lambda calls: calls.refresh_quotas(in_background=False)))
    overview = api.get_overview()
    print_warnings(overview.problems)
    return overview


@click.command("providers")
@json_option
@click.pass_obj
def list_providers(api: CoreApi, as_json: bool) -> None:
    """List the providers and their state."""
    overview = _read_overview(api)

    def list_primary_kinds(state: ProviderState) -> list[Kind]:
        return [kind for kind in Kind if overview.get_primary(kind) is state]

    if as_json:
        states = {
            id: {
                "name": state.name,
                "can": [kind for kind in Kind if state.provider.can_serve(kind)],
                "chosen_for": list_primary_kinds(state),
                "ready": state.is_ready,
                "standing": state.setup_state,
                "key_source": state.keys.source if state.keys else None,
                "key_count": len(state.keys.ids) if state.keys else 0,
            }
            for id, state in overview.providers.items()
        }
        print_json({"providers": states})
        return
    rows = [
        (
            id,
            state.name,
            ", ".join(list_primary_kinds(state)),
            state.captions[Kind.SEARCH],
            state.key_description or "",
        )
        for id, state in overview.providers.items()
    ]
    print_table([(_("ID"), _("NAME"), _("USED FOR"), _("STATE"), _("KEY")), *rows])


@click.command("status")
@_refresh_option
@json_option
@click.pass_obj
def show_status(api: CoreApi, refresh: bool, as_json: bool) -> None:
    """Show the active providers, their health and remaining quota."""
    overview = _read_overview(api, refresh=refresh)
    if as_json:
        routes = {str(kind): _build_route_report(overview, kind) for kind in Kind}
        statuses = {id: s.usage.status for id, s in overview.providers.items() if s.usage.status}
        chinese = {"chinese_trouble": overview.chinese_route_warning}
        broken = {"broken_agents": {agent.id: agent.detail for agent in overview.broken_agents}}
        print_json({"dsh": overview.dsh, **broken, **routes, **chinese, "accounts": statuses})
    else:
        click.echo(status_text.format_status_report(overview))


def _build_route_report(overview: Overview, kind: Kind) -> dict[str, object]:
    primary, route = overview.get_primary(kind), overview.routes[kind]
    return {
        "provider": primary.provider.id,
        "fallbacks": overview.settings.get_route(kind)[1:],
        "ready": primary.is_ready,
        "quota": primary.usage.headline,
        "health": route.health,
        "verified": route.is_verified,
        "affected_agent": route.affected_caller,
        "answering": route.active_id,
        "billed": route.is_billed,
        "cause": route.cause,
        "until": route.until,
        "reason": route.reason,
        "remedy": route.remedy.label if route.remedy else None,
        "remedy_action": route.remedy.action if route.remedy else None,
    }


@click.command("usage")
@_refresh_option
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print every request as CSV.")
@click.option(
    "--restart-counts",
    is_flag=True,
    help="Reset the usage count after the history was lost, to unblock limits.",
)
@click.pass_obj
def show_usage(
    api: CoreApi, refresh: bool, as_json: bool, as_csv: bool, restart_counts: bool
) -> None:
    """Show each provider's calls, quota and estimated spending."""
    if restart_counts:
        api.usage.accept_lost_counts()
    if as_csv:
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as stream:
            api.usage.write_csv(stream)
        return
    overview = _read_overview(api, refresh=refresh)
    totals: dict[str, Totals] = {}
    # The overview has already warned of a ledger that cannot be read.
    with suppress(SearchdeckError):
        totals = {id: api.usage.get_totals(id) for id in overview.providers}
    if as_json:
        reports = {
            id: _build_usage_report(item, totals.get(id)) | _build_spending_report(overview, id)
            for id, item in overview.providers.items()
        }
        budgets = {item: overview.settings.spending.get_budget(item) or None for item in CURRENCIES}
        print_json(
            {**_build_spending_report(overview, None), "budgets": budgets, "providers": reports}
        )
        return
    if overview.spending:
        click.echo(
            money_formatting.format_month_spending(
                overview.spending.total, overview.settings.spending
            )
        )
    print_warnings(list_budget_coverage_warnings(overview.settings))
    for id, state in overview.providers.items():
        if not _is_used(overview, state, totals.get(id)):
            continue
        click.echo(state.name)
        for quota in state.usage.quotas:
            parts = (
                f"{_(quota.label)}: {formatting.format_remaining(quota)}",
                formatting.format_reset(quota, overview.now),
                formatting.format_quota_source(quota, state.name, overview.now),
                formatting.format_forecast(quota, overview.now),
            )
            click.echo(f"  {formatting.SEPARATOR.join(filter(None, parts))}")
        for number, key in enumerate(
            state.usage.keys if len(state.usage.keys) > 1 else (), start=1
        ):
            click.echo(f"  {key.label or number}: {key.status_text}")
        if state.usage.refresh_problem:
            click.echo(f"  {state.usage.refresh_problem}")
        if id in totals:
            click.echo(f"  {formatting.format_month_totals(totals[id])}")
        if overview.spending and (spent := overview.spending.get_for_provider(id)):
            click.echo(f"  {money_formatting.format_month_spending(spent)}")


def _is_used(overview: Overview, state: ProviderState, totals: Totals | None) -> bool:
    """Return whether the provider of `state` is on a route, has a key or had calls this month."""
    use = overview.settings.use
    is_on_route = state.provider.id in {*use.search, *use.search_chinese, *use.fetch}
    has_calls = totals is not None and bool(totals.calls_this_month or totals.cached_this_month)
    return is_on_route or has_calls or bool(state.keys)


def _build_spending_report(overview: Overview, provider_id: str | None) -> dict[str, object]:
    if overview.spending is None:
        return dict.fromkeys(
            ("spent_this_month", "forecast_this_month", "saved_this_month", "calls_of_unknown_cost")
        )
    spent = overview.spending.get_for_provider(provider_id)
    return {
        "spent_this_month": {item.currency: item.amount for item in spent},
        "forecast_this_month": {item.currency: item.forecast for item in spent},
        "saved_this_month": {item.currency: item.saved for item in spent},
        "calls_of_unknown_cost": sum(item.unpriced_calls for item in spent),
    }


def _build_usage_report(state: ProviderState, totals: Totals | None) -> dict[str, object]:
    field_names = (
        "calls_this_month",
        "failed_this_month",
        "failures",
        "cached_this_month",
        "tokens_this_month",
        "median_latency_seconds",
        "days",
    )
    counts = {name: getattr(totals, name, None) for name in field_names}
    balance = {quota.unit: quota.remaining for quota in state.usage.balances}
    return {**counts, "quotas": state.usage.quotas, "balance": balance or None}


COMMANDS = (list_providers, show_status, show_usage)
