"""Logs and reports unhandled exceptions, so that the application keeps running."""

import asyncio
import logging
import sys
import time
import traceback
from contextlib import closing, suppress
from types import TracebackType
from typing import Any

from PySide6.QtCore import QTimer

from searchdeck.api.logs import create_log_handler
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck_gui.store import AppStore

# An exception raised while painting or reporting would otherwise repeat forever.
_REPEAT_SUPPRESSION_SECONDS = 30


class ExceptionReporter:
    """Writes an unhandled exception's traceback to the log and shows an error in the window."""

    def __init__(self, store: AppStore) -> None:
        self._store = store
        self._reported_at: dict[str, float] = {}

    def install(self, loop: asyncio.AbstractEventLoop) -> None:
        """Install `sys.excepthook`, which Qt calls for slots, and the exception handler
        of `loop`.
        """
        sys.excepthook = self._handle_exception
        loop.set_exception_handler(self._handle_loop_exception)

    def _handle_loop_exception(
        self, _loop: asyncio.AbstractEventLoop, context: dict[str, Any]
    ) -> None:
        if exception := context.get("exception"):
            self._handle_exception(type(exception), exception, exception.__traceback__)

    def _handle_exception(
        self,
        exception_type: type[BaseException],
        exception: BaseException,
        frames: TracebackType | None,
    ) -> None:
        # Without the message, which could quote a key or a query.
        record = f"{exception_type.__name__}\n{''.join(traceback.format_tb(frames))}"
        now = time.monotonic()
        if (
            record in self._reported_at
            and now - self._reported_at[record] < _REPEAT_SUPPRESSION_SECONDS
        ):
            return
        self._reported_at[record] = now
        error = exception if isinstance(exception, SearchdeckError) else self._log_exception(record)
        QTimer.singleShot(0, self._store, lambda: self._store.failed.emit(error))

    def _log_exception(self, record: str) -> SearchdeckError:
        paths, advice = self._store.api.paths, _("Try again.")
        # The handler is closed at once, because Windows cannot delete an open file.
        with suppress(OSError), closing(create_log_handler(paths.window_log, paths)) as handler:
            handler.handle(logging.LogRecord(__name__, logging.ERROR, "", 0, record, None, None))
            if paths.window_log.is_file():
                advice = _("Please report it, with {path}.").format(path=paths.window_log)
        return SearchdeckError(_("An unexpected error occurred."), advice)
