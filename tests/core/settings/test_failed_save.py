"""Tests for rolling back a written key when settings.toml cannot be replaced."""

import json
import subprocess
import sys

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import SearchdeckError
from searchdeck.settings.credential_backends import KeyFile
from tests.support.drivers.desktop import Desktop


@pytest.fixture
def fail_to_save(api):
    """Return a function that runs `key ACTION` with a file size limit that allows the key file but
    not the settings.
    """
    resource = pytest.importorskip("resource")

    def run(action):
        api.paths.settings.write_bytes(b"#" * 70_000 + b"\n" + api.paths.settings.read_bytes())
        limit = f"import resource; resource.setrlimit({resource.RLIMIT_FSIZE}, (65536, 65536))"
        program = f"{limit}; from searchdeck.__main__ import main; main()"
        completed_process = subprocess.run(
            [sys.executable, "-c", program, "key", action, "tavily"],
            input=b"tvly-new-one,tvly-new-two",
            capture_output=True,
            check=False,
        )
        assert completed_process.returncode == 1
        assert b"settings.toml: File too large" in completed_process.stderr

    return run


@pytest.mark.parametrize("action", ["set", "add"])
def test_failed_save_restores_key_file(api, tavily, cli, fail_to_save, action):
    before = json.loads(api.paths.key_file.read_bytes())
    fail_to_save(action)
    assert json.loads(api.paths.key_file.read_bytes()) == before
    assert "tavily.example" in cli("search", "tides").stdout


def test_failed_save_restores_keyring(tmp_path, services, cli, fail_to_save):
    with Desktop(tmp_path) as desktop:
        collection = desktop.start_keyring()
        cli("key", "set", "tavily", stdin=services["tavily"].key)
        fail_to_save("set")
        secrets = [item.get_secret().decode() for item in collection.get_all_items()]
        assert secrets == [services["tavily"].key]
        assert "Test passed" in cli("test", "tavily").stdout


def test_store_failure_on_second_key_rolls_back_both(api, tavily, monkeypatch):
    before, write = api.paths.key_file.read_bytes(), KeyFile.set

    def write_until_full(self, item, secret):
        if secret == "tvly-new-two":
            raise SearchdeckError("No space left.", "")
        write(self, item, secret)

    monkeypatch.setattr(KeyFile, "set", write_until_full)
    with pytest.raises(SearchdeckError, match="No space"):
        api.settings.save_provider("tavily", Draft(pasted="tvly-new-one,tvly-new-two"))
    assert api.paths.key_file.read_bytes() == before


def test_key_add_restores_key_missing_from_store(api, tavily, cli):
    api.paths.key_file.unlink()
    cli("key", "add", "tavily", stdin=tavily.key)
    assert "tavily.example" in cli("search", "tides").stdout


def test_key_set_replaces_pool_and_preserves_user_backup(api, tavily, cli):
    (copy := api.paths.data / ".keys.json.original").write_text("mine")
    cli("key", "add", "tavily", stdin="tvly-second")
    cli("key", "set", "tavily", stdin="tvly-third")
    assert list(json.loads(api.paths.key_file.read_bytes()).values()) == ["tvly-third"]
    assert copy.exists()
