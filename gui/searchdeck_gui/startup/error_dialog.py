"""Shows a startup error when there is no terminal. This module does not import Qt."""

import ctypes
import os
import subprocess
import sys
from contextlib import suppress

from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _

_TITLE = "Searchdeck"
_ERROR_ICON = 0x10
# The text is an argument, so that nothing in it is read as AppleScript.
_ALERT = "on run texts\ndisplay alert (item 1 of texts) message (item 2 of texts)\nend run"


def show_startup_error(error: Exception) -> None:
    text = _format_error(error)
    with suppress(OSError, subprocess.SubprocessError):
        if sys.platform == "win32":
            if sys.stderr is None:
                ctypes.windll.user32.MessageBoxW(None, text, _TITLE, _ERROR_ICON)
        elif sys.platform == "darwin":
            if os.path.samestat(os.fstat(2), os.stat(os.devnull)):  # noqa: PTH116
                subprocess.run(["/usr/bin/osascript", "-e", _ALERT, _TITLE, text], check=False)
        elif not os.isatty(2):
            notify = ["notify-send", "--urgency=critical", "--", _TITLE, text]
            subprocess.run(notify, capture_output=True, timeout=5, check=False)


def _format_error(error: Exception) -> str:
    if isinstance(error, SearchdeckError):
        return f"{error.problem}\n{error.next_step}"
    reason = f"{type(error).__name__}: {error}"
    return _("Searchdeck could not start: {reason}").format(reason=reason)
