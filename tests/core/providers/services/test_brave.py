"""Tests for the Brave provider."""

from types import SimpleNamespace

import pytest

from searchdeck.errors import CallFailure, Cause
from searchdeck.net.response import Response as HttpResponse
from searchdeck.providers.base import ServiceClient
from searchdeck.providers.services import brave
from searchdeck.results import Source


async def test_brave_has_default_cap_and_reads_monthly_quota_from_headers(api, configure_service):
    brave = configure_service("brave")
    assert api.settings.read().providers["brave"].monthly_cap == 1000
    await api.calls.search("a&b=c #d", "brave")
    brave.queued_responses.append(brave.make_error_response(Cause.RATE_LIMITED))
    with pytest.raises(CallFailure):
        await api.calls.search("too fast", "brave")
    assert brave.searches == [("a&b=c #d", 8)]
    assert api.get_overview().providers["brave"].usage.headline.remaining == 1999


async def test_brave_html_entities_are_decoded_once(api, configure_service):
    configure_service("brave").pages = [
        ("https://a.example/?a&copy=1", "It&#x27;s", "Type &amp;lt;", None)
    ]
    (source,) = (await api.calls.search("tides", "brave")).sources
    assert source == Source("https://a.example/?a&copy=1", "It's", "Type &lt;")


@pytest.mark.parametrize(
    ("limit_header", "expected_rate"), [("50, 0", 50), ("1, 2000", 1), ("0", None), ("", None)]
)
async def test_brave_rate_limit_is_read_from_header(limit_header, expected_rate):
    async def send_request(*_request):
        return HttpResponse(200, {"x-ratelimit-limit": limit_header}, b'{"type": "search"}')

    client = ServiceClient(
        brave.Options(), None, SimpleNamespace(request=send_request), None, None, None
    )
    assert (await brave.search_web(client, "tides", 1)).requests_per_second == expected_rate
