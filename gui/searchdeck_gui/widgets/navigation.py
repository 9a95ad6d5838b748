"""Lets any widget open Settings without importing the window that contains it."""

from typing import Protocol, runtime_checkable

from PySide6.QtWidgets import QWidget

from searchdeck.api import PROXY_SETTING


@runtime_checkable
class SettingsHost(Protocol):
    """A window that can open Settings at the field with the dotted `name`."""

    def show_setting(self, name: str) -> None: ...


def open_network_settings(widget: QWidget) -> None:
    """Open the Network page in the nearest ancestor of `widget` that is a `SettingsHost`."""
    if isinstance(widget, SettingsHost):
        widget.show_setting(PROXY_SETTING)
    elif parent := widget.parentWidget():
        open_network_settings(parent)
