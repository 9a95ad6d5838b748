"""Polling helpers, so that tests wait for a condition and never for a fixed time."""

import asyncio
import inspect
import sys
import time

# Programs start slowly on Windows, and more so under Wine.
_TIMEOUT_SECONDS = 90 if sys.platform == "win32" else 15
_POLL_INTERVAL_SECONDS = 0.005


def wait_for(condition):
    """Block until `condition()` is truthy, and return its value."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, _format_timeout(condition, value)
        time.sleep(_POLL_INTERVAL_SECONDS)
    return value


async def wait_until(condition):
    """Run the event loop until `condition()` is truthy, and return its value."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, _format_timeout(condition, value)
        await asyncio.sleep(_POLL_INTERVAL_SECONDS)
    return value


def _format_timeout(condition, last_value):
    """Return a message with the location and source of `condition`, and its `last_value`."""
    try:
        lines, line_number = inspect.getsourcelines(condition)
        description = f"{inspect.getsourcefile(condition)}:{line_number}:\n{''.join(lines)}"
    except OSError, TypeError:
        description = repr(condition)
    return f"After {_TIMEOUT_SECONDS} s the condition still returned {last_value!r}: {description}"
