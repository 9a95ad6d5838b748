"""Tests that Disconnect and Remove everything delete only Searchdeck's own files."""

import json
import shutil

import pytest

from tests.support.drivers.desktop import Desktop
from tests.support.files import read_files
from tests.support.fixtures.patch_files import USER_ROW
from tests.support.platforms import needs_symlinks


def create_user_files(directory, *names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text("mine")
    return dict.fromkeys(names, b"mine")


def test_disconnect_preserves_searchdeck_home_inside_dsh_home(cli, dsh_home):
    env = {"SEARCHDECK_HOME": str(dsh_home / "searchdeck")}
    cli("key", "set", "tavily", stdin="tvly-key", env=env)
    cli("connect", env=env)
    cli("disconnect", env=env)
    remaining_files = read_files(dsh_home / "searchdeck")
    assert {"keys.json", "settings.toml", "usage.sqlite3"} <= remaining_files.keys()
    assert not [name for name in remaining_files if name.endswith(".mjs")]
    cli("remove-everything", "--delete-data", env=env)
    assert list(dsh_home.iterdir()) == []


@pytest.mark.parametrize("names", [(), ("notes.txt", "bridge.mjs", "worker.json", "problem.json")])
def test_nothing_is_deleted_if_never_connected(cli, dsh_home, names):
    (directory := dsh_home / "searchdeck").mkdir()
    user_files = create_user_files(directory, *names)
    cli("disconnect")
    cli("remove-everything", "--delete-data")
    assert directory.is_dir()
    assert read_files(directory) == user_files


@pytest.mark.parametrize(
    "name", ["bridge.mjs", "worker.json", "problem.json", "cordis.patch.yml.backup"]
)
def test_connect_does_not_overwrite_user_file(cli, dsh_home, name):
    user_files = create_user_files(dsh_home, f"searchdeck/{name}")
    assert name in cli("connect", status=1).stderr
    assert read_files(dsh_home) == user_files


@pytest.mark.parametrize("is_link", [False, pytest.param(True, marks=needs_symlinks)])
def test_disconnect_preserves_user_files_in_bridge_directory(cli, dsh_home, home, is_link):
    directory = home / "synced" if is_link else dsh_home / "searchdeck"
    user_files = create_user_files(
        directory, "notes.txt", "mine.mjs", "old/bridge.mjs", ".worker.json.swp"
    )
    if is_link:
        (dsh_home / "searchdeck").symlink_to(directory)
    (dsh_home / "cordis.patch.yml").write_text(USER_ROW)
    cli("connect")
    cli("disconnect")
    assert read_files(directory) == user_files
    assert (dsh_home / "searchdeck").is_symlink() == is_link


def test_disconnect_deletes_0_1_0_files_without_patch_row(cli, dsh_home):
    modules = ("bridge", "host", "models", "offers", "pin", "registry", "routes", "worker")
    directory = dsh_home / "searchdeck"
    create_user_files(directory, *(f"{name}.mjs" for name in modules), "cordis.patch.yml.sha256")
    config = {"python": "python", "arguments": ["-m", "searchdeck.worker"], "oldest_dsh": "0.2.1"}
    (directory / "worker.json").write_text(json.dumps(config))
    user_files = create_user_files(directory, "notes.txt")
    cli("disconnect")
    assert read_files(directory) == user_files


def test_delete_data_preserves_similarly_named_user_files(cli, tavily, api):
    cli("search", "tides")
    api.close()
    create_user_files(api.paths.data, "usage.lost", "worker.log.1", "locks/worker-12-0123abcd.lock")
    user_files = create_user_files(
        api.paths.data,
        *("keys.json-backup", "keys.json.1", ".keys.json.original", "settings.toml-old"),
        *("usage.sqlite3-2026", "locks/other.lock", "locks/worker-pool.lock", "locks/a/b"),
    )
    assert "keys.json-backup" in cli("remove-everything", "--delete-data").stderr
    assert read_files(api.paths.data) == user_files


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda text: f"[use\n{text}".encode(),
        lambda text: f"unknown = 1\n{text}".encode(),
        lambda text: text.encode("utf-16"),
    ],
    ids=["syntax", "value", "encoding"],
)
def test_remove_everything_uses_readable_part_of_corrupt_settings(
    cli, api, home, tmp_path, corrupt
):
    (custom_dsh_home := home / "other dsh").mkdir()
    with Desktop(tmp_path) as desktop:
        collection = desktop.start_keyring()
        cli("config", "set", "dsh.home", str(custom_dsh_home))
        cli("key", "set", "tavily", stdin="tvly-one,tvly-two")
        cli("connect")
        api.paths.settings.write_bytes(corrupt(api.paths.settings.read_text("utf-8")))
        # Version 0.1.0 wrote no recovery record.
        (api.paths.data / "settings.seen").unlink(missing_ok=True)
        output = cli("remove-everything", "--delete-data").stderr
        assert list(collection.get_all_items()) == []
    assert list(custom_dsh_home.iterdir()) == []
    assert not api.paths.data.exists()
    assert "could not be fully read" in output


def test_removal_warns_when_settings_file_is_missing(cli, tavily, api, dsh_home):
    cli("connect")
    api.paths.settings.unlink()
    assert str(dsh_home) in cli("disconnect").stderr
    assert list(dsh_home.iterdir()) == []
    api.close()
    assert "keyring" in cli("remove-everything", "--delete-data").stderr
    assert cli("config", "get", "use.search").stdout == "default\n"


@needs_symlinks
def test_delete_data_preserves_symlinked_directory_and_user_files(cli, tavily, api, home):
    shutil.move(api.paths.data, target := home / "synced")
    (home / "searchdeck").symlink_to(target)
    user_files = create_user_files(target, "notes.txt")
    cli("remove-everything", "--delete-data")
    assert read_files(home / "searchdeck") == user_files


def test_remove_everything_deletes_keyring_items_after_settings_are_recreated(cli, api, tmp_path):
    with Desktop(tmp_path) as desktop:
        collection = desktop.start_keyring()
        cli("key", "set", "tavily", stdin="tvly-one")
        api.paths.settings.unlink()
        cli("use", "baidu")
        assert len(list(collection.get_all_items())) == 1
        cli("remove-everything", "--delete-data")
        assert list(collection.get_all_items()) == []
