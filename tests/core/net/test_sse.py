"""Tests for parsing server-sent events."""

import json

from hypothesis import given
from hypothesis import strategies as st

from searchdeck.net.sse import SseParser


def parse_events(*chunks):
    reader = SseParser()
    return [event for chunk in chunks for event in reader.feed(chunk)] + list(reader.flush())


@given(
    st.lists(st.dictionaries(st.text(), st.text())),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["data:", "data: ", ": ping{0}event: x{0}data: "]),
    st.integers(1, 20),
)
def test_events_are_parsed_for_any_framing_and_chunk_size(events, newline, prefix, chunk_size):
    frames = (prefix.format(newline) + json.dumps(event, ensure_ascii=False) for event in events)
    body = (newline * 2).join(frames).encode()
    assert (
        parse_events(
            *(body[offset : offset + chunk_size] for offset in range(0, len(body), chunk_size))
        )
        == events
    )


def test_multiline_data_is_joined_and_non_objects_are_skipped():
    assert parse_events(b'data: {"a":\r', b'\ndata: 1}\n\ndata: [DONE]\n\ndata: {"cut') == [
        {"a": 1}
    ]
