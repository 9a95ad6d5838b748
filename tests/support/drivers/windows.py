"""Inspects the Windows desktop through Win32. This module can be imported only on Windows."""

import ctypes
import os
from contextlib import contextmanager, suppress
from ctypes import wintypes
from unittest import mock

import pytest
from win32ctypes.pywin32 import pywintypes, win32cred

from tests.support.platforms import UNDER_WINE

_user32 = ctypes.WinDLL("user32")
_WM_CLOSE = 0x10

# Credential Manager, the registry and the Start menu cannot be redirected to a temporary location.
needs_disposable_user = pytest.mark.skipif(
    not (UNDER_WINE or os.environ.get("GITHUB_ACTIONS")),
    reason="modifies the current user's settings",
)


@contextmanager
def use_real_screen():
    with mock.patch.dict(os.environ, QT_QPA_PLATFORM="windows"):
        yield


def list_credentials():
    """Return Searchdeck's entries in Credential Manager."""
    with suppress(pywintypes.error):
        return [entry for entry in win32cred.CredEnumerate() if "searchdeck" in entry["TargetName"]]
    return []


def _list_windows(parent=None):
    handles = []

    @ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.HWND, wintypes.LPARAM)
    def collect_handle(window, _unused):
        handles.append(wintypes.HWND(window))
        return True

    _user32.EnumChildWindows(parent, collect_handle, 0)
    return handles


def _read_text(read, window):
    buffer = ctypes.create_unicode_buffer(2000)
    read(window, buffer, len(buffer))
    return buffer.value


def _find_visible_window(class_prefix):
    for window in _list_windows():
        is_searchdeck = _read_text(_user32.GetWindowTextW, window) == "Searchdeck"
        if is_searchdeck and _user32.IsWindowVisible(window):  # noqa: SIM102
            if _read_text(_user32.GetClassNameW, window).startswith(class_prefix):
                return window
    return None


def find_main_window():
    return _find_visible_window("Qt")


def find_message_box():
    return _find_visible_window("#32770")


def get_window_text(window):
    return " ".join(_read_text(_user32.GetWindowTextW, child) for child in _list_windows(window))


def post_close_message(window):
    _user32.PostMessageW(window, _WM_CLOSE, 0, 0)


def list_tray_icons():
    """Return the window handles of the tray icons. Wine creates one window per icon."""
    handles = _list_windows(wintypes.HWND(_user32.GetDesktopWindow()))
    return [
        handle
        for handle in handles
        if _read_text(_user32.GetClassNameW, handle) == "__wine_tray_icon"
    ]
