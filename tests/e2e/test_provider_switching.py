"""Tests that provider changes in the window take effect in the real DSH."""

import asyncio

from searchdeck.results import Kind
from tests.support.drivers.dsh import BUILT_IN_RESULT_URL
from tests.support.waiting import wait_until


async def test_provider_selected_in_window_is_used_by_dsh(open_window, services, start_dsh):
    tavily, baidu = services["tavily"], services["baidu"]
    driver = open_window()
    header, usage = driver.window.header, driver.window.providers_page.usage_panel
    await driver.wait_for_text(header.dsh_line.label, "not connected")

    card = driver.click_row("tavily")
    driver.paste(card.credential.field, tavily.key)
    driver.click(card.test_button)
    await driver.wait_for_text(card.status_message, "Test passed: 1 result")
    driver.click(card.save_button)
    await driver.wait_for_text(card.status_message, "Default is still the primary")
    driver.click_row("tavily", on_radio=True)
    driver.click(driver.window.providers_page.sidebar.tabs[Kind.FETCH])
    driver.click_row("tavily", on_radio=True)
    driver.click(driver.window.providers_page.sidebar.tabs[Kind.SEARCH])
    driver.click(header.connect_button)
    await driver.wait_for_text(header.dsh_line.label, "waiting for DeepSeek Harness")

    dsh = await asyncio.to_thread(start_dsh)
    await driver.wait_for_text(header.dsh_line.label, "DeepSeek Harness is connected")
    assert header.headline.text() == "Searching with Tavily"
    assert driver.get_provider_row("tavily").badge == "Active"

    async def search():
        return (await asyncio.to_thread(dsh.search, "tides")).text

    assert "[About tides](https://tavily.example/1)" in await search()
    assert (
        "High water at six" in (await asyncio.to_thread(dsh.fetch, "https://tides.example/")).text
    )
    await driver.wait_for_text(usage.history.calls.number, "3")
    await driver.wait_for_text(usage.quota_rows[0].amount, "657 of 1,000 credits left")
    await driver.wait_for_text(header.dsh_line.label, ": Tavily, ")
    assert usage.history.chart.days[-1].calls == 3

    card = driver.click_row("baidu")
    driver.paste(card.credential.field, baidu.key)
    driver.click(card.use_button)
    await driver.wait_for_text(header.headline, "Searching with Baidu")
    assert "https://baidu.example/1" in await search()
    await driver.wait_for_text(usage.history.calls.number, "1")
    await driver.wait_for_text(usage.quota_rows[0].amount, "49 of 50 calls left")
    assert dsh.deepseek.built_in_search_count == 0

    driver.click_row("default", on_radio=True)
    await driver.wait_for_text(header.headline, "Searching with Default")
    assert driver.get_provider_row("default").caption == "DeepSeek search, billed"
    assert BUILT_IN_RESULT_URL in await search()
    await driver.wait_for_text(usage.history.calls.number, "1")
    await driver.wait_for_text(header.dsh_line.label, "just now: Default")

    driver.click_row("tavily", on_radio=True)
    await wait_until(lambda: driver.get_provider_row("tavily").is_primary)
    driver.window.hide()
    await driver.store.close()
    assert "https://tavily.example/1" in await search()
    assert len(tavily.searches) == 3
    assert len(baidu.searches) == 1
    assert dsh.deepseek.built_in_search_count == 1
