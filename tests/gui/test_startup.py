"""Tests for starting and quitting the GUI process."""

import os
import subprocess
import sys

import pytest
from PySide6.QtCore import Qt

from searchdeck.errors import SearchdeckError
from searchdeck_gui import start_gui
from searchdeck_gui.startup import system_libraries
from searchdeck_gui.startup.platform_integration import DockClickDetector
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="requires Linux")


def test_missing_library_error_names_its_package(monkeypatch):
    monkeypatch.setitem(system_libraries.BASE_LIBRARIES, "libabsent.so.9", "libabsent9")
    with pytest.raises(SearchdeckError, match=r"libabsent\.so\.9.*apt install libabsent9"):
        start_gui(in_tray=False)


def test_wayland_libraries_are_required_only_on_wayland(monkeypatch):
    monkeypatch.setitem(system_libraries.WAYLAND_LIBRARIES, "libabsent.so.9", "libabsent9")
    system_libraries.check_qt_requirements()
    monkeypatch.setenv("QT_QPA_PLATFORM", "wayland")
    with pytest.raises(SearchdeckError, match="libabsent9"):
        system_libraries.check_qt_requirements()


def test_startup_failure_without_terminal_sends_notification(cli, home):
    (home / "notify-send").write_text('#!/bin/sh\necho "$*" > "$HOME/notified"\n')
    (home / "notify-send").chmod(0o755)
    (home / "a file").touch()
    environment = {"PATH": f"{home}:{os.defpath}", "SEARCHDECK_HOME": str(home / "a file")}
    cli(env=environment, status=1)
    assert "a file/locks: " in (home / "notified").read_text()


def test_macos_dock_click_is_distinguished_from_app_activation(qapp, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    dock, clicks = DockClickDetector(qapp), []
    dock.clicked.connect(lambda: clicks.append(True))
    active, inactive = (
        Qt.ApplicationState.ApplicationActive,
        Qt.ApplicationState.ApplicationInactive,
    )
    for state in (active, inactive, active):
        qapp.applicationStateChanged.emit(state)
    assert clicks == []
    qapp.applicationStateChanged.emit(active)
    assert clicks == [True]
    dock.deleteLater()


def test_deleting_data_closes_window_first(cli, api):
    with subprocess.Popen([sys.executable, "-m", "searchdeck", "--tray"]) as process:
        try:
            wait_for(api.paths.ledger.exists)
            cli("remove-everything", "--delete-data")
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert not api.paths.data.exists()


def test_missing_display_prints_error_without_crash(cli):
    headless_environment = {"QT_QPA_PLATFORM": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}
    assert "No graphical display" in cli(env=headless_environment, status=1).stderr


def test_second_launch_leaves_first_instance_running_until_clean_exit(cli, api):
    command = [sys.executable, "-m", "searchdeck", "--tray"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as first_process:
        try:
            wait_for(api.paths.ledger.exists)
            cli()
            assert first_process.poll() is None
        finally:
            first_process.terminate()
        assert first_process.wait(20) == 0
        assert b"Traceback" not in first_process.stderr.read()
