"""The process-level shutdown that the worker and the MCP server share."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

# Codex sends SIGTERM, Claude Code sends SIGINT, and a closed terminal sends SIGHUP.
_TERMINATION_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGTERM", "SIGINT", "SIGHUP", "SIGBREAK")
    if hasattr(signal, name)
]


class _TerminationRequested(BaseException):
    """Interrupts the main thread's blocking read when a termination signal arrives."""


def serve_then_exit(read_requests: Callable[[], None], close: Callable[[], None]) -> NoReturn:
    """Run `read_requests` until it returns or a signal arrives, then run `close` and exit.

    No further signal interrupts `close`. A signal that is already ignored stays ignored.
    """
    is_serving = True

    def handle_signal(_signal_number: int, _frame: object) -> None:
        nonlocal is_serving
        if is_serving:
            is_serving = False
            raise _TerminationRequested

    try:
        with suppress(_TerminationRequested):
            try:
                for signal_number in _TERMINATION_SIGNALS:
                    if signal.getsignal(signal_number) != signal.SIG_IGN:
                        signal.signal(signal_number, handle_signal)
                read_requests()
            finally:
                is_serving = False
    finally:
        close()
    # A normal exit would join any thread that is blocked in a keyring call or a DNS lookup.
    os._exit(0)
