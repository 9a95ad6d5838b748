"""One call from the bridge, which may be delegated to DSH's own provider and come back."""

import asyncio
import os
from collections.abc import Callable

from msgspec.structs import replace

from searchdeck.api import DshSession
from searchdeck.errors import Cause
from searchdeck.results import DSH, DelegationRequest, DelegationResult
from searchdeck.worker import protocol

_FAILURES = {"ok": None, "cancelled": Cause.CANCELLED, "unknown": Cause.UNKNOWN}


class PendingCall:
    """The message ids and the delegation state of one call in progress."""

    def __init__(self, id: int, dsh: DshSession, send: Callable[[dict[str, object]], None]) -> None:
        self.id: int | None = id
        """The id of the message that awaits a response, or None."""
        self.ids = {id}
        """Every id with which the bridge may cancel the call."""
        self.ticket: str | None = None
        """The token of the delegation in progress."""
        self.isolates_failure = False
        self.caller = replace(DSH, delegate=self._delegate)
        self._dsh = dsh
        self._send = send
        self._report: asyncio.Future[DelegationResult] = asyncio.Future()

    def respond(self, message: dict[str, object]) -> None:
        if self.isolates_failure:
            message = protocol.isolate_failure(message)
        if self.id is not None:
            self._send({"id": self.id} | message)
        self.id = None

    def receive_delegation_report(self, id: int | None, message: protocol.DelegationReport) -> None:
        self.id, self.ticket = id, None
        if id is not None:
            self.ids.add(id)
        report = DelegationResult(
            failure=_FAILURES[message.outcome],
            complaint=message.complaint,
            can_go_on=id is not None,
            page_status=message.page.status,
            page_content=message.page.content,
            page_is_html=message.page.is_html,
        )
        if not self._report.done():
            self._report.set_result(report)

    async def _delegate(self, delegation: DelegationRequest) -> DelegationResult:
        provider = await asyncio.wrap_future(self._dsh.get_default(delegation.kind))
        self.ticket = os.urandom(8).hex()
        self.respond(protocol.build_delegation(provider, delegation, self.ticket))
        return await self._report
