"""Classifies a failed request as a network, proxy or TLS failure."""

import re
import ssl
from urllib.parse import urlsplit

import httpx

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.net.error_text import describe_transport_error, iter_error_chain
from searchdeck.net.proxy import describe_connection, get_proxy_address
from searchdeck.net.request_trace import RequestTrace
from searchdeck.net.response import Response

# These mean that a connection stalled or closed, regardless of its certificate.
_TLS_INTERRUPTION_ERRORS = (
    ssl.SSLEOFError,
    ssl.SSLSyscallError,
    ssl.SSLWantReadError,
    ssl.SSLWantWriteError,
    ssl.SSLZeroReturnError,
)
_PORT_SUFFIX = re.compile(r":\d+$")
_GATEWAY_STATUSES = {407, 502, 503, 504}
# httpcore's messages for an HTTP or SOCKS5 proxy that requires other credentials.
_PROXY_REJECTION = re.compile(r"407 |Invalid username|Requested .* from proxy server")


def build_connection_failure(cause: Cause, proxy: str | None, reason: str) -> CallFailure:
    return CallFailure(cause, f"{describe_connection(get_proxy_address(proxy))}: {reason}")


def classify_transport_error(
    error: BaseException, url: str, proxy: str | None, trace: RequestTrace
) -> CallFailure:
    cause = Cause.PROXY if proxy and trace.is_in_handshake else Cause.NETWORK
    if trace.handshake_timeout.is_expired:
        return build_connection_failure(cause, proxy, _("the connection timed out"))
    if _is_tls_rejection(error):
        cause = Cause.TLS
    elif isinstance(error, httpx.DecodingError):
        cause = Cause.BAD_RESPONSE
    host = (get_proxy_address(proxy) or urlsplit(url).netloc).rpartition("@")[2]
    reason = describe_transport_error(error, _PORT_SUFFIX.sub("", host))
    return build_connection_failure(cause, proxy, reason)


def classify_page_error(
    error: BaseException, url: str, proxy: str | None, trace: RequestTrace
) -> CallFailure:
    """Return `PROXY` if the proxy is unreachable or rejects its user, or else `PAGE_UNREADABLE`.

    A proxy that cannot reach one site is not at fault.
    """
    failure = classify_transport_error(error, url, proxy, trace)
    is_rejected = isinstance(error, httpx.ProxyError) and _PROXY_REJECTION.match(str(error))
    if failure.cause is Cause.PROXY and (is_rejected or not trace.has_tcp_connection):
        return failure
    return CallFailure(Cause.PAGE_UNREADABLE, failure.detail)


def detect_proxy_failure(url: str, proxy: str | None, response: Response) -> CallFailure | None:
    """Return a failure if the proxy generated `response`.

    Plain HTTP is not tunneled, so an HTTP proxy can respond instead of the service.
    """
    is_forwarded = proxy and proxy.startswith("http") and url.lower().startswith("http:")
    if not is_forwarded or response.status < 400 or response.body.lstrip().startswith(b"{"):
        return None
    # Squid and Tinyproxy also use other statuses, and identify themselves in the headers.
    has_proxy_signature = (
        "x-squid-error" in response.headers or "tinyproxy" in response.headers.get("server", "")
    )
    if not (has_proxy_signature or response.status in _GATEWAY_STATUSES):
        return None
    failure = build_connection_failure(Cause.PROXY, proxy, f"HTTP {response.status}")
    if response.status in {401, 407}:
        return failure.copy_with(next_step=_("Check the proxy's user name and password."))
    advice = _(
        "Check that the server is running. If it is on your own network, "
        "set this provider's proxy to direct, or add it to NO_PROXY."
    )
    return failure.copy_with(next_step=advice)


def _is_tls_rejection(error: BaseException) -> bool:
    return any(
        isinstance(cause, ssl.SSLError) and not isinstance(cause, _TLS_INTERRUPTION_ERRORS)
        for cause in iter_error_chain(error)
    )
