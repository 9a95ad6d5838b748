"""Tests for the first run's question about image uploads."""

import pytest
from PySide6.QtCore import Qt

from searchdeck.api import is_vision_enabled
from tests.support.waiting import wait_until


async def paste_key(open_window, services, provider_id):
    driver = open_window(show_first_run=True)
    await wait_until(lambda: driver.window.overlay_page.agent_selector.is_loaded)
    card = driver.window.overlay_page.paste_card
    driver.paste(card.field, services[provider_id].key)
    driver.press(card.provider, Qt.Key.Key_Home)
    while card.provider.currentData() != provider_id:
        driver.press(card.provider, Qt.Key.Key_Down)
    return driver, card


@pytest.mark.parametrize("allows_uploads", [False, True])
async def test_glm_key_enables_vision_only_if_checked(open_window, services, api, allows_uploads):
    driver, card = await paste_key(open_window, services, "glm")
    if allows_uploads:
        driver.click(card.vision_checkbox)
    driver.click(card.button)
    await wait_until(lambda: driver.window.overlay_page is None)
    assert is_vision_enabled(api.settings.read()) is allows_uploads


async def test_glm_key_without_dsh_disables_vision_unasked(open_window, services, api, dsh_home):
    dsh_home.rmdir()
    driver, card = await paste_key(open_window, services, "glm")
    assert card.vision_checkbox.isHidden()
    driver.click(card.button)
    await wait_until(lambda: driver.window.overlay_page is None)
    assert not is_vision_enabled(api.settings.read())


async def test_key_without_vision_leaves_setting_unset(open_window, services, api):
    driver, card = await paste_key(open_window, services, "tavily")
    assert card.vision_checkbox.isHidden()
    driver.click(card.button)
    await wait_until(lambda: driver.window.overlay_page is None)
    assert "vision" not in api.settings.read().explicit
