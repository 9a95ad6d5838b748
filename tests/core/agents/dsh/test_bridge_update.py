"""Tests for a worker updating the bridge files that an earlier version installed in DSH's home."""

import json
import subprocess
import sys

import pytest

from searchdeck.agents.dsh.bridge_directory import sort_by_imports
from searchdeck.agents.dsh.connection import ConnectionState, DshConnection
from searchdeck.errors import SearchdeckError
from searchdeck_resources import BRIDGE_DIRECTORY
from tests.support.factories.samples import install_0_1_0_bridge
from tests.support.files import read_files
from tests.support.fixtures.patch_files import USER_ROW
from tests.support.programs import require_programs


@pytest.fixture
def connection(api, dsh_home):
    """Return a connection to a DSH home that version 0.1.0 connected."""
    connection = DshConnection(dsh_home, api.paths)
    connection.patch_file.write_text(USER_ROW)
    connection.connect()
    install_0_1_0_bridge(api, dsh_home)
    return connection


def edit_config(connection, change):
    config = json.loads((path := connection.directory / "worker.json").read_bytes())
    path.write_text(json.dumps(config | change(config)))


def test_update_writes_same_files_as_connect_and_is_idempotent(connection):
    assert connection.get_state() is ConnectionState.CURRENT
    before = read_files(connection.home)
    connection.update_bridge()
    updated = read_files(connection.home)
    assert updated != before
    patch_path = connection.patch_file.relative_to(connection.home).as_posix()
    assert updated[patch_path] == before[patch_path]
    inode = (connection.directory / "worker.json").stat().st_ino
    connection.update_bridge()
    assert (connection.directory / "worker.json").stat().st_ino == inode
    connection.connect()
    assert read_files(connection.home) == updated


def set_other_python(connection):
    (python := connection.home.parent / "python").symlink_to(sys.executable)
    edit_config(connection, lambda _config: {"python": str(python)})


def set_other_directories(connection):
    edit_config(connection, lambda config: {"arguments": [*config["arguments"][:-1], "/other"]})


@pytest.mark.parametrize(
    ("change", "expected_state"),
    [
        (set_other_python, ConnectionState.OUTDATED),
        (set_other_directories, ConnectionState.OUTDATED),
        (lambda connection: connection.patch_file.write_text(USER_ROW), ConnectionState.REMOVED),
        (lambda connection: connection.disconnect(lambda _profile: {}), ConnectionState.ABSENT),
        (
            lambda connection: (connection.directory / "worker.json").unlink(),
            ConnectionState.OUTDATED,
        ),
    ],
    ids=[
        "another installation",
        "other directories",
        "row removed",
        "disconnected",
        "no worker.json",
    ],
)
def test_update_skips_home_not_connected_to_this_installation(connection, change, expected_state):
    change(connection)
    before = read_files(connection.home)
    connection.update_bridge()
    assert read_files(connection.home) == before
    assert connection.get_state() == expected_state


def test_update_refuses_to_overwrite_user_file(connection):
    (connection.directory / "worker_watchdog.mjs").write_text("// mine")
    before = read_files(connection.home)
    with pytest.raises(SearchdeckError, match="not created by Searchdeck"):
        connection.update_bridge()
    assert read_files(connection.home) == before


def test_old_bridge_with_missing_module_is_outdated(connection):
    (connection.directory / "pin.mjs").unlink()
    assert connection.get_state() is ConnectionState.OUTDATED


def test_bridge_loads_after_update_is_interrupted_at_any_file(connection):
    require_programs("node")
    modules = {
        connection.directory / path.name: path.read_bytes()
        for path in BRIDGE_DIRECTORY.glob("*.mjs")
    }
    for path in sort_by_imports(modules):
        path.write_bytes(modules[path])
        subprocess.run(["node", connection.directory / "bridge.mjs"], check=True)
