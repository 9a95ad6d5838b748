"""The menu entry and start at login on Linux and other freedesktop.org systems."""

import re
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from platformdirs import user_config_path, user_data_path

from searchdeck.desktop.entry import APP_NAME, DATA_MODE, EntryFiles, build_posix_command
from searchdeck.i18n import _
from searchdeck_resources import APP_ICON

_ENTRY_FILE_NAME = f"{APP_NAME}.desktop"
PACKAGE_DIRECTORY = Path("/opt/searchdeck")
PACKAGE_ENTRY = Path("/usr/share/applications") / _ENTRY_FILE_NAME


def get_menu_files() -> EntryFiles:
    icon = user_data_path() / "icons/hicolor/scalable/apps" / APP_ICON.name
    entry = partial(render_desktop_entry, build_posix_command(in_tray=False), str(icon))
    return {
        user_data_path() / "applications" / _ENTRY_FILE_NAME: (entry, DATA_MODE),
        icon: (APP_ICON.read_bytes, DATA_MODE),
    }


def get_login_files() -> EntryFiles:
    entry = partial(render_desktop_entry, build_posix_command(in_tray=True), APP_NAME)
    return {user_config_path() / "autostart" / _ENTRY_FILE_NAME: (entry, DATA_MODE)}


def find_packaged_menu_entry() -> Path | None:
    is_packaged = Path(sys.executable).is_relative_to(PACKAGE_DIRECTORY) and PACKAGE_ENTRY.exists()
    return PACKAGE_ENTRY if is_packaged else None


def render_desktop_entry(command: Sequence[str], icon: str) -> bytes:
    lines = {
        "Type": "Application",
        "Name": "Searchdeck",
        "Comment": _("Manage web search providers for coding agents"),
        "Exec": " ".join(map(_quote_exec_argument, command)),
        "Icon": icon,
        "Terminal": "false",
        "Categories": "Development;",
        "Keywords": "DeepSeek;DSH;search;quota;",
        "StartupWMClass": APP_NAME,
    }
    escaped = (
        f"{name}={value}".replace("\\", "\\\\").replace("\n", "\\n")
        for name, value in lines.items()
    )
    return "\n".join(["[Desktop Entry]", *escaped, ""]).encode()


def _quote_exec_argument(argument: str) -> str:
    """Quote for an Exec line, whose rules are not the shell's."""
    if re.fullmatch(r"[\w./-]+", argument):
        return argument
    return '"' + re.sub(r'(["`$\\])', r"\\\1", argument).replace("%", "%%") + '"'
