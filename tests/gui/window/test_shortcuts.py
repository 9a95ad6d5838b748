"""Tests for the window's keyboard shortcuts."""

from PySide6.QtCore import Qt

from searchdeck import __version__
from tests.support.waiting import wait_until

CTRL = Qt.KeyboardModifier.ControlModifier


async def test_keyboard_shortcuts_trigger_their_actions(open_window, tavily, api):
    driver = open_window()
    window, quit_events = driver.window, driver.intercept_quit()

    async def press_shortcut(key, modifier=CTRL):
        window.activateWindow()
        await wait_until(window.isActiveWindow)
        driver.press(window, key, modifier)

    await press_shortcut(Qt.Key.Key_2)
    assert window.is_showing("activity")
    await press_shortcut(Qt.Key.Key_N)
    assert window.is_showing("providers")
    assert window.providers_page.add_dialog.isVisible()
    window.providers_page.add_dialog.reject()
    driver.set_option("daily_cap", "7")
    await press_shortcut(Qt.Key.Key_S)
    await wait_until(lambda: not window.has_drafts)
    assert api.settings.read().providers["tavily"].daily_cap == 7
    await press_shortcut(Qt.Key.Key_F1, Qt.KeyboardModifier.NoModifier)
    await driver.wait_for_text(window.about_dialog.version, __version__)
    window.about_dialog.reject()
    await press_shortcut(Qt.Key.Key_Comma)
    driver.click(window.settings_dialog.tabs.buttons[-1])
    driver.paste(field := window.settings_dialog.editors.by_name["cache.seconds"].widget, "9")
    driver.press(field, Qt.Key.Key_Return)
    await wait_until(window.settings_dialog.isHidden)
    assert api.settings.read().cache.seconds == 9
    await press_shortcut(Qt.Key.Key_Q)
    assert quit_events
