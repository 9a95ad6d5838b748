"""The root command group and its entry point."""

import io
import sys
from contextlib import closing

import click

from searchdeck import __version__
from searchdeck.api import CoreApi
from searchdeck.cli import activity, agents, backup, calls, compare, repair, reports, setup
from searchdeck.i18n import CHINESE, get_language


@click.group(
    commands=[
        *setup.COMMANDS,
        *agents.COMMANDS,
        *calls.COMMANDS,
        *compare.COMMANDS,
        *reports.COMMANDS,
        *activity.COMMANDS,
        *repair.COMMANDS,
        *backup.COMMANDS,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def run_root_command() -> None:
    """Manage web search providers for DeepSeek Harness and other coding agents.

    With no command, it opens the window; with --tray alone, it starts in the tray.
    """


def run_cli(arguments: list[str]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe would otherwise use the system's code page, which cannot encode every result.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with closing(CoreApi()) as api:
        api.apply_language()
        if get_language() == CHINESE:
            from searchdeck.cli.help import translate_help

            translate_help(run_root_command)
        # Click would expand wildcards and variables inside a query on Windows.
        run_root_command.main(arguments, "searchdeck", windows_expand_args=False, obj=api)
