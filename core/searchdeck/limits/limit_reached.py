"""The failure that a cap, a reserve or a spending limit raises."""

from datetime import datetime

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _

COUNTS_LOST = "counts_lost"


class LimitReached(CallFailure):
    """A cap, reserve or spending limit blocks the request."""

    def __init__(
        self,
        cause: Cause,
        detail: str = "",
        *,
        limit: str | None,
        until: datetime | None = None,
        next_step: str = "",
    ) -> None:
        """`limit` names the setting to change.

        It is COUNTS_LOST after a ledger replacement, and None after a ledger error.
        """
        command = "searchdeck usage --restart-counts" if limit == COUNTS_LOST else ""
        super().__init__(cause, detail, next_step=next_step, command=command)
        self.limit = limit
        self.until = until


def build_counts_lost_failure(cause: Cause, until: datetime) -> LimitReached:
    """Return the failure for a limit whose count is unknown before `until`."""
    return LimitReached(
        cause,
        _("the usage history was replaced, so the count is unknown"),
        limit=COUNTS_LOST,
        until=until,
        next_step=_("Click “Reset count” in Searchdeck."),
    )
