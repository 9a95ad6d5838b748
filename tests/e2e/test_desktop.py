"""Tests the app on a real X display, with a real tray, notification daemon and Secret Service."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from operator import contains

import pytest

from searchdeck.results import Kind
from tests.support.drivers.desktop import Desktop
from tests.support.programs import run_in_background
from tests.support.waiting import wait_for


@pytest.fixture
def desktop(tmp_path):
    with Desktop(tmp_path) as started:
        started.start_display()
        yield started


@pytest.fixture
def launch_from_menu(desktop, api, home, cli):
    lock = api.paths.locks / "window.lock"

    def launch():
        cli("launcher", "install")
        subprocess.run(
            ["gio", "launch", home / ".local/share/applications/searchdeck.desktop"], check=True
        )
        wait_for(desktop.find_window)

    launch.is_running = lock.exists
    yield launch
    with suppress(FileNotFoundError):
        os.kill(int(lock.read_text().split()[0]), signal.SIGKILL)


def test_first_run_enables_dsh_search_with_one_click(desktop, services, api, start_dsh):
    desktop.start_tray()
    with run_in_background(sys.executable, "-m", "searchdeck"):
        wait_for(desktop.find_window)
        desktop.click(*wait_for(desktop.find_primary_buttons)[0])
        desktop.wait_for_tooltip("waiting for DeepSeek Harness", contains)
        wait_for(lambda: api.settings.read().use.search == ("tavily", "keenable"))
        dsh = start_dsh()
        assert "[About tides](https://tavily.example/1)" in dsh.search("tides").text
        assert dsh.deepseek.built_in_search_count == 0
        desktop.wait_for_tooltip("DeepSeek Harness uses Tavily", contains)


def test_tray_icon_click_opens_keyboard_operable_panel(desktop, tavily, api):
    desktop.start_tray()
    with run_in_background(sys.executable, "-m", "searchdeck", "--tray"):
        desktop.wait_for_tooltip("Tavily: 660 credits left")
        desktop.click_tray_icon()
        wait_for(lambda: desktop.find_window("Searchdeck status"))
        assert not desktop.find_window()
        subprocess.run(["xdotool", "key", "Return", "Down", "Return"], check=True)
        wait_for(lambda: api.settings.read().get_primary(Kind.SEARCH) == "default")
        subprocess.run(["xdotool", "key", "shift+Tab", "Return"], check=True)
        wait_for(desktop.find_window)
        assert not desktop.find_window("Searchdeck status")


def test_tray_shows_quota_switches_provider_and_notifies_once(
    desktop, launch_from_menu, services, api, cli
):
    desktop.start_keyring()
    desktop.start_tray()
    desktop.start_notifications()
    tavily, gateway = services["tavily"], services["zai"]
    tavily.credits_used, gateway.consent = 799, "ready"
    gateway.account["balances"][0]["remaining_units"] = 2_950_000
    gateway.account["plans"][0]["ends_at"] += 30 * 86_400
    cli("login")
    cli("key", "set", "tavily", stdin=tavily.key)
    launch_from_menu()
    desktop.wait_for_tooltip("token 42m old · Start Plan", contains)

    desktop.click_tray_menu_item("Tavily ·")
    tooltip = desktop.wait_for_tooltip("Tavily: 201 credits left, resets in")
    assert "updated just now" in tooltip
    assert "token 42m old" in tooltip
    assert tooltip.endswith("DeepSeek Harness is not connected")
    assert api.settings.read().get_primary(Kind.SEARCH) == "tavily"
    assert desktop.get_notifications() == []

    desktop.close_window()
    wait_for(lambda: not desktop.find_window())
    for remaining in (200, 199):
        cli("search", f"tides {remaining}")
        desktop.wait_for_tooltip(f"{remaining} credits left", contains)
    launch_from_menu()
    desktop.click_tray_menu_item("Quit")
    wait_for(lambda: not launch_from_menu.is_running())
    launch_from_menu()
    desktop.wait_for_tooltip("199 credits left", contains)
    (notification,) = desktop.get_notifications()
    assert notification.startswith("Tavily: 200 credits left")


def test_without_a_tray_closing_the_window_quits(desktop, launch_from_menu):
    launch_from_menu()
    desktop.close_window()
    wait_for(lambda: not launch_from_menu.is_running())


def test_tray_mode_shows_window_without_tray_and_detects_late_tray(desktop):
    with run_in_background(sys.executable, "-m", "searchdeck", "--tray"):
        wait_for(desktop.find_window)
        desktop.start_tray()
        desktop.wait_for_tooltip("Not set up")


def test_locked_keyring_is_reported_without_blocking(desktop, launch_from_menu, services, api, cli):
    keyring = desktop.start_keyring()
    desktop.start_tray()
    cli("key", "set", "tavily", stdin=services["tavily"].key)
    keyring.lock()
    launch_from_menu()
    problem = wait_for(lambda: api.get_overview().providers["tavily"].usage.refresh_problem)
    assert "could not be read" in problem
    desktop.click_tray_menu_item("Tavily ·")
    desktop.wait_for_tooltip("Search is unavailable\nTavily: Key unreadable")
    assert services["tavily"].requests == []
