"""Paths of the files that ship with Searchdeck."""

from pathlib import Path

BRIDGE_DIRECTORY = Path(__file__).parent / "bridge"
ICONS_DIRECTORY = Path(__file__).parent / "icons"
APP_ICON = ICONS_DIRECTORY / "searchdeck.svg"
LOCALE_DIRECTORY = Path(__file__).parent / "locale"
