"""Reads requests until the input ends. Only a tool call imports the rest of Searchdeck."""

import gc
import json
import signal
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO

from searchdeck.json_lines import OversizedLine, iter_lines, write_line
from searchdeck.mcp import protocol, tools
from searchdeck.mcp.protocol import Id, Json, ProtocolError, Request
from searchdeck.shutdown import serve_then_exit

if TYPE_CHECKING:
    from concurrent.futures import Future

    from searchdeck.api import McpBootstrap
    from searchdeck.mcp.runner import ToolRunner


class Server:
    """An MCP server over JSON lines."""

    def __init__(self, bootstrap: McpBootstrap, output: BinaryIO) -> None:
        self._bootstrap = bootstrap
        self._output = output
        self._write_lock = threading.Lock()
        self._client_name = protocol.UNNAMED_CLIENT
        self._runner: ToolRunner | None = None
        self._running: dict[Id, Future[Json]] = {}

    def read_requests(self, lines: BinaryIO) -> None:
        """Handle each message in `lines` until the input ends."""
        for line in iter_lines(lines):
            if isinstance(line, OversizedLine):
                self._send(protocol.build_oversized_error(line))
            elif line.strip():
                self._receive(line)

    def close(self) -> None:
        """Cancel the running calls and write their records."""
        if self._runner:
            self._runner.close()

    def _receive(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except ValueError, RecursionError:
            self._send(ProtocolError(protocol.PARSE_ERROR, "Not valid JSON").to_response(None))
            return
        if isinstance(message, list) and message:
            responses = [self._handle_request(Request(item)) for item in message]
            threading.Thread(target=self._send_batch, args=(responses,), daemon=True).start()
        elif isinstance(response := self._handle_request(Request(message)), dict):
            self._send(response)
        elif response:
            response.add_done_callback(lambda done: self._send(_get_response(done)))

    def _handle_request(self, request: Request) -> Json | Future[Json] | None:
        if request.is_response:
            return None
        if not request.is_valid:
            return ProtocolError(protocol.INVALID_REQUEST, "Not a request").to_response(request.id)
        if request.id is None:
            self._handle_notification(request)
            return None
        try:
            request.validate_meta()
            reported_name = request.client_name or self._client_name
            self._client_name = self._bootstrap.resolve_client_name(reported_name)
            if request.method == "tools/call":
                return self._start_call(request.id, request)
            return request.build_response(self._build_result(request))
        except ProtocolError as error:
            return error.to_response(request.id)

    def _handle_notification(self, request: Request) -> None:
        id = protocol.parse_id(request.params.get("requestId"))
        # opencode also cancels the calls that have finished.
        if request.method == "notifications/cancelled" and id in self._running:
            self._running[id].cancel()

    def _build_result(self, request: Request) -> Json:
        match request.method:
            case "initialize":
                return protocol.build_initialize_result(request, tools.INSTRUCTIONS)
            case "server/discover":
                return protocol.build_discover_result(tools.INSTRUCTIONS)
            case "ping":
                return {}
            # Codex requests these even from a server that declares no resources.
            case "resources/list":
                return {"resources": []}
            case "resources/templates/list":
                return {"resourceTemplates": []}
            case self._bootstrap.inspect_method:
                from searchdeck.mcp.inspection import report_provider_access

                return report_provider_access()
            case "tools/list":
                self._bootstrap.register_client(self._client_name)
                return {
                    "tools": tools.list_definitions(with_fetch=self._bootstrap.has_fetch_provider())
                }
        raise ProtocolError(protocol.UNKNOWN_METHOD, "Method not found")

    def _start_call(self, id: Id, request: Request) -> Future[Json]:
        if request.params.get("name") not in (tools.SEARCH, tools.FETCH):
            known = f"Unknown tool. There are {tools.SEARCH} and {tools.FETCH}"
            raise ProtocolError(protocol.INVALID_PARAMS, known)
        self._running = {key: call for key, call in self._running.items() if not call.done()}
        if id in self._running:
            raise ProtocolError(protocol.INVALID_REQUEST, "A call with this id is still running")
        self._bootstrap.register_client(self._client_name)
        self._runner = self._runner or _load_runner()
        self._running[id] = self._runner.start(request, self._client_name)
        return self._running[id]

    def _send_batch(self, responses: list[Json | Future[Json] | None]) -> None:
        ready = [
            item if isinstance(item, dict) else _get_response(item) for item in responses if item
        ]
        self._send([response for response in ready if response])

    def _send(self, message: Json | list[Json] | None) -> None:
        if message:
            with self._write_lock:
                write_line(self._output, json.dumps(message, separators=(",", ":")).encode())


def _load_runner() -> ToolRunner:
    """Import the core and return a runner. Its modules stay loaded, so no collection scans them."""
    gc.disable()
    try:
        from searchdeck.mcp.runner import ToolRunner

        return ToolRunner()
    finally:
        gc.freeze()
        gc.enable()


def _get_response(call: Future[Json]) -> Json | None:
    """Return the response of `call`, or None if it was cancelled."""
    from concurrent.futures import CancelledError

    with suppress(CancelledError):
        return call.result()
    return None


def main(bootstrap: McpBootstrap) -> None:
    bootstrap.chdir_to_home()
    # Claude Code stops its servers with SIGINT, which a background job inherits as ignored.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    server = Server(bootstrap, sys.stdout.buffer)
    serve_then_exit(lambda: server.read_requests(sys.stdin.buffer), server.close)
