"""The command that lists recent calls."""

import click
from msgspec.structs import asdict

from searchdeck.api import (
    MAX_FILTER_LENGTH,
    CallFilter,
    CallRecord,
    CoreApi,
    call_formatting,
    find_provider,
    formatting,
    get_provider_name,
)
from searchdeck.cli.terminal import json_option, print_json, print_table, print_warnings
from searchdeck.i18n import _
from searchdeck.text import collapse_whitespace


@click.command("activity")
@click.option(
    "--limit",
    type=click.IntRange(1, 100_000),
    default=20,
    help="The maximum number of calls to list.",
)
@click.option(
    "--problems", is_flag=True, help="Only calls that failed, were retried or used a fallback."
)
@click.option(
    "--provider", "provider_id", metavar="ID", help="Only calls that tried this provider."
)
@click.option("--caller", metavar="NAME", help="Only calls from this caller, named as in the list.")
@click.option("--find", metavar="TEXT", default="", help="Only calls that contain this text.")
@json_option
@click.pass_obj
def list_activity(
    api: CoreApi,
    *,
    limit: int,
    problems: bool,
    provider_id: str | None,
    caller: str | None,
    find: str,
    as_json: bool,
) -> None:
    """List recent calls, newest first."""
    call_filter = CallFilter(
        text=collapse_whitespace(find[:MAX_FILTER_LENGTH]),
        provider=find_provider(provider_id).id if provider_id else None,
        caller=collapse_whitespace(caller) if caller else None,
        only_problems=problems,
    )
    print_warnings(filter(None, [api.activity.erase_expired()]))
    calls = api.activity.list_calls(limit, call_filter)
    if as_json:
        print_json({"calls": [_call_to_json(call) for call in calls]})
    elif calls:
        titles = (_("TIME"), _("CALLER"), _("KIND"), _("PROVIDER"), _("OUTCOME"), _("DURATION"))
        print_table([(*titles, _("COST"), ""), *map(_format_row, calls)])
    else:
        click.echo(_("No recent calls"))


def _call_to_json(call: CallRecord) -> dict[str, object]:
    # An attempt is stored without its unset fields, and printed with them.
    return asdict(call) | {"attempts": [asdict(attempt) for attempt in call.attempts]}


def _format_row(call: CallRecord) -> tuple[str, ...]:
    # Free text comes last, where its width cannot shift a column.
    details = [f"“{call.subject}”"] if call.subject else []
    if len(call.attempts) > 1 or call.provider is None:
        details.append(formatting.format_attempts(call))
    details += [
        f"{get_provider_name(attempt.provider)}: {attempt.detail}"
        for attempt in call.attempts
        if attempt.detail
    ]
    return (
        f"{call.at.astimezone():%Y-%m-%d %H:%M:%S}",
        collapse_whitespace(call.caller),
        formatting.format_kind(call.kind),
        get_provider_name(call.provider) if call.provider else "-",
        formatting.format_outcome(call.outcome),
        formatting.format_seconds(call.latency_seconds),
        call_formatting.format_cost(call.attempts),
        collapse_whitespace(formatting.SEPARATOR.join(filter(None, details))),
    )


COMMANDS = (list_activity,)
