"""Tests for the Settings dialog."""

import pytest
from PySide6.QtCore import Qt

from searchdeck.desktop import launcher
from searchdeck.results import Kind
from tests.support.platforms import UNDER_WINE, list_remaining_paths
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until


async def test_disconnect_with_unreadable_settings_shows_its_warning(api, tavily, open_window):
    api.agents.connect()
    driver = open_window()
    driver.window.show_setting("dsh.home")
    dialog = driver.window.settings_dialog
    api.paths.settings.write_text("[unterminated")
    await wait_until(lambda: driver.store.load_error)
    driver.click(dialog.connection_button)
    await driver.wait_for_text(dialog.status_message, "set DSH_HOME and disconnect again")


async def test_settings_dialog_saves_changes(open_window, api):
    driver = open_window()
    driver.click(driver.window.header.settings_button)
    dialog = driver.window.settings_dialog
    driver.click(dialog.tabs.buttons[1])
    driver.paste(dialog.editors.by_name["dsh.profiles"].widget, "web, desktop")
    driver.click(dialog.save_button)
    await wait_until(dialog.isHidden)
    assert api.settings.read().dsh.profiles == ("web", "desktop")


async def test_saved_language_applies_immediately(open_window):
    driver = open_window()
    driver.click(driver.window.header.settings_button)
    dialog = driver.window.settings_dialog
    driver.press(dialog.editors.by_name["desktop.language"].widget, Qt.Key.Key_End)
    driver.store._debounce_timer.setInterval(60_000)
    driver.click(dialog.save_button)
    await wait_until(lambda: driver.window.header.settings_button.text() == "设置")


@pytest.mark.parametrize("button_label", ["Keep data", "Delete data"])
async def test_remove_everything_uninstalls_and_deletes_data_only_if_confirmed(
    open_window, tavily, api, dsh_home, button_label
):
    api.agents.connect()
    driver = open_window()
    await wait_until(lambda: driver.get_provider_row("tavily").quota)
    quit_events = driver.intercept_quit()
    driver.click(driver.window.header.settings_button)
    dialog = driver.window.settings_dialog
    driver.click(dialog.entries[launcher.LOGIN])
    driver.click(dialog.save_button)
    await wait_until(dialog.isHidden)
    assert launcher.LOGIN.is_installed()
    driver.click(driver.window.header.settings_button)
    driver.click(dialog.remove_button)
    driver.click_dialog_button(button_label)
    await wait_until(lambda: quit_events)
    driver.window.hide()
    assert list_remaining_paths(dsh_home) == []
    assert not launcher.LOGIN.is_installed()
    keeps_data = button_label == "Keep data"
    assert bool(list_remaining_paths(api.paths.data)) == api.paths.key_file.exists() == keeps_data
    assert UNDER_WINE or api.paths.data.exists() == keeps_data


async def test_vision_checkbox_shows_effective_value_and_enables_vision(open_window, services, api):
    save_key(api, "glm")
    driver = open_window()
    driver.click(driver.window.header.settings_button)
    dialog = driver.window.settings_dialog
    driver.click(dialog.tabs.buttons[1])
    checkbox = dialog.editors.by_name["vision"].widget
    assert not checkbox.isChecked()
    api.settings.set_primary("glm", Kind.FETCH)
    await wait_until(checkbox.isChecked)
    api.settings.set_primary("default", Kind.FETCH)
    await wait_until(lambda: not checkbox.isChecked())
    driver.click(checkbox)
    driver.click(dialog.save_button)
    await wait_until(dialog.isHidden)
    assert (await api.calls.find_vision_provider()).id == "glm"
