"""The commands that call a service: test, search, fetch and vision."""

from pathlib import Path

import click

from searchdeck.api import CoreApi, Draft, find_provider, formatting
from searchdeck.cli.terminal import (
    json_option,
    no_key_argument,
    print_json,
    print_warnings,
    read_key,
    run_call,
)
from searchdeck.i18n import _
from searchdeck.results import Kind, PageRequest
from searchdeck.search_arguments import RECENCY_DAYS, parse_recency, parse_result_count

_provider_option = click.option(
    "--provider", "provider_id", metavar="ID", help="Use this provider instead of the route."
)


@click.command("test")
@click.argument("provider_id", metavar="ID")
@no_key_argument
@click.option("--key-stdin", is_flag=True, help="Test a key from standard input; it is not saved.")
@click.option("--fetch", "is_fetch", is_flag=True, help="Run a test fetch instead.")
@json_option
@click.pass_obj
def run_test(
    api: CoreApi, provider_id: str, key_stdin: bool, is_fetch: bool, as_json: bool
) -> None:
    """Run a test search with each of the provider's keys."""
    if is_fetch and key_stdin:
        raise click.UsageError(_("--fetch uses the saved key, so omit --key-stdin."))
    if is_fetch:
        page = run_call(api, lambda calls: calls.retry_provider(provider_id, Kind.FETCH))
        if as_json:
            print_json({"provider": page.provider, "results": [page]})
        else:
            click.echo(_("Test passed: the test page was fetched."))
        return
    provider = find_provider(provider_id)
    draft = Draft(pasted=read_key() if key_stdin else None)
    results = run_call(api, lambda calls: calls.test_provider(provider.id, draft))
    print_warnings(filter(None, [api.settings.describe_proxy_difference(provider.id)]))
    if as_json:
        print_json({"provider": provider.id, "results": results})
    else:
        click.echo(formatting.format_test_success(results))


@click.command("search")
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", metavar="N", help="Return at most N results, from 1 to 20.")
@click.option(
    "--recency", metavar="|".join(RECENCY_DAYS), help="Return only pages from this recent period."
)
@_provider_option
@json_option
@click.pass_obj
def run_search(
    api: CoreApi,
    query: tuple[str, ...],
    *,
    limit: str | None,
    recency: str | None,
    provider_id: str | None,
    as_json: bool,
) -> None:
    """Search through the search route."""
    count, period = parse_result_count(limit, "--limit"), parse_recency(recency, "--recency")
    result = run_call(
        api, lambda calls: calls.search(" ".join(query), provider_id, count, recency=period)
    )
    print_warnings(filter(None, [formatting.format_result_notice(result)]))
    if as_json:
        print_json(result)
        return
    blocks = [result.content] if result.content else []
    for source in result.sources:
        lines = (source.title, source.url, source.published_at, source.snippet)
        blocks.append("\n".join(filter(None, lines)))
    click.echo("\n\n".join(blocks) or _("No results."))


@click.command("fetch")
@click.argument("url")
@click.option("--find", metavar="TEXT", default="", help="Print the sections that match TEXT best.")
@_provider_option
@json_option
@click.pass_obj
def run_fetch(api: CoreApi, url: str, find: str, provider_id: str | None, as_json: bool) -> None:
    """Fetch a page through the fetch route."""
    request = PageRequest(find=find)
    page = run_call(api, lambda calls: calls.fetch(url, provider_id, request=request))
    print_warnings(filter(None, [formatting.format_result_notice(page), page.note]))
    if as_json:
        print_json(page)
    else:
        click.echo(page.format_body())


@click.command("vision")
@click.argument("image")
@click.argument("prompt", nargs=-1)
@_provider_option
@json_option
@click.pass_obj
def run_vision(
    api: CoreApi, image: str, prompt: tuple[str, ...], provider_id: str | None, as_json: bool
) -> None:
    """Describe an image file or URL, or answer a question about it."""
    description = run_call(
        api, lambda calls: calls.describe_image(image, " ".join(prompt), Path(), provider_id)
    )
    if as_json:
        print_json(description)
    else:
        click.echo(description.text)


COMMANDS = (run_test, run_search, run_fetch, run_vision)
