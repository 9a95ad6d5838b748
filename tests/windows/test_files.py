"""Tests files that another program has open, which Windows can neither replace nor delete."""

import threading

import pytest

from searchdeck.errors import SearchdeckError
from searchdeck.storage.files import delete_with_temp_files, write_atomically


@pytest.fixture
def path(project):
    (patch := project / "cordis.patch.yml").write_bytes(b"old")
    return patch


def hold_open_briefly(path):
    stream = path.open("rb")
    threading.Timer(0.2, stream.close).start()


def test_briefly_open_file_is_replaced_and_deleted(path):
    hold_open_briefly(path)
    write_atomically(path, b"new")
    assert path.read_bytes() == b"new"
    hold_open_briefly(path)
    delete_with_temp_files(path)
    assert list(path.parent.iterdir()) == []


def test_write_to_open_file_fails_and_preserves_content(path):
    with path.open("rb"), pytest.raises(SearchdeckError, match="is open in another program"):
        write_atomically(path, b"new")
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def test_data_is_not_deleted_while_ledger_is_open(cli, api, tavily):
    cli("search", "tides")
    with api.paths.ledger.open("rb"):
        stderr = cli("remove-everything", "--delete-data", status=1).stderr
    assert "still in use" in stderr
    assert "permissions" not in stderr
    assert "tavily.example" in cli("search", "still here").stdout
