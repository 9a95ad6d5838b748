"""Runs the setup step named by the first argument. Its output is shown to the user."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

from searchdeck.api import LOGIN, MENU, CoreApi, Paths
from searchdeck.desktop.entry import build_gui_command
from searchdeck.desktop.ipc import close_window
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import set_language

from . import system
from .versions import DirectoryConflictError, Installation

assert sys.platform == "win32"

_EXIT_DIRECTORY_CONFLICT = 3

_version = Path(__file__).resolve().parents[3]
_installation = Installation(_version.parent)


def switch_version() -> None:
    try:
        _installation.switch_to(_version)
    except DirectoryConflictError:
        sys.exit(_EXIT_DIRECTORY_CONFLICT)


def register_installation() -> None:
    system.set_on_path(_installation.directory / "bin", is_present=True)
    # A shortcut takes its icon from the version's folder, so an upgrade writes it again.
    MENU.install()
    if LOGIN.is_installed():
        LOGIN.install()
    paths = Paths.resolve_for_current_user()
    was_open = paths.window_lock.exists() and close_window(paths)
    _installation.remove_old_versions(_version)
    if was_open:
        # Setup waits for whatever holds its pipe.
        devnull = subprocess.DEVNULL
        command = build_gui_command(in_tray=True)
        subprocess.Popen(command, stdin=devnull, stdout=devnull, stderr=devnull)


def disconnect_agents(*options: str) -> None:
    with closing(CoreApi()) as api:
        warnings = api.remove_everything(delete_data=False)
        if "--delete-data" in options:
            _terminate_other_processes()
            warnings = api.remove_everything(delete_data=True)
    for warning in warnings:
        print(warning)


def unregister_installation() -> None:
    system.set_on_path(_installation.directory / "bin", is_present=False)
    _terminate_other_processes()


def _terminate_other_processes() -> None:
    close_window(Paths.resolve_for_current_user())
    # The uninstaller is one of ours too, and is waiting for this step.
    system.terminate_processes(
        {path for path in _installation.read_manifest() if path.name != "uninstall.exe"}
    )


if __name__ == "__main__":
    set_language("system")
    steps = {
        "switch": switch_version,
        "register": register_installation,
        "disconnect": disconnect_agents,
        "unregister": unregister_installation,
    }
    try:
        steps[sys.argv[1]](*sys.argv[2:])
    except SearchdeckError as error:
        sys.exit(f"{error.problem}\n{error.next_step}")
