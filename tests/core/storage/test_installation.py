"""Tests for the command line that starts this installation of Searchdeck."""

import os
import site
import subprocess
import sys

import pytest

from searchdeck import __version__
from searchdeck.storage.installation import build_launch_command, is_own_python
from tests.support.platforms import needs_symlinks


@pytest.mark.parametrize("has_user_site", [False, True])
def test_command_imports_no_code_from_working_directory(tmp_path, monkeypatch, has_user_site):
    monkeypatch.setattr(site, "ENABLE_USER_SITE", has_user_site)
    for name in ("searchdeck", "click"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('from the project')")
    command = build_launch_command("--version")
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": "."})
    assert __version__ in output.decode()
    assert ("-I" in command) is not has_user_site


@pytest.mark.parametrize("executable_name", ["python.exe", "pythonw.exe"])
def test_windows_console_choice_is_independent_of_current_executable(monkeypatch, executable_name):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(sys, "executable", rf"C:\张 三\{executable_name}")
    assert build_launch_command()[0] == r"C:\张 三\python.exe"
    assert build_launch_command(windowless=True)[0] == r"C:\张 三\pythonw.exe"


@pytest.mark.skipif(sys.platform == "win32", reason="its Python has no version in its name")
def test_command_uses_unversioned_symlink_to_bundled_python(tmp_path, monkeypatch):
    for name in ("python3.13", "python3.14"):
        (tmp_path / name).touch()
    (tmp_path / "python3").symlink_to("python3.13")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python3.13"))
    assert build_launch_command()[0] == str(tmp_path / "python3")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python3.14"))
    assert build_launch_command()[0] == str(tmp_path / "python3.14")


@needs_symlinks
def test_other_environment_of_same_python_is_different_installation(tmp_path):
    (tmp_path / "python").symlink_to(sys.executable)
    assert is_own_python(build_launch_command(windowless=True)[0])
    assert not is_own_python(str(tmp_path / "python"))
    assert not is_own_python(f"{sys.executable}-gone")
