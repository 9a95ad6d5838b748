"""The command that sends one query to several providers."""

import click

from searchdeck.api import ComparisonColumn, CoreApi, Overlap, formatting, get_provider_name
from searchdeck.cli.terminal import json_option, print_json, run_call
from searchdeck.errors import CallFailure, SearchdeckError
from searchdeck.i18n import _
from searchdeck.results import Kind, Page
from searchdeck.text import collapse_whitespace

_EXCERPT_LENGTH = 300


@click.command("compare")
@click.argument("query", nargs=-1, required=True)
@click.option(
    "--provider",
    "provider_ids",
    metavar="ID",
    multiple=True,
    required=True,
    help="A provider to compare. Repeat for each provider.",
)
@click.option("--fetch", is_flag=True, help="Treat QUERY as a URL to fetch.")
@json_option
@click.pass_obj
def run_comparison(
    api: CoreApi, query: tuple[str, ...], provider_ids: tuple[str, ...], fetch: bool, as_json: bool
) -> None:
    """Send one query to several providers at once."""
    kind = Kind.FETCH if fetch else Kind.SEARCH
    columns = run_call(
        api, lambda calls: calls.compare_providers(kind, " ".join(query), provider_ids)
    )
    if as_json:
        print_json({"results": [_column_to_json(column) for column in columns]})
    else:
        overlap = Overlap(columns)
        blocks = [
            *(_format_column(column, overlap) for column in columns),
            overlap.format_summary(),
        ]
        click.echo("\n\n".join(filter(None, blocks)))
    if all(column.failure for column in columns):
        raise SearchdeckError(_("All providers failed."), _("See the errors above."))


def _column_to_json(column: ComparisonColumn) -> dict[str, object]:
    failure, result = column.failure, column.answer
    return {
        "provider": column.provider,
        "error": str(failure) if failure else None,
        "cause": failure.cause if isinstance(failure, CallFailure) else None,
        "latency_seconds": column.latency_seconds,
        "sources": column.sources,
        "content": result.content if result else None,
    }


def _format_column(column: ComparisonColumn, overlap: Overlap) -> str:
    facts = (
        get_provider_name(column.provider),
        formatting.format_seconds(column.latency_seconds),
        column.format_size(),
    )
    lines = [formatting.SEPARATOR.join(filter(None, facts))]
    if column.failure:
        lines.append(collapse_whitespace(str(column.failure)))
    if isinstance(column.answer, Page):
        lines.append(collapse_whitespace(column.answer.content[:_EXCERPT_LENGTH]))
    for number, source in enumerate(column.sources, start=1):
        mark = f"  [{_('Unique')}]" if overlap.is_unique(source) else ""
        lines += [f"{number}. {source.title or source.url}{mark}", f"   {source.url}"]
    return "\n  ".join(lines)


COMMANDS = (run_comparison,)
