"""Describes a transport error without error numbers or library internals."""

import errno
import re
import socket
import ssl
from collections.abc import Iterator

import httpx

from searchdeck.i18n import _

_ERROR_CODES = re.compile(r"\[(?:Errno|WinError|SSL|X509)[^]]*\] ?| ?\(_ssl\.c:\d+\)")
_UNREACHABLE_ERRNOS = {errno.ENETUNREACH, errno.EHOSTUNREACH, errno.ENETDOWN}
_CLOSED_ERRORS = (ConnectionError, ssl.SSLEOFError, httpx.ReadError, httpx.WriteError)


def iter_error_chain(error: BaseException | None) -> Iterator[BaseException]:
    """Yield `error` and its causes, including the members of exception groups."""
    while error is not None:
        yield error
        if isinstance(error, BaseExceptionGroup):
            for member in error.exceptions:
                yield from iter_error_chain(member)
        error = error.__cause__ or error.__context__


def describe_transport_error(error: BaseException, host: str) -> str:
    """Return the reason for `error`. `host` is the proxy's host, or else the service's."""
    chain = list(iter_error_chain(error))
    for cause in chain:
        if isinstance(cause, socket.gaierror):
            return _("host not found: {host}").format(host=host)
        if isinstance(cause, ConnectionRefusedError):
            return _("connection refused")
        if isinstance(cause, ssl.SSLCertVerificationError):
            reason = getattr(cause, "verify_message", None) or _ERROR_CODES.sub("", str(cause))
            return _("certificate not trusted: {reason}").format(reason=reason)
        if isinstance(cause, OSError) and cause.errno in _UNREACHABLE_ERRNOS:
            return _("no route to {host}").format(host=host)
    # httpx quotes a SOCKS user name and password when they are refused.
    if "username" in str(error).lower():
        return _("user name or password rejected")
    if any(isinstance(cause, _CLOSED_ERRORS) for cause in chain):
        return _("connection closed before a response")
    return _ERROR_CODES.sub("", str(error)) or _("connection failed")
