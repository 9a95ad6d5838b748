"""Tests for connecting and disconnecting DSH from the window."""

import asyncio
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from tests.support.platforms import list_remaining_paths
from tests.support.waiting import wait_until


async def test_providers_tab_setup_enables_search_in_dsh(open_window, services, start_dsh):
    driver = open_window()
    card = driver.click_row("tavily")
    driver.click(card.editors.by_name["keyless"].widget)
    driver.click(card.use_button)
    driver.click(driver.window.header.connect_button)
    await driver.wait_for_text(driver.window.header.dsh_line.label, "Connected")
    assert "tavily.example" in (await asyncio.to_thread(lambda: start_dsh().search("tides"))).text


async def test_dsh_directory_can_be_selected_connected_and_disconnected(
    open_window, dsh_home, home
):
    moved_directory = dsh_home.rename(home / "moved")
    driver = open_window()
    header = driver.window.header
    await driver.wait_for_text(header.dsh_line.label, "was not found")
    driver.click(header.directory_button)
    file_dialog = header.findChild(QFileDialog)
    file_dialog.setDirectory(str(moved_directory))
    file_dialog.accept()
    await driver.wait_for_text(header.dsh_line.label, str(Path("~/moved")))
    driver.click(header.connect_button)
    await driver.wait_for_text(header.dsh_line.label, "Connected, waiting")

    driver.click(header.settings_button)
    driver.click(driver.window.settings_dialog.tabs.buttons[1])
    driver.click(driver.window.settings_dialog.connection_button)
    await driver.wait_for_text(header.dsh_line.label, "not connected")
    # The header reflects the patch entry, which Disconnect removes before it deletes the files that
    # the entry loads.
    await wait_until(lambda: list_remaining_paths(moved_directory) == [])


async def test_failed_connect_shows_error(open_window, dsh_home):
    (patch := dsh_home / "cordis.patch.yml").write_text("[]")
    patch.chmod(0o444)
    driver = open_window()
    driver.click(driver.window.header.connect_button)
    await driver.wait_for_text(driver.window.error_banner.message, "read-only")
