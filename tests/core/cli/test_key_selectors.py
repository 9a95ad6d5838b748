"""`key remove` deletes a key only if its selector matches exactly one."""

import json

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.settings.key import Key

SECRETS = ["tvly-first", "tvly-second", "tvly-third"]


def save_labeled_keys(api, labels):
    api.settings.save_provider("tavily", Draft(pasted=",".join(SECRETS)))
    for secret, label in zip(SECRETS, labels, strict=True):
        api.settings.label_key("tavily", Key(secret).id, label)


def read_secrets(api):
    return list(json.loads(api.paths.key_file.read_bytes()).values())


@pytest.mark.parametrize(
    ("labels", "selector", "expected_message"),
    [
        (["", "1", ""], ["--label", "1"], "matches keys 1, 2"),
        (["work", "", "work"], ["--label", "work"], "matches keys 1, 3"),
        (["", "a", "b"], ["--label", ""], "No saved key"),
        (["", "", ""], ["--label", "4"], "No saved key"),
        (["", "", "4"], ["--number", "4"], "No saved key"),
        (["", "", ""], ["--number", "0"], "No saved key"),
        (["a", "", ""], ["--label", "a", "--number", "2"], "mutually exclusive"),
    ],
)
def test_ambiguous_or_unmatched_selector_deletes_nothing(
    api, cli, labels, selector, expected_message
):
    save_labeled_keys(api, labels)
    assert expected_message in cli("key", "remove", "tavily", *selector, status=2).stderr
    assert read_secrets(api) == SECRETS


@pytest.mark.parametrize(
    ("labels", "selector", "deleted_index"),
    [
        (["", "work", ""], ["--label", "work"], 1),
        (["", "", ""], ["--label", "3"], 2),
        (["", "2", ""], ["--label", "2"], 1),
        (["", "1", ""], ["--number", "1"], 0),
    ],
)
def test_unique_selector_deletes_only_its_key(api, cli, labels, selector, deleted_index):
    save_labeled_keys(api, labels)
    cli("key", "remove", "tavily", *selector)
    assert read_secrets(api) == SECRETS[:deleted_index] + SECRETS[deleted_index + 1 :]
