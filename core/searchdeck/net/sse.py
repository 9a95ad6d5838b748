"""Parses server-sent events with JSON data from arbitrarily split chunks."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from searchdeck.storage.json_fields import check_json_size

# Only these end a line: `str.splitlines` would also cut at U+2028 inside the JSON.
_LINE_END = re.compile(rb"\r\n|\n|\r")


class SseParser:
    """An incremental parser of server-sent events."""

    def __init__(self) -> None:
        self._partial_line = bytearray()
        self._data: list[bytes] = []
        self._after_cr = False

    def feed(self, chunk: bytes) -> Iterator[dict[str, Any]]:
        """Yield the events that `chunk` completes.

        Event names are dropped: every service repeats them in the data, and some omit them.
        """
        if not chunk:
            return
        # A chunk may have ended between the two halves of a CRLF.
        unread = chunk.removeprefix(b"\n") if self._after_cr else chunk
        *lines, rest = _LINE_END.split(unread)
        self._after_cr = chunk.endswith(b"\r")
        for piece in lines:
            line = bytes(self._partial_line + piece)
            self._partial_line.clear()
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif not line and self._data:
                yield from self._dispatch()
        self._partial_line += rest

    def flush(self) -> Iterator[dict[str, Any]]:
        """Yield the last event, for servers that omit the final blank line."""
        return self.feed(b"\n\n\n")

    def _dispatch(self) -> Iterator[dict[str, Any]]:
        data, self._data = b"\n".join(self._data), []
        event = None
        check_json_size(data)
        with suppress(ValueError, RecursionError):
            event = json.loads(data)
        if isinstance(event, dict):
            yield event


def is_event_stream(body_prefix: bytes) -> bool:
    """Detect an event stream from `body_prefix`, because gateways stream under any content type."""
    return body_prefix.lstrip().startswith((b"data:", b"event:", b"id:", b"retry:", b":"))
