"""Answers the request with which the Test of an entry inspects the server's environment."""

from contextlib import closing

import msgspec

from searchdeck.api import CoreApi
from searchdeck.errors import SearchdeckError
from searchdeck.mcp.protocol import INVALID_REQUEST, Json, ProtocolError


def report_provider_access() -> Json:
    """Return whether this process has each routed provider's key, and its proxy's address."""
    with closing(CoreApi()) as api:
        api.apply_language()
        try:
            return dict(msgspec.to_builtins(api.agents.read_provider_access()))
        except SearchdeckError as error:
            raise ProtocolError(INVALID_REQUEST, error.problem) from None
