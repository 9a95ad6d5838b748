"""Shortcuts in the Start menu and its Startup folder."""

import os
from pathlib import Path

from searchdeck.desktop.entry import DATA_MODE, EntryFiles, build_gui_command


def get_menu_files() -> EntryFiles:
    return {
        _get_programs_directory() / "Searchdeck.lnk": (
            lambda: _create_gui_shortcut(in_tray=False),
            DATA_MODE,
        )
    }


def get_login_files() -> EntryFiles:
    return {
        _get_programs_directory() / "Startup/Searchdeck.lnk": (
            lambda: _create_gui_shortcut(in_tray=True),
            DATA_MODE,
        )
    }


def find_packaged_menu_entry() -> Path | None:
    """Return None: the installer creates the same shortcut as any other installation."""
    return None


def _get_programs_directory() -> Path:
    return Path(os.environ["APPDATA"]) / "Microsoft/Windows/Start Menu/Programs"


def _create_gui_shortcut(*, in_tray: bool) -> bytes:
    from searchdeck.desktop.shell_link import create_shortcut

    return create_shortcut(build_gui_command(in_tray=in_tray))
