"""Serializes keyring calls on daemon threads, so that a hung call blocks neither its caller nor
exit.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _


class KeyringThread:
    """Runs one keyring call at a time, with a timeout."""

    def __init__(self) -> None:
        self._busy = threading.Lock()
        self._busy_since: float | None = None

    def run[T](
        self, call: Callable[[], T], timeout_seconds: float, *, wait_for_completion: bool = False
    ) -> T:
        """Return the result of `call`. Time out after `timeout_seconds`, less the time that an
        earlier call has been blocked.

        With `wait_for_completion`, a call that has started has no timeout.
        """
        now = time.monotonic()
        deadline = now + timeout_seconds
        if not self._busy.acquire(
            timeout=max((self._busy_since or now) + timeout_seconds - now, 0)
        ):
            raise _build_timeout_error()
        self._busy_since = time.monotonic()
        future: Future[T] = Future()
        # Use a daemon thread, because an executor's thread would be joined at exit.
        threading.Thread(target=self._run_call, args=(call, future), daemon=True).start()
        try:
            return future.result(None if wait_for_completion else deadline - time.monotonic())
        except TimeoutError:
            raise _build_timeout_error() from None

    def _run_call[T](self, call: Callable[[], T], future: Future[T]) -> None:
        try:
            future.set_result(call())
        except Exception as error:  # noqa: BLE001 - raised again in the caller's thread
            future.set_exception(error)
        finally:
            self._busy_since = None
            self._busy.release()


def _build_timeout_error() -> SearchdeckError:
    return SearchdeckError(
        _("The system keyring did not respond."),
        _("Respond to any open keyring prompt, then try again."),
    )
