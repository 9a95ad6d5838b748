"""An app bundle in ~/Applications, and a launch agent."""

import plistlib
import shlex
import sys
from pathlib import Path

from searchdeck import __version__
from searchdeck.desktop.entry import (
    APP_NAME,
    DATA_MODE,
    EXECUTABLE_MODE,
    EntryFiles,
    build_posix_command,
)
from searchdeck_resources import APP_ICON

_IDENTIFIER = "app.searchdeck"
ICON = APP_ICON.with_suffix(".icns")
BUNDLE_INFO = {
    "CFBundleName": "Searchdeck",
    "CFBundleIdentifier": _IDENTIFIER,
    "CFBundleExecutable": APP_NAME,
    "CFBundleIconFile": ICON.name,
    "CFBundlePackageType": "APPL",
    "CFBundleShortVersionString": __version__,
    "NSHighResolutionCapable": True,
}


def get_menu_files() -> EntryFiles:
    """Return the files of a small bundle that starts this installation, or none if the packaged app
    is at that path.
    """
    if _is_packaged(_get_user_bundle_path()):
        return {}
    contents = _get_user_bundle_path() / "Contents"
    script = f"#!/bin/sh\nexec {shlex.join(build_posix_command(in_tray=False))}\n"
    return {
        contents / "Info.plist": (lambda: plistlib.dumps(BUNDLE_INFO), DATA_MODE),
        contents / "MacOS" / APP_NAME: (script.encode, EXECUTABLE_MODE),
        contents / "Resources" / ICON.name: (ICON.read_bytes, DATA_MODE),
    }


def get_login_files() -> EntryFiles:
    agent = {
        "Label": _IDENTIFIER,
        "ProgramArguments": build_posix_command(in_tray=True),
        "RunAtLoad": True,
    }
    path = Path.home() / f"Library/LaunchAgents/{_IDENTIFIER}.plist"
    return {path: (lambda: plistlib.dumps(agent), DATA_MODE)}


def find_packaged_menu_entry() -> Path | None:
    return next(
        filter(_is_packaged, (*Path(sys.executable).parents, _get_user_bundle_path())), None
    )


def _get_user_bundle_path() -> Path:
    return Path.home() / "Applications/Searchdeck.app"


def _is_packaged(bundle: Path) -> bool:
    return (bundle / "Contents/MacOS/python3").exists()
