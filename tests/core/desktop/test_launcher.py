"""Tests for installing and removing the application menu and login launchers."""

import plistlib
import subprocess
import sys

import pytest

from searchdeck.desktop import launcher
from searchdeck.errors import SearchdeckError
from tests.support.platforms import skip_unless_linux
from tests.support.programs import require_programs
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="see tests/windows")


def test_desktop_entry_is_valid_and_runs_expected_command(home, monkeypatch):
    require_programs("gio", "desktop-file-validate")
    special_directory = home / 'my $HOME "100%" \\ `dir`'
    special_directory.mkdir()
    (program := special_directory / "python").write_text(
        '#!/bin/sh\necho "$SEARCHDECK_HOME $*" > "$HOME/part"; mv "$HOME/part" "$HOME/started"\n'
    )
    program.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(program))
    entry = launcher.MENU.install()
    assert subprocess.check_output(["desktop-file-validate", entry]) == b""

    monkeypatch.delenv("SEARCHDECK_HOME")
    subprocess.run(["gio", "launch", entry], check=True)
    wait_for((home / "started").exists)
    assert (home / "started").read_text() == f"{home / 'searchdeck'} -I -X utf8 -m searchdeck\n"


@skip_unless_linux("these are its files")
def test_remove_deletes_installed_files(home, cli):
    def list_installed_files():
        return sorted(path.name for path in home.glob(".local/**/*") if path.is_file())

    cli("launcher", "install")
    assert list_installed_files() == ["searchdeck.desktop", "searchdeck.svg"]
    cli("launcher", "remove")
    cli("launcher", "remove")
    assert list_installed_files() == []


@skip_unless_linux("these are its files")
def test_install_at_login_writes_linux_autostart_entry(home, cli):
    cli("launcher", "install", "--at-login")
    assert "-m searchdeck --tray\n" in (home / ".config/autostart/searchdeck.desktop").read_text()


def test_macos_install_writes_app_bundle_and_launch_agent(home, monkeypatch):
    (program := home / "it's python").write_text('#!/bin/sh\necho "$SEARCHDECK_HOME $*"\n')
    program.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(program))
    monkeypatch.setattr(sys, "platform", "darwin")
    description = launcher.MENU.install()
    bundle, contents = plistlib.loads(description.read_bytes()), description.parent
    output = subprocess.check_output([contents / "MacOS" / bundle["CFBundleExecutable"]], text=True)
    assert output == f"{home / 'searchdeck'} -I -X utf8 -m searchdeck\n"
    assert (contents / "Resources" / bundle["CFBundleIconFile"]).read_bytes().startswith(b"icns")

    agent = plistlib.loads(launcher.LOGIN.install().read_bytes())
    assert agent["RunAtLoad"]
    assert subprocess.check_output(agent["ProgramArguments"], text=True).endswith("--tray\n")
    launcher.MENU.remove()
    assert list((home / "Applications").iterdir()) == []


@pytest.mark.parametrize("is_running_from_app", [False, True])
def test_macos_packaged_app_is_not_overwritten_or_deleted(home, monkeypatch, is_running_from_app):
    contents = home / "Applications/Searchdeck.app/Contents"
    (contents / "MacOS").mkdir(parents=True)
    files = [contents / name for name in ("Info.plist", "MacOS/searchdeck", "MacOS/python3")]
    for path in files:
        path.write_text("the app's")
    monkeypatch.setattr(sys, "platform", "darwin")
    if is_running_from_app:
        monkeypatch.setattr(sys, "executable", str(files[-1]))
    assert launcher.MENU.is_packaged()
    assert launcher.MENU.install() == contents.parent
    launcher.MENU.remove()
    assert [path.read_text() for path in files] == ["the app's"] * 3


@pytest.mark.parametrize(
    "directory", ["/private/var/folders/x1/T/AppTranslocation/5A1F/d", "/var/folders/x1/T/unpacked"]
)
def test_app_in_temporary_directory_cannot_be_registered(
    api, home, dsh_home, monkeypatch, directory
):
    monkeypatch.setattr(sys, "executable", f"{directory}/Searchdeck.app/Contents/MacOS/python3")
    for register in (
        api.agents.connect,
        lambda: api.agents.connect("codex"),
        launcher.LOGIN.install,
    ):
        with pytest.raises(SearchdeckError, match=r"temporary location.*Applications"):
            register()
    assert list(dsh_home.iterdir()) == []
    assert not launcher.LOGIN.is_installed()
