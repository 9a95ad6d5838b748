"""Serves the bridge's calls concurrently until the input ends."""

import asyncio
import logging
import traceback
from concurrent import futures
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from searchdeck.api import DEFAULT_PROVIDER, CoreApi, DshSession
from searchdeck.api.server_loop import ServerLoop
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.json_lines import OversizedLine, iter_lines, write_line
from searchdeck.results import DSH_PAGE_REQUEST, Caller, Kind, Page, SearchResult
from searchdeck.worker import protocol
from searchdeck.worker.commands import SlashCommands, list_commands
from searchdeck.worker.pending_call import PendingCall
from searchdeck.worker.tools import build_vision_tool, parse_vision_arguments
from searchdeck.worker.upgrade_monitor import UpgradeMonitor
from searchdeck.worker.web_api import ROUTES, WebApi

_log = logging.getLogger(__name__)

_LEAVE_TIMEOUT_SECONDS = 2
_DEFAULT_QUERY_COUNT = 4
# Keyed by the number of queries that the model has started. Only a newer DSH accepts more than
# four.
_CONNECTIONS_BY_QUERY_COUNT = {0: _DEFAULT_QUERY_COUNT, _DEFAULT_QUERY_COUNT + 1: 10}


class Worker:
    """Dispatches the messages of one bridge."""

    def __init__(self, api: CoreApi, dsh_home: Path, output: BinaryIO) -> None:
        self._api = api
        self._calls = api.calls
        self._commands = SlashCommands(api)
        self._upgrade_monitor = UpgradeMonitor(self._commands.is_signing_in, self._send)
        self._dsh_home = dsh_home
        self._output = output
        self._dsh: DshSession | None = None
        self._pending_calls: dict[PendingCall, asyncio.Task[None]] = {}
        self._loop = ServerLoop(api)

    def read_requests(self, lines: BinaryIO) -> None:
        """Announce readiness, then pass each message in `lines` to the loop until they end."""
        self._api.apply_language()
        self._send({"type": "ready", "commands": list_commands(), "routes": ROUTES})
        for line in iter_lines(lines):
            self._loop.call_soon(self._receive, line)

    def close(self) -> None:
        """Cancel the running calls, write their records and report that this worker has left."""
        self._loop.call_soon(self._commands.cancel_sign_in)
        self._loop.call_soon(self._upgrade_monitor.stop)
        self._loop.close()
        if self._dsh:
            futures.wait([self._dsh.close()], timeout=_LEAVE_TIMEOUT_SECONDS)
        self._api.close()

    def _receive(self, line: bytes | OversizedLine) -> None:
        id, params = protocol.decode_message(line)
        if id is not None:
            self._api.apply_language()
        match params:
            case protocol.HostInfo(profile, defaults, stock):
                self._dsh = self._dsh or self._api.agents.create_running_dsh(
                    self._dsh_home, profile
                )
                self._dsh.update_defaults(defaults, stock)
                self._upgrade_monitor.watch(self._dsh)
                self._loop.create_task(self._warm_up(Kind.SEARCH, connections=0))
            case protocol.DelegationReport(ticket=ticket):
                waiting = (
                    candidate
                    for candidate in self._pending_calls
                    if ticket and candidate.ticket == ticket
                )
                if pending_call := next(waiting, None):
                    pending_call.receive_delegation_report(id, params)
                elif id is not None:
                    self._send({"id": id} | protocol.build_result(None))
            case protocol.WarmUpHint(Kind.FETCH):
                self._loop.create_task(self._warm_up(Kind.FETCH, connections=1))
            case protocol.WarmUpHint(queries=queries) if queries in _CONNECTIONS_BY_QUERY_COUNT:
                self._loop.create_task(
                    self._warm_up(Kind.SEARCH, _CONNECTIONS_BY_QUERY_COUNT[queries])
                )
            case protocol.ModelInfo(providers, default) if self._dsh:
                self._dsh.update_models(providers, default)
            case protocol.TurnEnded(conversation) if self._dsh:
                self._dsh.end_turn(conversation)
            case protocol.OversizedMessage():
                self._send({"id": id} | protocol.build_oversized_error())
            case protocol.Cancel() | protocol.Ping():
                for pending_call, task in self._pending_calls.items():
                    if id in pending_call.ids:
                        task.cancel()
                self._send({"id": id, "type": "heard"})
            case _ if isinstance(params, protocol.Request) and id is not None and self._dsh:
                self._start_call(PendingCall(id, self._dsh, self._send), params, self._dsh)
            case _ if id is not None:
                unknown = SearchdeckError(
                    _("The bridge sent a call that this version cannot parse."),
                    _("Reconnect, then restart DeepSeek Harness."),
                )
                self._send({"id": id} | protocol.build_error(unknown))

    def _start_call(
        self, pending_call: PendingCall, request: protocol.Request, dsh: DshSession
    ) -> None:
        task = self._pending_calls[pending_call] = self._loop.create_task(
            self._handle_call(pending_call, request, dsh)
        )
        task.add_done_callback(lambda _task: self._pending_calls.pop(pending_call))

    async def _handle_call(
        self, pending_call: PendingCall, request: protocol.Request, dsh: DshSession
    ) -> None:
        """Respond to `request`.

        A cancelled call gets no response: the bridge has already told DSH.
        """
        try:
            if isinstance(request, protocol.Turn):
                await self._upgrade_monitor.check()
            if dsh.is_served() and not self._should_delegate_readiness(request):
                if isinstance(request, protocol.Search):
                    pending_call.isolates_failure = len(self._get_route_ids(Kind.SEARCH)) > 1
                response = protocol.build_result(
                    await self._compute_result(request, dsh, pending_call.caller)
                )
            else:
                default = dsh.get_default(protocol.get_request_kind(request))
                response = protocol.build_bypass(await asyncio.wrap_future(default))
        except SearchdeckError as failure:
            response = protocol.build_error(failure)
        except Exception as exception:  # noqa: BLE001 - DSH must get an answer
            # The exception's message is omitted, because it could quote a key or a query.
            frames = "".join(traceback.format_tb(exception.__traceback__))
            _log.error("%s\n%s", type(exception).__name__, frames)
            advice = _("Please report it, with {path}.").format(path=self._api.paths.worker_log)
            response = protocol.build_error(
                SearchdeckError(_("An unexpected error occurred."), advice)
            )
        pending_call.respond(response)

    def _should_delegate_readiness(self, request: protocol.Request) -> bool:
        """Return whether `request` asks about the readiness of a route with only Default.

        Other providers always count as ready, because a failed call tells the model what to fix.
        """
        if not isinstance(request, protocol.Ready):
            return False
        return self._get_route_ids(request.kind) == {DEFAULT_PROVIDER}

    def _get_route_ids(self, kind: Kind) -> set[str]:
        use = self._api.settings.get_effective().use
        return {*use.search, *use.search_chinese} if kind is Kind.SEARCH else set(use.fetch)

    async def _compute_result(
        self, request: protocol.Request, dsh: DshSession, caller: Caller
    ) -> object:
        result: SearchResult | Page
        match request:
            case protocol.Ready():
                return True
            case protocol.Turn():
                self._loop.create_task(self._warm_up(Kind.SEARCH, _DEFAULT_QUERY_COUNT))
                return await self._list_tools()
            case protocol.Command(name, typed):
                return await self._commands.run(name, typed)
            case protocol.WebRequest(method, path, body):
                return await WebApi(self._api).handle_request(method, path, body)
            case protocol.Tool(_name, arguments, directory):
                image, prompt = parse_vision_arguments(arguments)
                description = await self._calls.describe_image(
                    image, prompt, Path(directory), caller=caller
                )
                self._calls.schedule_quota_refresh(description.provider)
                return description.text
            case protocol.Fetch(url):
                result = await self._calls.fetch(url, caller=caller, request=DSH_PAGE_REQUEST)
            case protocol.Search(query, max_results, conversation):
                catalog = dsh.get_catalog(conversation)
                result = await self._calls.search(query, None, max_results, caller, catalog)
        if result.provider == DEFAULT_PROVIDER and not result.content:
            # The bridge already has Default's result.
            return None
        self._calls.schedule_quota_refresh(result.provider)
        return protocol.to_dsh_result(result)

    async def _list_tools(self) -> list[dict[str, object]]:
        settings = self._api.settings.get_effective()
        offered = settings.general.vision and await self._calls.find_vision_provider()
        return [build_vision_tool(settings.budget.vision_seconds)] if offered else []

    async def _warm_up(self, kind: Kind, connections: int) -> None:
        with suppress(SearchdeckError):
            if self._dsh and self._dsh.is_served():
                await self._calls.prepare_call(kind, self._dsh.latest_catalog, connections)

    def _send(self, message: dict[str, object]) -> None:
        write_line(self._output, msgspec.json.encode(message))
