"""Tests for replacing a saved key and for displaying its suffix."""

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.settings.key import Key


@pytest.mark.parametrize(
    ("pasted", "expected"),
    [
        ("new", [("new", "Work"), ("two", "")]),
        ("new, more", [("new", "Work"), ("two", ""), ("more", "")]),
        ("one", [("one", "Work"), ("two", "")]),
        ("two", [("two", "")]),
    ],
)
def test_replacement_key_inherits_position_and_label(api, pasted, expected):
    api.settings.save_provider("tavily", Draft(pasted="one, two"))
    api.settings.label_key("tavily", Key("one").id, "Work")
    api.settings.save_provider("tavily", Draft(pasted=pasted), replacing=Key("one").id)
    saved = api.settings.read().saved_keys["tavily"]
    assert [(key.id, key.label) for key in saved] == [
        (Key(key_value).id, name) for key_value, name in expected
    ]
    assert api.paths.key_file.read_text().count("tavily-") == len(expected)


@pytest.mark.parametrize(
    ("provider_id", "secret", "expected_suffix"),
    [
        ("tavily", "tvly-dev-4Xq81LmZp0aa7Rt2k3Qa", "k3Qa"),
        ("tavily", "tvly-short1", ""),
        ("firecrawl", "correct-horse-battery-staple", ""),
        ("firecrawl", "ann:a-long-password-from-2019", ""),
        ("searxng", "a-long-password-from-2019-on", ""),
    ],
)
def test_key_suffix_is_hidden_for_short_keys_and_passwords(
    api, provider_id, secret, expected_suffix
):
    api.settings.save_provider(provider_id, Draft(pasted=secret))
    assert api.settings.get_key_suffixes(provider_id).get(Key(secret).id, "") == expected_suffix
    assert secret[-4:] not in api.paths.settings.read_text()
