"""Tests the real app on the real screen, started without a terminal."""

import ctypes
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from searchdeck.desktop import launcher
from searchdeck.desktop.ipc import close_window
from searchdeck.storage.installation import build_launch_command
from searchdeck_gui.startup.platform_integration import set_app_user_model_id
from tests.support.drivers import windows
from tests.support.platforms import UNDER_WINE
from tests.support.waiting import wait_for

pytestmark = windows.needs_disposable_user


@pytest.fixture(autouse=True)
def screen(api):
    with windows.use_real_screen():
        yield
    assert close_window(api.paths)


def test_shortcut_opens_window_and_restores_it_from_tray(api, cli):
    # The window also installs the shortcut from a worker thread.
    with ThreadPoolExecutor() as pool:
        shortcut = pool.submit(launcher.MENU.install).result()
    os.startfile(shortcut)
    windows.post_close_message(wait_for(windows.find_main_window))
    wait_for(lambda: not windows.find_main_window())
    if UNDER_WINE:
        assert len(wait_for(windows.list_tray_icons)) == 1
    os.startfile(shortcut)
    wait_for(windows.find_main_window)

    cli("remove-everything", "--delete-data")
    assert not windows.find_main_window()
    assert not shortcut.exists()
    assert not api.paths.data.exists()


def test_startup_error_is_shown_without_console(home):
    (home / "a file").touch()
    variables = os.environ | {"SEARCHDECK_HOME": str(home / "a file")}
    # Start without standard streams, as a shortcut does.
    no_streams = subprocess.STARTUPINFO(dwFlags=subprocess.STARTF_USESTDHANDLES)
    with subprocess.Popen(
        build_launch_command(windowless=True), env=variables, startupinfo=no_streams
    ) as program:
        try:
            box = wait_for(windows.find_message_box)
            assert "Cannot access" in windows.get_window_text(box)
            windows.post_close_message(box)
            assert program.wait(60) == 1
        finally:
            program.kill()


@pytest.mark.skipif(UNDER_WINE, reason="Wine does not store the AppUserModelID")
def test_app_user_model_id_is_set():
    set_app_user_model_id()
    name = ctypes.c_wchar_p()
    ctypes.windll.shell32.GetCurrentProcessExplicitAppUserModelID(ctypes.byref(name))
    assert name.value == "Searchdeck"
