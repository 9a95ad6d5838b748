"""Classifies an error response: by its documented error code first, then by its HTTP status."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from msgspec import Struct

from searchdeck.errors import CallFailure, Cause
from searchdeck.net.response import Response


class ErrorTable(Struct, frozen=True, kw_only=True):
    """The causes that one service's error codes and HTTP statuses stand for."""

    codes: Mapping[Cause, str] = {}
    """Space-separated, case-insensitive glob patterns for each cause. The first match applies."""
    statuses: Mapping[int, Cause] = {}
    """The statuses whose meaning at this service differs from that in `Response.build_failure`."""

    def with_page_errors(self, codes: str = "", statuses: tuple[int, ...] = ()) -> ErrorTable:
        """Return the table for a fetch, in which `codes` and `statuses` concern only one URL."""
        return ErrorTable(
            codes={Cause.PAGE_UNREADABLE: codes, **self.codes},
            statuses={**self.statuses, **dict.fromkeys(statuses, Cause.PAGE_UNREADABLE)},
        )

    def find_cause(self, *codes: object) -> Cause | None:
        """Return the cause of the first of `codes` that is listed, or None if none is."""
        for code in codes:
            text = str(code).lower()
            for cause, patterns in self.codes.items():
                if any(fnmatchcase(text, pattern) for pattern in patterns.lower().split()):
                    return cause
        return None

    def build_failure(
        self, response: Response, message: object, *codes: object, fallback: Cause | None = None
    ) -> CallFailure:
        """Return the failure for `response`, with `message` as its detail.

        The cause is that of `codes`, else that of a listed status, else `fallback`, else the
        standard meaning of the status.
        """
        cause = self.find_cause(*codes) or self.statuses.get(response.status) or fallback
        return response.build_failure(message, cause)
