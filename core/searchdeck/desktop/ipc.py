"""Sends messages to the window of a Searchdeck home from another process, without Qt."""

import hashlib
import os
import socket
import sys
import threading
import time
from contextlib import suppress

from searchdeck.storage.files import read_if_present
from searchdeck.storage.paths import Paths

SHOW = b"s"
QUIT = b"q"

_SEND_TIMEOUT_SECONDS = 5
_QUIT_TIMEOUT_SECONDS = 15


def get_ipc_address(paths: Paths) -> str:
    """Return the window's named pipe or socket path, in the form that QLocalServer takes."""
    name = f"searchdeck-{hashlib.sha256(os.fsencode(paths.data)).hexdigest()[:16]}"
    if sys.platform == "win32":
        return rf"\\.\pipe\{name}"
    return f"{os.environ.get('TMPDIR', '').rstrip('/') or '/tmp'}/{name}"


def send_ipc_message(paths: Paths, message: bytes) -> bool:
    """Send `message` to the window, and return whether one was listening."""
    try:
        if sys.platform == "win32":
            _write_to_pipe(get_ipc_address(paths), message)
        else:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(_SEND_TIMEOUT_SECONDS)
                connection.connect(get_ipc_address(paths))
                connection.sendall(message)
    except OSError:
        return False
    return True


def _write_to_pipe(address: str, message: bytes) -> None:
    pipe = open(address, "r+b", buffering=0)  # noqa: PTH123, SIM115 - the thread closes it

    def write() -> None:
        with suppress(OSError), pipe:
            pipe.write(message)
            # Block until the window disconnects: closing the pipe first can lose the message.
            pipe.read(1)

    # Pipe I/O has no timeout, and the window may be unresponsive.
    (writer := threading.Thread(target=write, daemon=True)).start()
    writer.join(_SEND_TIMEOUT_SECONDS)


def is_window_process(paths: Paths) -> bool:
    # Qt's lock file begins with its holder's process id.
    return (read_if_present(paths.window_lock) or b"").startswith(b"%d\n" % os.getpid())


def close_window(paths: Paths) -> bool:
    """Ask another process's window to quit, and return whether none remains.

    A window with unsaved changes prompts its user first.
    """
    if is_window_process(paths) or not send_ipc_message(paths, QUIT):
        return True
    deadline = time.monotonic() + _QUIT_TIMEOUT_SECONDS
    while paths.window_lock.exists():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True
