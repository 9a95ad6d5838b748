"""Tests an upgrade between two packages that contain different Python versions."""

import ctypes
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from packages.searchdeck_setup import versions


@pytest.fixture
def installation(project):
    installation = versions.Installation(project)
    installation.switch_to(extract_version(installation, "0.2.0", "python313"))
    return installation


def extract_version(installation, version, python_name):
    directory = installation.directory / version
    (directory / "DLLs").mkdir(parents=True)
    shutil.copy(Path(sys.base_prefix, "DLLs/select.pyd"), directory / "DLLs")
    for name in ("python.exe", f"{python_name}.dll"):
        (directory / name).write_text(python_name)
    (directory / f"{python_name}._pth").write_text("DLLs\n")
    return directory


def upgrade_to(installation, version):
    directory = extract_version(installation, version, "python314")
    installation.switch_to(directory)
    installation.remove_old_versions(directory)


def list_python_files(paths):
    return {path.name for path in paths if path.name.startswith("python")}


@contextmanager
def load_library(path):
    library = ctypes.WinDLL(path)
    try:
        yield
    finally:
        ctypes.WinDLL("kernel32").FreeLibrary(ctypes.c_void_p(library._handle))


def test_upgrade_deletes_files_of_idle_python_version(installation):
    (installation.directory / "python27.dll").write_text("not written by setup")
    upgrade_to(installation, "0.3.0")
    expected = {"python.exe", "python314.dll", "python314._pth"}
    assert list_python_files(installation.directory.iterdir()) == expected | {"python27.dll"}
    assert list_python_files(installation.read_manifest()) == expected
    assert (installation.directory / "python314._pth").read_text() == "0.3.0\\DLLs\n"


def test_files_of_running_python_version_are_kept_until_next_upgrade(installation):
    old_names = {"0.2.0", "python313.dll", "python313._pth"}
    with load_library(installation.directory / "0.2.0/DLLs/select.pyd"):
        upgrade_to(installation, "0.3.0")
    assert old_names <= {path.name for path in installation.directory.iterdir()}
    upgrade_to(installation, "0.3.1")
    assert old_names.isdisjoint(path.name for path in installation.directory.iterdir())


def test_failure_to_add_new_python_version_leaves_old_executable(installation, monkeypatch):
    write_atomically = versions.write_atomically

    def fail_for_search_path(path, content):
        if path.name == "python314._pth":
            raise OSError("disk full")
        write_atomically(path, content)

    monkeypatch.setattr(versions, "write_atomically", fail_for_search_path)
    with pytest.raises(OSError, match="disk full"):
        upgrade_to(installation, "0.3.0")
    assert (installation.directory / "python.exe").read_text() == "python313"
