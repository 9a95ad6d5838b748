"""Tests that an oversized or deeply nested response is rejected."""

import gzip
import json

import pytest

from searchdeck.errors import CallFailure
from searchdeck.net.body import MAX_RESPONSE_BYTES
from searchdeck.net.response import Response as HttpResponse
from searchdeck.net.sse import SseParser
from tests.support.fakes.server import Response


@pytest.mark.parametrize("value", [b"{}", b"[]", b"1.5", b'"a,\\""'])
def test_response_or_event_with_too_many_values_is_rejected(value):
    body = b'{"results":[%s0]}' % (b"%s," % value * 400_000)
    with pytest.raises(CallFailure, match="300,000 values"):
        HttpResponse(200, {}, body).parse_json()
    with pytest.raises(CallFailure, match="300,000 values"):
        list(SseParser().feed(b"data:%s\n\n" % body))


def test_string_with_commas_and_brackets_counts_as_one_value():
    page = {"content": '{[1,"2"],\\' * 400_000}
    assert HttpResponse(200, {}, json.dumps(page).encode()).parse_json() == page


async def test_oversized_compressed_response_is_rejected(api, tavily):
    compressed = gzip.compress(b" " * (MAX_RESPONSE_BYTES + 1))
    tavily.queued_responses.append(Response(compressed, headers={"Content-Encoding": "gzip"}))
    with pytest.raises(CallFailure, match="larger than 16 MB"):
        await api.calls.search("tides")


async def test_double_compressed_or_deeply_nested_response_is_rejected(api, tavily):
    double_compressed = Response(
        gzip.compress(gzip.compress(b"{}")), headers={"Content-Encoding": "gzip, gzip"}
    )
    for response in (double_compressed, Response(b'{"a":' * 200_000)):
        tavily.queued_responses.append(response)
        with pytest.raises(CallFailure, match="the response has no readable data"):
            await api.calls.search("tides")
