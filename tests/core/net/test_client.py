"""Tests for the HTTP client's connection reuse and deadline."""

import pytest

from searchdeck.errors import CallFailure
from tests.support.fakes.server import Stream
from tests.support.waiting import wait_until


async def test_connection_is_reused_and_reopened_after_close(api, tavily):
    await api.calls.search("one")
    await api.calls.search("two")
    tavily.close_connections()
    await api.calls.search("three")
    first, second, third = (request.client_port for request in tavily.requests)
    assert first == second != third


async def test_slowly_streamed_response_times_out_at_deadline(api, glm):
    await api.calls.search("opens the connection")
    api.settings.configure({"budget.search_seconds": 1})
    glm.queued_responses.append(Stream([{"type": "ping"}, 0.02] * 1000))
    with pytest.raises(CallFailure, match="timed out"):
        await api.calls.search("tides")
    await wait_until(glm.calls[1].client_disconnected.is_set)
