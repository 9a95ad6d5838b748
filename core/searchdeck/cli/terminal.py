"""What the commands share: reading a key, running a call, and printing."""

import sys
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import click
import msgspec

from searchdeck.api import MAX_PASTED_LENGTH, CoreApi
from searchdeck.errors import InvalidInput
from searchdeck.i18n import _
from searchdeck.text import get_display_width, pad_to_width

if TYPE_CHECKING:
    from searchdeck.api.calls import CallsApi


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _reject_extra_arguments(
    _context: click.Context, _parameter: click.Parameter, arguments: object
) -> None:
    if arguments:
        raise click.UsageError(
            _("Enter the key at the prompt or on standard input, not as an argument.")
        )


# Click's own error for an extra argument would print a key that was typed as one.
no_key_argument = click.argument(
    "stray", nargs=-1, metavar="", expose_value=False, callback=_reject_extra_arguments
)


def read_key() -> str:
    """Read a key from a hidden prompt or standard input.

    An argument is never used, because other users and the shell's history can see it.
    """
    if sys.stdin.isatty():
        return str(click.prompt(_("Key"), hide_input=True, err=True))
    piped = sys.stdin.buffer.read(MAX_PASTED_LENGTH + 1)
    if b"\0" in piped:
        # Windows PowerShell saves text as UTF-16.
        raise InvalidInput(_("The key is not valid UTF-8."), _("Save the key file as UTF-8."))
    return piped.decode("utf-8", errors="replace")


def run_call[T](api: CoreApi, call: Callable[[CallsApi], Awaitable[T]]) -> T:
    import asyncio

    async def call_and_close() -> T:
        try:
            return await call(api.calls)
        finally:
            await api.calls.close()

    return asyncio.run(call_and_close())


def print_json(report: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(report)).decode())


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(get_display_width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(pad_to_width, row, widths, strict=False)).rstrip())


def print_warnings(warnings: Iterable[object]) -> None:
    for warning in warnings:
        click.echo(warning, err=True)
