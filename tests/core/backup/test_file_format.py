"""Tests that a backup file stays readable after an editor saves it again."""

import codecs

import pytest

from searchdeck.backup.file_format import Backup, read_backup, write_backup


@pytest.mark.parametrize("passphrase", [None, "correct horse"])
def test_backup_with_byte_order_mark_and_crlf_is_read(tmp_path, passphrase):
    path, backup = tmp_path / "backup.json", Backup({"cache.seconds": 60})
    write_backup(path, backup, passphrase)
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_backup(path, passphrase) == backup
