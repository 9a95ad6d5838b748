"""Tests that a connection failure names its reason without an error number."""

import pytest

from searchdeck.errors import CallFailure
from tests.support.fakes.server import RESET
from tests.support.sandbox import reserve_closed_port


async def get_search_problem(api):
    with pytest.raises(CallFailure) as raised:
        await api.calls.search("tides")
    return raised.value.problem


@pytest.mark.parametrize(
    ("proxy", "expected"),
    [
        ("direct", "(direct connection: host not found: tavily.invalid)"),
        ("proxy.invalid:3128", "proxy.invalid:3128: host not found: proxy.invalid)"),
        ("{closed_address}", "{closed_address}: connection refused)"),
        ("socks5://{closed_address}", "{closed_address}: connection refused)"),
    ],
)
async def test_failed_connection_names_reason(api, tavily, proxy, expected):
    with reserve_closed_port() as closed_address:
        api.settings.configure(
            {
                "providers.tavily.base_url": "https://tavily.invalid",
                "network.proxy": proxy.format(closed_address=closed_address),
            }
        )
        assert expected.format(closed_address=closed_address) in await get_search_problem(api)


async def test_reset_connection_is_reported_as_closed(api, tavily):
    tavily.queued_responses.extend([RESET] * 4)
    assert "connection closed before a response" in await get_search_problem(api)
