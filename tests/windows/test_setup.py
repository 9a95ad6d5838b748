"""Tests the installer at SEARCHDECK_SETUP, which tests/e2e/test_packages.py builds."""

import json
import os
import subprocess
import winreg
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest

from tests.support.drivers import windows
from tests.support.drivers.dsh import DshDriver
from tests.support.fakes.services.tavily import FakeTavily
from tests.support.fixtures.documents import DOCUMENT_URLS, assert_documents_read, serve_documents
from tests.support.platforms import UNDER_WINE
from tests.support.programs import ORIGINAL_ENVIRONMENT
from tests.support.waiting import wait_for

INSTALLER_PATH = os.environ.get("SEARCHDECK_SETUP")
pytestmark = [
    windows.needs_disposable_user,
    pytest.mark.skipif(not INSTALLER_PATH, reason="no setup.exe"),
]

HOME = Path(ORIGINAL_ENVIRONMENT["USERPROFILE"])
INSTALL_DIRECTORY = Path(ORIGINAL_ENVIRONMENT["LOCALAPPDATA"], "Programs/Searchdeck")
DATA_DIRECTORY = Path(ORIGINAL_ENVIRONMENT["LOCALAPPDATA"], "searchdeck")
SHORTCUT = Path(
    ORIGINAL_ENVIRONMENT["APPDATA"], "Microsoft/Windows/Start Menu/Programs/Searchdeck.lnk"
)
UNINSTALL_KEY = r"Software\Microsoft\Windows\CurrentVersion\Uninstall\Searchdeck"
# This value exceeds the maximum length of an NSIS string.
LONG_USER_PATH = ";".join(rf"%USERPROFILE%\工具 {number}" for number in range(100))


@pytest.fixture(autouse=True)
def real_user_environment():
    inherited = {name: os.environ[name] for name in ("HTTPS_PROXY", "DSH_TELEMETRY_DISABLED")}
    with (
        mock.patch.dict(os.environ, ORIGINAL_ENVIRONMENT | inherited, clear=True),
        windows.use_real_screen(),
    ):
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
            winreg.SetValueEx(key, "Path", 0, winreg.REG_EXPAND_SZ, LONG_USER_PATH)
        yield


def read_registry_value(path, name):
    with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, path) as key:
        return winreg.QueryValueEx(key, name)[0]
    return None


def run_searchdeck(*arguments, stdin=""):
    command = [INSTALL_DIRECTORY / "bin/searchdeck.exe", *arguments]
    return subprocess.check_output(command, input=stdin, encoding="utf-8", cwd=HOME)


def run_installer():
    subprocess.run([INSTALLER_PATH, "/S"], check=True)


def run_uninstaller(*options):
    # The uninstaller copies itself to another directory and returns immediately.
    subprocess.run([INSTALL_DIRECTORY / "uninstall.exe", "/S", *options], check=True)
    wait_for(lambda: read_registry_value(UNINSTALL_KEY, "DisplayName") is None)


def list_installed_versions():
    return [path.parent for path in INSTALL_DIRECTORY.glob("*/DLLs")]


def get_call_count():
    return json.loads(run_searchdeck("usage", "--json"))["providers"]["tavily"]["calls_this_month"]


def test_installer_installs_upgrades_and_uninstalls(project):
    original = b"# mine\r\n[]\r\n"
    (HOME / ".dsh").mkdir()
    (patch := HOME / ".dsh/cordis.patch.yml").write_bytes(original)
    (HOME / ".codex").mkdir()
    (codex := HOME / ".codex/config.toml").write_bytes(b'model = "mine"\r\n')

    run_installer()
    assert (
        read_registry_value("Environment", "Path")
        == f"{LONG_USER_PATH};{INSTALL_DIRECTORY / 'bin'}"
    )
    assert read_registry_value(UNINSTALL_KEY, "DisplayVersion") in run_searchdeck("--version")
    # Simulate an older Python, so that the upgrade must replace files that are in use.
    for name in ("python.exe", "python314.dll"):
        with (INSTALL_DIRECTORY / name).open("ab") as program:
            program.write(b"older")
    os.startfile(SHORTCUT)
    wait_for(windows.find_main_window)
    if UNDER_WINE:
        wait_for(windows.list_tray_icons)

    with FakeTavily() as tavily:
        run_searchdeck("config", "set", "providers.tavily.base_url", tavily.url)
        run_searchdeck("key", "set", "tavily", stdin=tavily.key)
        assert not (DATA_DIRECTORY / "keys.json").exists()
        run_searchdeck("use", "tavily")
        backup = project / "backup"
        run_searchdeck("backup", "--with-keys", backup, stdin="correct horse battery staple")
        assert tavily.key.encode() not in backup.read_bytes()
        run_searchdeck("connect")
        run_searchdeck("connect", "codex")
        assert b"searchdeck" in codex.read_bytes()
        with DshDriver(HOME / ".dsh", project) as dsh:
            assert "tavily.example" in dsh.search("潮汐").text

            run_installer()
            assert len(list_installed_versions()) == 2
            assert not (INSTALL_DIRECTORY / "python314.dll").read_bytes().endswith(b"older")
            assert "tavily.example" in dsh.search("while it was upgraded").text
            assert dsh.deepseek.built_in_search_count == 0
        # The installer closed the window and restarted the app in the tray.
        assert not windows.find_main_window()
        wait_for((DATA_DIRECTORY / "locks/window.lock").exists)

        run_installer()
        (current,) = list_installed_versions()
        assert list(INSTALL_DIRECTORY.glob("*.replaced")) == []
        assert read_registry_value("Environment", "Path").count("Searchdeck") == 1
        with DshDriver(HOME / ".dsh", project) as dsh:
            assert "tavily.example" in dsh.search("after the upgrade").text
            with serve_documents() as site:
                run_searchdeck("config", "set", "providers.direct.proxy", site.url)
                run_searchdeck("use", "direct", "--fetch")
                assert_documents_read([dsh.fetch(url).text for url in DOCUMENT_URLS])
            wait_for(lambda: get_call_count() == 3)

            foreign_files = {INSTALL_DIRECTORY / "notes.txt", current / "Lib/mine.py"}
            for path in foreign_files:
                path.write_text("mine")
            run_uninstaller()
            assert patch.read_bytes() == original
            assert codex.read_bytes() == b'model = "mine"\r\n'
            assert "built-in.example" in dsh.search("after uninstalling").text
        assert {path for path in INSTALL_DIRECTORY.rglob("*") if path.is_file()} == foreign_files
        assert not SHORTCUT.exists()
        assert read_registry_value("Environment", "Path") == LONG_USER_PATH

        for path in foreign_files:
            path.unlink()
        run_installer()
        assert "tavily.example" in run_searchdeck("search", "the key was kept")
    run_uninstaller("/DELETEDATA")
    assert not DATA_DIRECTORY.exists()
    assert windows.list_credentials() == []


def test_installer_rejects_directory_of_another_program(project):
    (foreign_file := project / "python.exe").write_bytes(b"theirs")
    # NSIS requires /D to be the last option, without quotes.
    assert subprocess.call(f'"{INSTALLER_PATH}" /S /D={project}') == 2
    assert list(project.iterdir()) == [foreign_file]
    assert foreign_file.read_bytes() == b"theirs"
    assert read_registry_value(UNINSTALL_KEY, "DisplayName") is None
