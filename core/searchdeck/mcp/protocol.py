"""The subset of JSON-RPC and MCP that a tools-only server needs. The SDK is slow to import."""

import json
import re
import unicodedata
from contextlib import suppress
from typing import Any

from searchdeck import __version__
from searchdeck.json_lines import MAX_MESSAGE_BYTES, OversizedLine

Json = dict[str, Any]
Id = str | int

HANDSHAKE_REVISIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
STATELESS_REVISION = "2026-07-28"
REVISIONS = (STATELESS_REVISION, *HANDSHAKE_REVISIONS)

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
UNKNOWN_METHOD = -32601
INVALID_PARAMS = -32602
UNKNOWN_REVISION = -32022

_META = "io.modelcontextprotocol/"
_SERVER = {"name": "searchdeck", "version": __version__}
_CAPABILITIES: Json = {"tools": {}}
# The tool list depends on the settings, so clients must not cache it.
_NOT_CACHED = {"ttlMs": 0, "cacheScope": "private"}
_CACHEABLE_METHODS = ("server/discover", "tools/list", "resources/list", "resources/templates/list")
_ID = rb'"id"\s*:\s*(-?\d+|"[^"\\]*")\s*'
_ID_FIRST = rb'\s*\{(?:\s*"\w+"\s*:\s*"[^"\\]*"\s*,)*\s*' + _ID + rb","
_ID_LAST = _ID + rb'(?:,\s*"\w+"\s*:\s*"[^"\\]*"\s*)*\}\s*\Z'

UNNAMED_CLIENT = "mcp"
_MAX_NAME_LENGTH = 48
_OWN_CALLERS = {"dsh", "deepseekharness", "user", "test", "compare"}


class ProtocolError(Exception):
    """A JSON-RPC error."""

    def __init__(self, code: int, message: str, data: Json | None = None) -> None:
        self.body = {"code": code, "message": message, **({"data": data} if data else {})}

    def to_response(self, id: Id | None) -> Json:
        """Return the error response. MCP forbids a null ID, so an unknown `id` is omitted."""
        return {"jsonrpc": "2.0", **({} if id is None else {"id": id}), "error": self.body}


class Request:
    """A parsed JSON-RPC message. Without an id it is a notification, which gets no response."""

    def __init__(self, message: object) -> None:
        fields = _to_object(message)
        self.id = parse_id(fields.get("id"))
        self.method = fields.get("method")
        self.params = _to_object(fields.get("params"))
        self.is_response = self.method is None and ("result" in fields or "error" in fields)
        has_bad_id = self.id is None and "id" in fields
        self.is_valid = isinstance(self.method, str) and not has_bad_id
        self._meta = _to_object(self.params.get("_meta"))

    @property
    def client_name(self) -> str | None:
        client = self.params.get("clientInfo") or self._meta.get(f"{_META}clientInfo")
        name = _to_object(client).get("name")
        return _sanitize_client_name(name) if isinstance(name, str) else None

    def validate_meta(self) -> None:
        """Raise if `_meta` names an unknown revision, or lacks a field that its revision needs."""
        requested_revision = self._meta.get(f"{_META}protocolVersion")
        if requested_revision is not None and requested_revision not in REVISIONS:
            data = {"supported": REVISIONS, "requested": str(requested_revision)[:_MAX_NAME_LENGTH]}
            raise ProtocolError(UNKNOWN_REVISION, "Unsupported protocol version", data)
        capabilities_field = f"{_META}clientCapabilities"
        if requested_revision == STATELESS_REVISION and not isinstance(
            self._meta.get(capabilities_field), dict
        ):
            raise ProtocolError(INVALID_PARAMS, f"_meta must have the object {capabilities_field}")

    def build_response(self, result: Json) -> Json:
        is_discovery = self.method == "server/discover"
        if is_discovery or self._meta.get(f"{_META}protocolVersion") == STATELESS_REVISION:
            result = result | {"resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}}
            if self.method in _CACHEABLE_METHODS:
                result |= _NOT_CACHED
        return {"jsonrpc": "2.0", "id": self.id, "result": result}


def parse_id(value: object) -> Id | None:
    return value if isinstance(value, str | int) and not isinstance(value, bool) else None


def build_initialize_result(request: Request, instructions: str) -> Json:
    requested_revision = request.params.get("protocolVersion")
    return {
        "protocolVersion": requested_revision
        if requested_revision in HANDSHAKE_REVISIONS
        else HANDSHAKE_REVISIONS[0],
        "capabilities": _CAPABILITIES,
        "serverInfo": _SERVER,
        "instructions": instructions,
    }


def build_discover_result(instructions: str) -> Json:
    return {
        "supportedVersions": REVISIONS,
        "capabilities": _CAPABILITIES,
        "instructions": instructions,
    }


def build_tool_result(text: str, *, is_error: bool = False) -> Json:
    """Return a text-only result: given structured content too, some agents drop the text."""
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


def build_oversized_error(line: OversizedLine) -> Json:
    id = None
    if match := re.match(_ID_FIRST, line.head) or re.search(_ID_LAST, line.tail):
        with suppress(ValueError):
            id = json.loads(match[1])
    problem = f"The message is larger than {MAX_MESSAGE_BYTES >> 20} MB"
    return ProtocolError(INVALID_REQUEST, problem).to_response(id)


def _to_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _sanitize_client_name(name: str) -> str:
    """Return `name` in a form that is safe to store and export, and is no built-in caller's."""
    words = re.findall(r"\w[\w.-]*", unicodedata.normalize("NFKC", name[: 4 * _MAX_NAME_LENGTH]))
    short = " ".join(words)[:_MAX_NAME_LENGTH].strip()
    if re.sub(r"[^a-z]", "", short.lower()) in _OWN_CALLERS:
        return f"{UNNAMED_CLIENT}-{short}"
    return short or UNNAMED_CLIENT
