"""Constants and launch commands that the platform modules share."""

from collections.abc import Callable
from pathlib import Path

from searchdeck.storage.installation import build_launch_command, get_directory_variables

APP_NAME = "searchdeck"
# Where no shortcut names it, Windows shows the id itself.
WINDOWS_APP_ID = "Searchdeck"
DATA_MODE = 0o644
EXECUTABLE_MODE = 0o755

EntryFiles = dict[Path, tuple[Callable[[], bytes], int]]
"""Maps each path to its content factory and file mode. The first is the entry itself."""


def build_gui_command(*, in_tray: bool) -> tuple[str, ...]:
    arguments = ["--tray"] if in_tray else []
    return build_launch_command(*arguments, windowless=True)


def build_posix_command(*, in_tray: bool) -> list[str]:
    variables = [f"{name}={directory}" for name, directory in get_directory_variables().items()]
    prefix = ["/usr/bin/env", *variables] if variables else []
    return [*prefix, *build_gui_command(in_tray=in_tray)]
