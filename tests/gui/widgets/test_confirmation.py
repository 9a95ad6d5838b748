"""Tests for the confirmation dialog."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from searchdeck_gui.widgets import theme
from tests.support.waiting import wait_until


async def test_confirmation_keeps_cancel_as_default_after_theme_change(open_window, services, api):
    driver = open_window()
    quit_events = driver.intercept_quit()
    driver.paste(driver.click_row("tavily").credential.field, "typed")
    driver.controller.quit()
    message_box = driver.window.findChild(QMessageBox)
    await wait_until(message_box.isActiveWindow)
    api.settings.configure({"desktop.theme": "dark"})
    await wait_until(lambda: theme.get_colors() is theme.DARK)
    await wait_until(lambda: message_box.focusWidget().text() == "Go back")
    driver.press(message_box.focusWidget(), Qt.Key.Key_Return)
    assert quit_events == []
    assert not message_box.isVisible()
