"""Tests for parsing pasted API keys and redacting them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchdeck.errors import InvalidInput
from searchdeck.settings.key import Key, parse_keys


def parse_key_values(pasted):
    return [key.secret for key in parse_keys(pasted)]


@pytest.mark.parametrize(
    "pasted",
    [
        "tvly-abc",
        ' "Bearer tvly-abc"\n',
        "TAVILY_API_KEY=tvly-abc",
        'export TAVILY_API_KEY="tvly-abc"',
        "$env:TAVILY_API_KEY = 'tvly-abc'",
        "Authorization: Bearer tvly-abc",
        '"api_key": "tvly-abc",',
        "\ufeff\u200btvly-\u200dabc\u00a0\r\n",
        "“tvly-abc”",
        "ｔｖｌｙ－ａｂｃ",
        "tvly-abc, tvly-abc",
    ],
)
def test_pasted_key_is_stripped_of_surrounding_text(pasted):
    assert parse_key_values(pasted) == ["tvly-abc"]


@pytest.mark.parametrize("separator", ["，", ",", ", ", "；", "、", "\n", "\r\n"])
def test_separator_splits_two_keys(separator):
    assert parse_key_values(f"tvly-a{separator}tvly-b") == ["tvly-a", "tvly-b"]


@pytest.mark.parametrize("key", ["bce-v3/ALTAK-a/b", "YWJjZA==", "abc=", "id:secret", "bearerish"])
def test_unusual_valid_key_is_unchanged(key):
    assert parse_key_values(key) == [key]


@pytest.mark.parametrize(
    ("pasted", "reason"),
    [
        ("  ", "key is empty"),
        ("Bearer ", "key is empty"),
        ("TAVILY_API_KEY=", "key is empty"),
        ("tvly-a tvly-b", "space"),
        ("tvly-dev-****", "masked"),
        ("tvly-dev-ab…", "masked"),
        ("密钥tvly-a", "character"),
        ("tvly\x00a", "character"),
        ("k" * 10_000, "too long"),
    ],
)
def test_invalid_key_is_rejected_with_reason(pasted, reason):
    with pytest.raises(InvalidInput, match=reason):
        parse_keys(pasted)


@given(st.text())
def test_accepted_key_is_valid_in_http_header(pasted):
    try:
        secrets = parse_key_values(pasted)
    except InvalidInput:
        return
    assert all("!" <= character <= "~" for secret in secrets for character in secret)


def test_full_partial_and_masked_key_is_redacted():
    key = Key("tvly-dev-Q7m2Xr9LkP4sVb8N")
    message = f"Bad '{key.secret}', cut tvly-dev-Q7m2, starred tv***8N, tail 9LkP4sVb8N! Sorry"
    assert key.redact(message) == "Bad '[key]', cut [key], starred [key], tail [key]! Sorry"
    assert "Q7m2" not in repr(key)
