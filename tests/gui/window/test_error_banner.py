"""Tests that the error banner lasts exactly as long as its cause."""

import pytest
from PySide6.QtWidgets import QPushButton

from searchdeck.errors import Cause, SearchdeckError
from searchdeck.results import Kind
from tests.support.waiting import wait_until


def click_header_button(driver, text):
    buttons = driver.window.header.findChildren(QPushButton)
    driver.click(next(item for item in buttons if item.isVisible() and item.text() == text))


@pytest.mark.parametrize("cause", [Cause.OUTAGE, Cause.REFUSED])
async def test_failed_test_is_cleared_by_a_later_search_only(open_window, api, tavily, cause):
    driver = open_window()
    banner = driver.window.error_banner
    tavily.queued_responses.append(tavily.make_error_response(cause))
    click_header_button(driver, "Test")
    await driver.wait_for_text(banner.message, "Tavily")
    api.agents.connect()
    api.settings.configure({"desktop.theme": "dark"})
    await driver.store.reload()
    assert banner.isVisible()
    await api.calls.search("tides")
    await wait_until(lambda: driver.window.header.status_icon.tone == "good")
    assert banner.isHidden()


async def test_failed_test_is_cleared_when_the_primary_changes(open_window, api, tavily, baidu):
    driver = open_window()
    tavily.queued_responses.append(tavily.make_error_response(Cause.REFUSED))
    click_header_button(driver, "Test")
    await wait_until(driver.window.error_banner.isVisible)
    api.settings.set_primary("baidu", Kind.SEARCH)
    await driver.wait_for_text(driver.window.header.headline, "Searching with Baidu")
    assert driver.window.error_banner.isHidden()


@pytest.mark.parametrize("is_from_window", [True, False])
async def test_failed_connect_is_cleared_by_connecting(
    open_window, api, tavily, dsh_home, is_from_window
):
    (patch := dsh_home / "cordis.patch.yml").write_text("[]")
    patch.chmod(0o444)
    driver = open_window()
    banner = driver.window.error_banner
    click_header_button(driver, "Connect")
    await driver.wait_for_text(banner.message, "read-only")
    await api.calls.search("tides")
    await driver.store.reload()
    assert banner.isVisible()
    patch.chmod(0o644)
    if is_from_window:
        click_header_button(driver, "Connect")
    else:
        api.agents.connect()
    await driver.wait_for_text(driver.window.header.dsh_line.label, "Connected")
    assert banner.isHidden()


async def test_form_error_is_cleared_when_the_provider_recovers(open_window, api, tavily):
    driver = open_window()
    tavily.queued_responses.append(tavily.make_error_response(Cause.OUTAGE))
    driver.click(driver.card.test_button)
    await driver.wait_for_text(driver.card.status_message, "✕")
    await driver.store.reload()
    assert driver.card.status_message.has_failure
    await api.calls.search("tides")
    await wait_until(lambda: driver.window.header.status_icon.tone == "good")
    assert driver.card.status_message.isHidden()


async def test_form_error_for_typed_key_survives_a_search_with_the_saved_key(
    open_window, api, tavily
):
    driver = open_window()
    driver.paste(driver.card.credential.field, "tvly-mistyped")
    driver.click(driver.card.test_button)
    await driver.wait_for_text(driver.card.status_message, "✕")
    await api.calls.search("tides")
    await wait_until(lambda: driver.window.header.status_icon.tone == "good")
    assert driver.card.status_message.has_failure


async def test_draft_success_survives_a_fault_of_the_saved_key(open_window, api, tavily):
    driver = open_window()
    tavily.keys.add("tvly-second")
    driver.paste(driver.card.credential.field, "tvly-second")
    driver.click(driver.card.test_button)
    await driver.wait_for_text(driver.card.status_message, "Not saved yet")
    tavily.keys.remove(tavily.key)
    with pytest.raises(SearchdeckError):
        await api.calls.search("tides")
    await driver.store.reload()
    assert driver.window.header.status_icon.tone == "bad"
    assert driver.card.status_message.has_success


async def test_form_result_is_shown_after_the_status_that_its_test_left(
    open_window, tavily, monkeypatch
):
    """The form clears its message when the status changes, so no older status may follow it."""
    driver = open_window()
    monkeypatch.setattr(driver.store._debounce_timer, "start", lambda: None)
    driver.click(driver.card.test_button)
    await driver.wait_for_text(driver.card.status_message, "✓")
    assert driver.window.header.status_icon.tone == "good"
    tavily.keys.clear()
    driver.click(driver.card.test_button)
    await driver.wait_for_text(driver.card.status_message, "✕")
    assert driver.window.header.status_icon.tone == "bad"
