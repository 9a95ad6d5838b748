"""Tracks a request's progress through httpcore's `trace` extension."""

import time
from collections.abc import Callable
from typing import Any

import httpx

from searchdeck.net.active_time import ActiveTimeout
from searchdeck.net.keep_alive import KeepAliveTracker

# Routing sets the call's deadline. This timeout distinguishes a network failure from a slow
# service.
HANDSHAKE_TIMEOUT_SECONDS = 10

_HANDSHAKE_EVENTS = {"connect_tcp.started", "setup_socks5_connection.started", "start_tls.started"}


class RequestTrace:
    """Tracks one request from connecting to the response headers, and applies a timeout to each
    handshake.
    """

    def __init__(self, on_sending: Callable[[], None], keep_alive: KeepAliveTracker) -> None:
        self.handshake_timeout = ActiveTimeout(None)
        """httpcore applies no timeout to a proxy's handshake."""
        self.has_started_connecting = False
        self.has_sent = False
        self.has_response = False
        self._on_sending = on_sending
        self._keep_alive = keep_alive
        self._started_at = time.monotonic()
        self._stream: Any = None

    async def handle_event(self, event: str, details: dict[str, Any]) -> None:
        step = event.partition(".")[2]
        if step in _HANDSHAKE_EVENTS:
            self.has_started_connecting = True
            self.handshake_timeout.restart_timer(HANDSHAKE_TIMEOUT_SECONDS)
        elif step == "connect_tcp.complete":
            self._stream = details["return_value"]
            self._keep_alive.record_connection(self._stream)
        elif step == "send_request_headers.started" and details["request"].method != b"CONNECT":
            self.handshake_timeout.restart_timer(None)
            if self.has_started_connecting:
                self._keep_alive.record_handshake(time.monotonic() - self._started_at)
            self.has_sent = True
            self._on_sending()
        elif step == "receive_response_headers.complete":
            self.has_response = self.has_sent
            self._keep_alive.record_use()

    @property
    def is_waiting_on_reused_connection(self) -> bool:
        return self.has_sent and not self.has_started_connecting and not self.has_response

    @property
    def has_tcp_connection(self) -> bool:
        """Whether this request opened a TCP connection, to the proxy if there is one."""
        return self._stream is not None

    @property
    def is_in_handshake(self) -> bool:
        return self.has_started_connecting and not self.has_sent

    def is_stale_connection_error(self, error: BaseException) -> bool:
        was_closed = isinstance(error, httpx.RemoteProtocolError) and "disconnected" in str(error)
        was_reset = isinstance(error, httpx.NetworkError | OSError)
        return self.is_waiting_on_reused_connection and (was_closed or was_reset)

    async def close_unfinished_connection(self) -> None:
        """Close the socket of a failed handshake, which httpcore leaves to the garbage
        collector.
        """
        if self.is_in_handshake and self._stream:
            await self._stream.aclose()
