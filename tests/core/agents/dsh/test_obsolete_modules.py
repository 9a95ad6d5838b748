"""Tests for the removal of bridge modules that only an earlier version has."""

import json

import pytest

from searchdeck.agents.dsh import connection as connection_module
from searchdeck.agents.dsh.connection import DshConnection


def test_update_retried_after_interruption_deletes_obsolete_module(api, dsh_home, monkeypatch):
    connection = DshConnection(dsh_home, api.paths)
    connection.connect()
    config_file = connection.directory / "worker.json"
    expected_config = json.loads(config_file.read_bytes())
    (obsolete_module := connection.directory / "obsolete.mjs").write_text("export {};")
    old_modules = [*expected_config["modules"], obsolete_module.name]
    config_file.write_text(json.dumps(expected_config | {"modules": old_modules}))

    def raise_os_error(_path):
        raise OSError("simulated interruption")

    with monkeypatch.context() as patch:
        patch.setattr(connection_module, "delete_with_temp_files", raise_os_error)
        with pytest.raises(OSError, match="simulated interruption"):
            connection.update_bridge()
    connection.update_bridge()
    assert not obsolete_module.exists()
    assert json.loads(config_file.read_bytes()) == expected_config
