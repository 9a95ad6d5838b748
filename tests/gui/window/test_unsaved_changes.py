"""Tests for the confirmation that quitting with unsaved changes requires."""

from searchdeck.desktop import launcher
from searchdeck_gui.widgets import theme
from tests.support.waiting import wait_until


async def test_quitting_with_provider_draft_asks_for_confirmation(open_window, services, api):
    driver = open_window()
    quit_events = driver.intercept_quit()
    driver.paste(driver.click_row("tavily").credential.field, "typed")
    api.settings.configure({"desktop.language": "zh", "desktop.theme": "dark"})
    await wait_until(lambda: theme.get_colors() is theme.DARK)
    driver.window.close()
    assert "Tavily are not saved" in driver.click_dialog_button("Go back")
    assert quit_events == []
    assert driver.card.credential.entered_key == "typed"
    driver.controller.quit()
    driver.click_dialog_button("Quit without saving")
    assert quit_events


async def test_quitting_with_unsaved_settings_asks_for_confirmation(open_window, api):
    driver = open_window()
    quit_events = driver.intercept_quit()
    driver.click(driver.window.header.settings_button)
    dialog = driver.window.settings_dialog
    for checkbox in (
        dialog.editors.by_name["desktop.notifications"].widget,
        *dialog.entries.values(),
    ):
        assert not driver.window.has_drafts
        driver.click(checkbox)
        driver.controller.quit()
        assert "Settings are not saved" in driver.click_dialog_button("Go back")
        driver.click(checkbox)
    driver.click(dialog.entries[launcher.LOGIN])
    dialog.reject()
    assert quit_events == []
    driver.controller.quit()
    assert quit_events
