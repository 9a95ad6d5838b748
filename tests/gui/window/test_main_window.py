"""Tests for opening the main window and for its size."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QWidget

from tests.support.waiting import wait_until


async def test_opening_window_modifies_no_user_files(open_window, home, dsh_home):
    driver = open_window()
    driver.click_row("tavily")
    await driver.wait_for_text(driver.card.credential.note, "No system keyring")
    assert sorted(path.name for path in home.iterdir() if path.name != ".cache") == [
        ".dsh",
        "searchdeck",
    ]
    assert list(dsh_home.iterdir()) == []


async def test_window_size_is_restored(open_window):
    driver = open_window()
    size = driver.window.minimumSize()
    driver.window.resize(size.width(), size.height() + 33)
    driver.window.hide()
    assert open_window().window.height() == size.height() + 33


@pytest.mark.parametrize("language", ["en", "zh"])
async def test_window_fits_small_screen_and_controls_have_accessible_names(
    open_window, glm, api, language
):
    api.settings.configure({"desktop.language": language})
    driver = open_window()
    driver.window.resize(driver.window.minimumSize())
    driver.set_option("daily_cap", "7")
    area = driver.window.providers_page.scroll_area
    await wait_until(lambda: driver.window.providers_page.usage_panel.quota_rows)
    assert driver.window.width() <= 1280
    assert driver.window.height() <= 640
    assert area.widget().minimumSizeHint().width() <= area.viewport().width()
    unnamed_widgets = [
        widget
        for widget in driver.window.findChildren(QWidget)
        if widget.isVisible()
        and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
        and not (widget.accessibleName() or (isinstance(widget, QAbstractButton) and widget.text()))
    ]
    assert unnamed_widgets == []
