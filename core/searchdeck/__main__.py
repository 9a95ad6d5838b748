"""The `searchdeck` command. This is the only module of the core that names the GUI."""

import sys

from searchdeck.errors import InvalidInput, SearchdeckError, append_command_hint
from searchdeck.i18n import set_language

EXIT_FAILURE = 1
EXIT_USAGE_ERROR = 2


def _run_front_end(arguments: list[str]) -> None:
    # The window should not wait for the command line's imports.
    if arguments in ([], ["--tray"]):
        from searchdeck_gui import start_gui

        start_gui(in_tray=bool(arguments))
    elif arguments == ["mcp"]:
        # The MCP server skips them too: an agent ignores tools that are listed late.
        from searchdeck.agents.mcp_bootstrap import McpBootstrap
        from searchdeck.mcp import server

        server.main(McpBootstrap())
    else:
        from searchdeck.cli.app import run_cli

        run_cli(arguments)


def main() -> None:
    set_language("system")
    try:
        _run_front_end(sys.argv[1:])
    except SearchdeckError as error:
        print(
            error.problem,
            append_command_hint(error.next_step, error.command),
            sep="\n",
            file=sys.stderr,
        )
        sys.exit(EXIT_USAGE_ERROR if isinstance(error, InvalidInput) else EXIT_FAILURE)


if __name__ == "__main__":
    main()
