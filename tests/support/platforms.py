"""Markers and helpers for platforms that lack a feature that a test requires."""

import ctypes
import sys

import pytest

ON_WINDOWS = sys.platform == "win32"
UNDER_WINE = ON_WINDOWS and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")


def skip_unless_linux(reason):
    return pytest.mark.skipif(sys.platform != "linux", reason=reason)


def skip_on_windows(reason):
    return pytest.mark.skipif(ON_WINDOWS, reason=reason)


def list_remaining_paths(directory):
    """Return the paths under `directory`, but only files under Wine, which cannot remove a
    directory that the window watches.
    """
    return [path for path in directory.rglob("*") if path.is_file() or not UNDER_WINE]


needs_symlinks = skip_on_windows(
    "symlinks require a privilege on Windows, and Wine does not create them"
)
needs_signals = skip_on_windows("Windows has no POSIX signals")
needs_proc = skip_unless_linux("requires /proc")
moves_open_files = skip_on_windows("an open file cannot be moved or deleted on Windows")
