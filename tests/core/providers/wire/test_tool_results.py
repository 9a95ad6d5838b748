"""Tests for parsing tool result text into rows and errors."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchdeck.errors import CallFailure
from searchdeck.providers.wire.tool_results import ToolResults

field_text = st.text("ab潮 '\"\\][}{\n")
tool_rows = st.lists(
    st.fixed_dictionaries({"link": field_text, "title": field_text, "content": field_text}),
    max_size=3,
)
encodings = st.sampled_from(
    [
        lambda rows: repr([{"text": rows, "type": "text"}]),
        lambda rows: json.dumps([{"text": rows}]),
        lambda rows: json.dumps([rows], ensure_ascii=False),
        lambda rows: json.dumps(json.dumps(rows)),
    ]
)


def parse_tool_results(content):
    results = ToolResults()
    results.add(content)
    return results


@given(st.lists(st.tuples(encodings, tool_rows), min_size=1, max_size=3))
def test_concatenated_literals_are_parsed_into_rows(parts):
    results = parse_tool_results("".join(encode(rows) for encode, rows in parts))
    assert results.rows == [row for _encode, rows in parts for row in rows]
    assert results.errors == []


@given(st.text("ab01'\"\\][}{,: ()*"))
def test_arbitrary_text_raises_no_exception(content):
    assert all(isinstance(row, dict) for row in parse_tool_results(content).rows)


def test_embedded_code_is_not_executed(tmp_path):
    assert parse_tool_results(f"[open({str(tmp_path / 'ran')!r}, 'w')]").errors
    assert not (tmp_path / "ran").exists()


def test_deep_nesting_is_rejected():
    assert parse_tool_results("[" * 100_000).errors
    with pytest.raises(CallFailure, match="nested too deeply"):
        parse_tool_results("[" * 99 + "]" * 99)
