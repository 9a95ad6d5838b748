"""An HTTP/1.1 server on loopback, which is the base of the fake services."""

import asyncio
import json
import select
import socket
import struct
import sys
import threading
from collections import deque
from dataclasses import dataclass, field
from email.message import Message
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer


@dataclass
class Request:
    """A request that a fake server received."""

    method: str
    path: str
    headers: Message
    body: object
    client_port: int
    client_disconnected: threading.Event = field(default_factory=threading.Event)

    @property
    def bearer(self):
        scheme, _, token = self.headers.get("Authorization", "").partition(" ")
        return token if scheme == "Bearer" else None


@dataclass
class Response:
    """A response to send. A `body` that is not bytes is encoded as JSON."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Stream:
    """A server-sent event response.

    A number in `events` is a delay in seconds, and HANG waits for the client to disconnect.
    """

    events: list
    headers: dict = field(default_factory=dict)
    named_by_type: bool = False

    def get_event_name(self, event):
        return event["type"] if self.named_by_type else "message"


HANG = "send no response until the client disconnects"
DROP = "close the connection without a response"
RESET = "reset the connection without a response"


class FakeServer:
    """A loopback server whose subclasses override `handle_request`.

    Each call first consumes one item of `queued_responses`, if there is one.
    """

    host = "127.0.0.1"

    def __init__(self, tls=None):
        self.requests = []
        self.idle_seconds = None
        self.queued_responses = deque()
        self._connections = set()
        self._stale_connections = {}
        self._http = _HttpServer((self.host, 0), _Handler)
        self._http.owner = self
        if tls:
            self._http.socket = tls.wrap_socket(
                self._http.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self._http.server_port
        self.url = f"{'https' if tls else 'http'}://{self.host}:{self.port}"

    def handle_request(self, request):
        return Response({"error": "not found"}, 404)

    def block_next_call(self):
        """Return an event. The next call gets its normal response only after the event is set."""
        self.queued_responses.append(release := threading.Event())
        return release

    def is_call(self, request):
        """Return False for a setup request, which does not consume a queued response."""
        return True

    @property
    def calls(self):
        return [request for request in self.requests if self.is_call(request)]

    def __enter__(self):
        self._http.start()
        return self

    def __exit__(self, *_):
        self._http.stop()
        self.close_connections()
        self._http.server_close()

    def make_connections_stale(self, failure_mode=RESET):
        """Drop the open connections silently, as a NAT router does.

        The client notices only when it reuses one. That request gets `failure_mode` (RESET, DROP or
        HANG) and is not added to `requests`.
        """
        self._stale_connections = dict.fromkeys(list(self._connections), failure_mode)

    def close_connections(self):
        for connection in list(self._connections):
            try:
                connection.shutdown(socket.SHUT_RDWR)
            except OSError:
                continue


@cache
def _get_accept_loop():
    """Return the event loop that accepts the connections of all fake servers, on one thread."""
    loop = asyncio.SelectorEventLoop()
    threading.Thread(target=loop.run_forever, name="fake-servers", daemon=True).start()
    return loop


class _HttpServer(ThreadingHTTPServer):
    """A server that has no thread of its own until a client connects."""

    request_queue_size = 128
    timeout = 0
    is_accepting = False

    def server_bind(self):
        # HTTPServer.server_bind also makes a reverse DNS lookup.
        TCPServer.server_bind(self)
        self.server_name, self.server_port = self.server_address[:2]

    def start(self):
        self.is_accepting = True
        loop = _get_accept_loop()
        loop.call_soon_threadsafe(loop.add_reader, self.fileno(), self.handle_request)

    def stop(self):
        if self.is_accepting:
            self.is_accepting = False
            loop, removed = _get_accept_loop(), threading.Event()
            loop.call_soon_threadsafe(loop.remove_reader, self.fileno())
            loop.call_soon_threadsafe(removed.set)
            removed.wait()

    def handle_error(self, request, client_address):
        # Tests disconnect clients on purpose. Any other exception is a bug in a fake.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16

    def handle(self):
        self.server.owner._connections.add(self.connection)
        self.connection.settimeout(self.server.owner.idle_seconds)
        try:
            super().handle()
        finally:
            self.server.owner._connections.discard(self.connection)

    def respond(self):
        owner = self.server.owner
        raw_body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(raw_body) if raw_body else None
        request = Request(self.command, self.path, self.headers, body, self.client_address[1])
        response = owner._stale_connections.get(self.connection)
        if not response:
            response = (
                owner.queued_responses.popleft()
                if owner.queued_responses and owner.is_call(request)
                else None
            )
            owner.requests.append(request)
            if isinstance(response, threading.Event):
                response.wait(30)
                response = None
            response = response or owner.handle_request(request)
        if response in (HANG, DROP, RESET):
            if response == HANG:
                self.wait_for_disconnect(request, 30)
            if response == RESET:
                self.reset()
            self.close_connection = True
            return
        if isinstance(response, Stream):
            self.send_stream(response, request)
            return
        is_raw = isinstance(response.body, bytes)
        content = response.body if is_raw else json.dumps(response.body).encode()
        self.send_response(response.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (headers | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def reset(self):
        zero_linger = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, zero_linger)
        # The socket closes with this handler's files, before the server can shut it down
        # gracefully.
        self.connection.close()

    def wait_for_disconnect(self, request, seconds):
        if select.select([self.connection], [], [], seconds)[0]:
            request.client_disconnected.set()

    def send_stream(self, response, request):
        self.send_response(200)
        headers = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        for name, value in (headers | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for event in response.events:
            if isinstance(event, dict):
                frame = (
                    f"id:1\nevent:{response.get_event_name(event)}\ndata:{json.dumps(event)}\n\n"
                )
                self.wfile.write(b"%x\r\n%s\r\n" % (len(frame.encode()), frame.encode()))
                continue
            self.wfile.flush()
            self.wait_for_disconnect(request, 30 if event == HANG else event)
            if request.client_disconnected.is_set():
                self.close_connection = True
                return
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_HEAD = do_CONNECT = respond  # noqa: N815

    def log_message(self, *_):
        pass
