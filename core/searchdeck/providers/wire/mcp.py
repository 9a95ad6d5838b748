"""Calls one tool on an MCP server over Streamable HTTP. The official SDK is too heavy to load."""

from itertools import count
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from searchdeck import __version__
from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.net.response import Response
from searchdeck.providers.base import ServiceClient
from searchdeck.providers.options import CallOptions
from searchdeck.providers.wire.messages import ResponseChecker
from searchdeck.storage.json_fields import get_object, get_rows

if TYPE_CHECKING:
    from searchdeck.net.client import Http

ACCEPT = {"Accept": "application/json, text/event-stream"}

_PROTOCOL_VERSION = "2025-06-18"
_SESSION_LOST_STATUSES = {400, 404}
_request_ids = count(1)


class _SessionLost(Exception):
    pass


class _Session(Struct, frozen=True):
    headers: dict[str, str]
    tool: str
    parameters: set[str]


class McpTool:
    """Calls one MCP tool, and reopens the cached session once if the server has lost it."""

    def __init__(
        self,
        client: ServiceClient[CallOptions],
        url: str,
        name: str,
        check_response: ResponseChecker,
    ) -> None:
        """`name` is matched ignoring underscores and letter case, in which servers differ."""
        self._client = client
        self._url = url
        self._name = name
        self._check_response = check_response

    async def call(self, required: dict[str, Any], optional: dict[str, Any]) -> dict[str, Any]:
        """Return the tool's result. `optional` arguments are sent only if it declares them."""

        async def call_in_session(
            session: _Session, *, detect_session_loss: bool
        ) -> dict[str, Any]:
            declared = {name: optional[name] for name in optional.keys() & session.parameters}
            params = {"name": session.tool, "arguments": required | declared}
            return (
                await self._send_request("tools/call", params, session.headers, detect_session_loss)
            )[1]

        session = await self._client.session_cache.get_or_load(self._url, self._open_session)
        try:
            return await call_in_session(session, detect_session_loss=True)
        except _SessionLost:
            self._client.session_cache.invalidate(self._url)
        return await call_in_session(
            await self._client.session_cache.get_or_load(self._url, self._open_session),
            detect_session_loss=False,
        )

    async def _open_session(self) -> _Session:
        headers = self._client.bearer_headers | ACCEPT
        client_info = {"name": "searchdeck", "version": __version__}
        initialize_params = {
            "protocolVersion": _PROTOCOL_VERSION,
            "capabilities": {},
            "clientInfo": client_info,
        }
        response, initialize_result = await self._send_request(
            "initialize", initialize_params, headers
        )
        headers["MCP-Protocol-Version"] = str(
            initialize_result.get("protocolVersion", _PROTOCOL_VERSION)
        )
        if session_id := response.headers.get("mcp-session-id"):
            headers["Mcp-Session-Id"] = session_id
        initialized_notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        await self._client.http.request("POST", self._url, headers, initialized_notification)
        for tool in get_rows((await self._send_request("tools/list", {}, headers))[1], "tools"):
            if _normalize_tool_name(str(tool.get("name"))) == _normalize_tool_name(self._name):
                parameters = get_object(get_object(tool, "inputSchema"), "properties")
                return _Session(headers=headers, tool=tool["name"], parameters=set(parameters))
        raise CallFailure(
            Cause.BAD_RESPONSE, _("the server has no tool named {name}").format(name=self._name)
        )

    async def _send_request(
        self,
        method: str,
        params: dict[str, Any],
        headers: dict[str, str],
        detect_session_loss: bool = False,
    ) -> tuple[Response, dict[str, Any]]:
        response, message = await send_rpc_request(
            self._client.http,
            self._url,
            method,
            params,
            headers,
            detect_session_loss=detect_session_loss,
        )
        return response, get_object(self._check_response(response, message), "result")


async def send_rpc_request(
    http: Http,
    url: str,
    method: str,
    params: dict[str, Any],
    headers: dict[str, str],
    *,
    detect_session_loss: bool = False,
) -> tuple[Response, dict[str, Any]]:
    """Send one JSON-RPC request.

    Return the HTTP response and the unchecked JSON-RPC message, from the body or the event stream.
    """
    request = {"jsonrpc": "2.0", "id": next(_request_ids), "method": method, "params": params}
    messages: list[dict[str, Any]] = []

    def handle_event(event: dict[str, Any]) -> bool:
        if event.get("id") == request["id"] and "method" not in event:
            messages.append(event)
        return bool(messages)

    response = await http.request("POST", url, headers, request, handle_event)
    if detect_session_loss and response.status in _SESSION_LOST_STATUSES:
        raise _SessionLost
    if response.streamed and not messages:
        raise CallFailure(Cause.BAD_RESPONSE, _("the stream ended early"))
    return response, messages[0] if messages else response.parse_json()


def get_result_text(result: dict[str, Any]) -> str:
    return " ".join(str(part.get("text")) for part in get_rows(result, "content"))


def _normalize_tool_name(name: str) -> str:
    return name.replace("_", "").lower()
