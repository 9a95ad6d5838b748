"""An HTTP response, and the status-to-failure mapping that all services share."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any

from msgspec import Struct

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.storage.json_fields import check_json_size

EventListener = Callable[[dict[str, Any]], bool]
"""Receives each event of a streamed response, and returns True to stop reading."""

_CAUSES = {401: Cause.BAD_KEY, 402: Cause.SPENT, 407: Cause.PROXY, 429: Cause.RATE_LIMITED}


class Response(Struct, frozen=True):
    """A service's HTTP response."""

    status: int
    headers: Mapping[str, str]
    body: bytes
    streamed: bool = False
    """Whether the body was passed to a listener as events."""

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def requests_per_second(self) -> int | None:
        """The first value of the X-RateLimit-Limit header, if it is a positive integer."""
        limit = self.headers.get("x-ratelimit-limit", "").partition(",")[0].strip()
        if not limit.isdecimal() or len(limit) >= 9:
            return None
        return int(limit) or None

    def parse_json(self) -> dict[str, Any]:
        """Return the body's JSON object, whatever the status.

        Raise `CallFailure` for any other body.
        """
        check_json_size(self.body)
        # Not msgspec: it rejects the whole response if one snippet ends in half a surrogate pair.
        with suppress(ValueError, RecursionError):
            if isinstance(document := json.loads(self.body), dict):
                return document
        if 300 <= self.status < 400:
            body_description = _("unexpected redirect, not followed")
        elif self.body.lstrip().startswith(b"<"):
            body_description = _("expected data, got an HTML page")
        else:
            body_description = _("the response has no readable data")
        raise self.build_failure(body_description, default_cause=Cause.BAD_RESPONSE)

    def build_failure(
        self, message: object, cause: Cause | None = None, default_cause: Cause = Cause.REFUSED
    ) -> CallFailure:
        """Return the failure for this response. Without `cause`, the status determines it."""
        if self.status >= 500:
            default_cause = Cause.OUTAGE
        cause = cause or _CAUSES.get(self.status, default_cause)
        detail = f"HTTP {self.status}: {message}" if message else f"HTTP {self.status}"
        seconds = self.headers.get("retry-after", "")
        if not (seconds.isdecimal() and len(seconds) < 9):
            return CallFailure(cause, detail)
        detail = _("{detail}; retry after {seconds} s").format(detail=detail, seconds=seconds)
        return CallFailure(cause, detail, retry=timedelta(seconds=int(seconds)))
