"""Creates the log handler of the worker and the GUI."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from searchdeck.storage.paths import Paths

_MAX_LOG_BYTES = 256 * 1024


def create_log_handler(log_path: Path, paths: Paths) -> logging.Handler:
    """Return a handler that appends to `log_path` and keeps one backup file.

    It drops records while neither the ledger nor the settings file in `paths` exists, so that a
    record does not recreate the log after Remove everything.
    """
    handler = RotatingFileHandler(
        log_path, maxBytes=_MAX_LOG_BYTES, backupCount=1, encoding="utf-8", delay=True
    )
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    handler.addFilter(lambda _record: paths.ledger.exists() or paths.settings.exists())
    return handler
