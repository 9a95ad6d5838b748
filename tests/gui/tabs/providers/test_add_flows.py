"""Tests for adding a provider as a fallback, as the primary, or without a key."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from searchdeck.errors import CallFailure, Cause
from searchdeck.results import DSH, Kind
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until


@pytest.fixture
def open_fallback_dialog(open_window, tavily, api):
    """Return a function that exhausts Tavily and clicks the header's "Add a fallback"."""

    async def open_dialog():
        api.settings.configure({"use.fetch": "direct"})
        # The window reads the quota too, and a remaining credit would clear the fault.
        tavily.credits_used = 1000
        tavily.queued_responses.append(tavily.make_error_response(Cause.SPENT))
        with pytest.raises(CallFailure):
            await api.calls.search("tides", caller=DSH)
        driver = open_window()
        await wait_until(lambda: find_buttons(driver.window.header, "text", "Add a fallback"))
        driver.click(find_buttons(driver.window.header, "text", "Add a fallback")[0])
        return driver, driver.window.providers_page.add_dialog

    return open_dialog


def find_buttons(parent, property_name, value):
    buttons = parent.findChildren(QPushButton)
    return [
        button
        for button in buttons
        if button.isVisible() and button.property(property_name) == value
    ]


def click_primary_button(driver):
    (button,) = find_buttons(driver.card, "look", "primary")
    driver.click(button)


async def wait_for_search_route(api, *expected_ids):
    await wait_until(lambda: api.settings.read().use.search != ("tavily",))
    assert api.settings.read().use.search == expected_ids


@pytest.mark.parametrize("presses_enter", [False, True])
async def test_default_action_after_add_fallback_keeps_primary(
    open_fallback_dialog, services, api, presses_enter
):
    driver, _dialog = await open_fallback_dialog()
    driver.choose_provider("exa")
    driver.paste(driver.card.credential.field, services["exa"].key)
    if presses_enter:
        driver.press(driver.card.credential.field, Qt.Key.Key_Return)
    else:
        click_primary_button(driver)
    await wait_for_search_route(api, "tavily", "exa")
    await driver.wait_for_text(driver.card.status_message, "Saved as a fallback")


async def test_invalid_option_adds_no_fallback(open_fallback_dialog, services, api):
    driver, _dialog = await open_fallback_dialog()
    driver.choose_provider("exa")
    driver.paste(driver.card.credential.field, services["exa"].key)
    driver.set_option("daily_cap", "many")
    click_primary_button(driver)
    await driver.wait_for_text(driver.card.status_message, "Not saved")
    assert api.settings.read().use.search == ("tavily",)


async def test_enter_after_pick_provider_makes_it_primary(open_window, tavily, services, api):
    driver = open_window()
    driver.window.providers_page.open_primary_dialog()
    driver.choose_provider("exa")
    driver.paste(driver.card.credential.field, services["exa"].key)
    driver.press(driver.card.credential.field, Qt.Key.Key_Return)
    await wait_until(lambda: api.settings.read().get_primary(Kind.SEARCH) == "exa")


async def test_fallback_dialog_lists_working_free_providers_first(open_fallback_dialog, baidu, api):
    save_key(api, "deepseek")
    api.agents.connect()
    _driver, dialog = await open_fallback_dialog()
    ids = [view_model.id for view_model in dialog.view_models]
    assert dialog.list.currentRow() == 0
    assert set(ids[:3]) == {"baidu", "firecrawl", "searxng"}
    assert ids.index("keenable") < ids.index("deepseek") < ids.index("serper")
    assert ids[-1] == "default"


async def test_default_and_dsh_settings_are_not_offered_without_dsh(open_fallback_dialog, dsh_home):
    dsh_home.rmdir()
    driver, dialog = await open_fallback_dialog()
    assert not {"default", "responses"} & {view_model.id for view_model in dialog.view_models}
    dialog.reject()
    assert "default" not in [row.id for row in driver.window.providers_page.sidebar.route_list.rows]
    assert not driver.tray.provider_actions[Kind.SEARCH]["default"].isVisible()
    driver.click(driver.window.header.settings_button)
    assert not find_buttons(driver.window.settings_dialog, "text", "DeepSeek Harness")


async def test_doctor_remedy_closes_settings_dialog(open_window, api):
    api.settings.configure({"use.search": "serper"})
    driver = open_window()
    driver.click(driver.window.header.settings_button)
    settings_dialog, doctor_dialog = driver.window.settings_dialog, driver.window.doctor_dialog
    driver.click(find_buttons(settings_dialog, "text", "DeepSeek Harness")[0])
    await wait_until(settings_dialog.doctor_button.isVisible)
    driver.click(settings_dialog.doctor_button)
    driver.click((await wait_until(lambda: find_buttons(doctor_dialog, "text", "Add a key")))[0])
    assert settings_dialog.isHidden()
    assert driver.window.focusWidget() is driver.card.credential.field


async def test_keyless_provider_is_added_without_key(open_fallback_dialog, services, api):
    driver, dialog = await open_fallback_dialog()
    driver.choose_provider("keenable")
    view_model = dialog.view_models[dialog.list.currentRow()]
    assert view_model.details.startswith("Free")
    assert (
        driver.get_provider_row("keenable").caption == view_model.requirement == "No key required"
    )
    click_primary_button(driver)
    await wait_for_search_route(api, "tavily", "keenable")
    assert (await api.calls.search("tides", "keenable", caller=DSH)).provider == "keenable"


async def test_chinese_query_provider_is_listed_as_in_use(open_window, tavily, baidu):
    driver = open_window()
    rules = driver.window.providers_page.sidebar.rules
    driver.click(rules.chinese_button)
    driver.click(rules.dialog.checkboxes["baidu"])
    driver.click(rules.dialog.save_button)
    await wait_until(rules.dialog.isHidden)
    assert driver.get_provider_row("baidu").section.value == "In use for Chinese queries"


async def test_saved_notice_is_cleared_when_key_is_rejected(open_window, services, api):
    driver, serper = open_window(), services["serper"]
    card = driver.click_row("serper")
    driver.paste(card.credential.field, serper.key)
    driver.click(card.use_button)
    await driver.wait_for_text(card.status_message, "✓ Saved and")
    serper.queued_responses.append(serper.make_error_response(Cause.BAD_KEY))
    with pytest.raises(CallFailure):
        await api.calls.search("tides", caller=DSH)
    await wait_until(lambda: driver.get_provider_row("serper").caption == "Key rejected")
    assert card.status_message.text() == ""
