"""Tests for the banners that offer an action at the top of the window."""

import pytest

from searchdeck.desktop import launcher
from tests.support.waiting import wait_until


@pytest.mark.parametrize("accepted", [True, False])
async def test_launcher_entry_is_offered_once(open_window, accepted):
    driver = open_window()
    offer = driver.window.launcher_banner
    driver.click(offer.both_button if accepted else offer.decline_button)
    await wait_until(offer.isHidden)
    assert launcher.MENU.is_installed() == launcher.LOGIN.is_installed() == accepted
    assert open_window().window.launcher_banner.isHidden()


async def test_window_offers_to_recreate_lost_settings(open_window, api, tavily):
    driver = open_window()
    api.paths.settings.unlink()
    await driver.wait_for_text(driver.window.header.detail, "is missing")
    # Declining an offer saves the settings, which would recreate them without confirmation.
    assert driver.window.launcher_banner.isHidden()
    driver.click(driver.window.settings_reset_banner.button)
    assert "billed" in driver.click_dialog_button("Reset settings")
    await wait_until(lambda: driver.get_provider_row("default").is_primary)
    assert driver.window.settings_reset_banner.isHidden()
    assert driver.store.load_error is None
