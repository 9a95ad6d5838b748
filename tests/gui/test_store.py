"""Tests for how the GUI's store loads, saves and watches the settings."""

import asyncio

from searchdeck.storage.files import hold_file_lock
from tests.support.waiting import wait_until


async def test_invalid_settings_are_reported_until_fixed(open_window, tavily, api):
    valid_settings = api.paths.settings.read_bytes()
    api.paths.settings.write_text("[use\n")
    driver = open_window()
    await driver.wait_for_text(driver.window.header.detail, "line 1")
    api.paths.settings.write_bytes(valid_settings)
    await driver.wait_for_text(driver.window.header.dsh_line.label, "not connected")
    assert driver.card.title.text() == "Tavily"


async def test_window_stays_responsive_while_save_waits_for_lock(open_window, baidu, api):
    driver = open_window()
    with hold_file_lock(api.paths.locks / "settings.lock"):
        driver.click_row("baidu", on_radio=True)
        driver.click(driver.card.test_button)
        await driver.wait_for_text(driver.card.status_message, "Test passed")
        assert not driver.get_provider_row("baidu").is_primary
    await wait_until(lambda: driver.get_provider_row("baidu").is_primary)


async def test_idle_window_does_not_trigger_its_own_file_watcher(open_window, tavily, api):
    api.agents.connect()
    driver, reloads = open_window(), []
    await wait_until(lambda: driver.window.providers_page.usage_panel.quota_rows)
    driver.store.changed.connect(lambda: reloads.append(None))
    await asyncio.sleep(0.8)
    assert len(reloads) <= 2
