"""Tests for editing, testing and saving a provider's form."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from searchdeck.editing.drafts import Draft
from searchdeck.results import Kind
from tests.support.fakes.server import HANG
from tests.support.waiting import wait_until


async def test_connection_test_uses_draft_key_instead_of_saved_key(open_window, tavily):
    driver = open_window()
    card = driver.card
    driver.paste(card.credential.field, "tvly-mistyped")
    driver.click(card.test_button)
    await driver.wait_for_text(card.status_message, "Tavily rejected the key")
    assert "mistyped" not in card.status_message.text()
    driver.click(card.discard_button)
    assert card.credential.field.text() == ""
    assert not card.status_message.isVisible()
    driver.click(card.test_button)
    await driver.wait_for_text(card.status_message, "Test passed")


async def test_show_button_reveals_key_until_saved(open_window, services, api):
    driver = open_window()
    field = driver.click_row("tavily").credential.field
    driver.paste(field, "tvly-one\ntvly-two\n")
    assert field.echoMode() == QLineEdit.EchoMode.Password
    driver.click(field.reveal_button)
    assert field.echoMode() == QLineEdit.EchoMode.Normal
    driver.click(driver.card.save_button)
    await driver.wait_for_text(driver.card.credential.note, "(2 keys)")
    assert field.text() == ""
    assert field.echoMode() == QLineEdit.EchoMode.Password


async def test_connection_test_is_canceled_by_button_or_edit(open_window, services):
    driver, baidu = open_window(), services["baidu"]
    card = driver.click_row("baidu")
    driver.paste(card.credential.field, baidu.key)
    baidu.queued_responses.extend([HANG, HANG])
    driver.click(card.test_button)
    await wait_until(lambda: baidu.requests)
    assert card.test_button.text() == "Cancel"
    driver.click(card.test_button)
    await wait_until(baidu.requests[0].client_disconnected.is_set)

    driver.click(card.test_button)
    await wait_until(lambda: len(baidu.requests) == 2)
    driver.paste(card.credential.field, "another-key")
    await wait_until(baidu.requests[1].client_disconnected.is_set)
    assert not card.status_message.isVisible()
    assert card.test_button.text() == "Test connection"


async def test_drafts_persist_per_provider_when_switching_rows(open_window, services, api):
    driver, services = open_window(), {id: services[id] for id in ("tavily", "baidu", "glm")}
    for id, service in services.items():
        driver.paste(driver.click_row(id).credential.field, service.key)
    for id, service in services.items():
        assert driver.click_row(id).credential.field.text() == service.key
        driver.click(driver.card.save_button)
    for id in services:
        await driver.wait_for_text(driver.click_row(id).status_message, "Saved")
        assert (await api.calls.search("tides", id)).sources


async def test_failed_save_keeps_draft(open_window, services, api):
    driver = open_window()
    card = driver.click_row("tavily")
    driver.paste(card.credential.field, services["tavily"].key)
    driver.set_option("max_results", "lots")
    driver.click(card.use_button)
    await driver.wait_for_text(card.status_message, "“Max results” must be an integer from 1 to 20")
    driver.set_option("max_results", "3")
    api.paths.settings.chmod(0o400)
    driver.click(card.use_button)
    await driver.wait_for_text(card.status_message, "read-only")

    api.paths.settings.chmod(0o600)
    driver.click(card.use_button)
    await driver.wait_for_text(card.status_message, "Saved and set as primary")
    assert api.settings.read().providers["tavily"].max_results == 3
    assert services["tavily"].key in api.paths.key_file.read_text()


async def test_external_change_updates_unedited_fields_and_reports_conflicts(
    open_window, tavily, api
):
    driver = open_window()
    driver.set_option("max_results", "3")
    api.settings.save_provider("tavily", Draft({"max_results": 5, "timeout_seconds": 9}))
    await driver.wait_for_text(driver.card.status_message, "while you were editing: Max results.")
    editors = driver.card.editors.by_name
    assert [editors[name].widget.text() for name in ("max_results", "timeout_seconds")] == [
        "3",
        "9",
    ]
    driver.click(driver.card.save_button)
    await driver.wait_for_text(driver.card.status_message, "Saved")
    options = api.settings.read().providers["tavily"]
    assert options.max_results == 3
    assert options.timeout_seconds == 9
    assert (await api.calls.search("the key was kept")).sources


async def test_keyless_provider_can_be_tested_and_selected(open_window, services, api):
    driver = open_window()
    card = driver.click_row("tavily")
    assert card.use_button.text() == "Use without a key"
    driver.click(card.editors.by_name["keyless"].widget)
    driver.click(card.test_button)
    await driver.wait_for_text(card.status_message, "Test passed")
    driver.click(card.use_button)
    await wait_until(lambda: driver.get_provider_row("tavily").is_primary)
    assert driver.get_provider_row("tavily").caption == "Without a key"
    assert api.settings.read().get_primary(Kind.FETCH) == "default"


async def test_removing_key_asks_for_confirmation(open_window, tavily, api):
    driver = open_window()
    (key,) = driver.card.credential.key_list.rows.values()
    driver.click(key.remove_button)
    assert api.settings.read().saved_keys["tavily"]
    driver.click_dialog_button("Remove")
    await driver.wait_for_text(driver.card.status_message, "Key removed")
    assert driver.get_provider_row("tavily").caption == "Key required"


async def test_enter_saves_key_or_cap_without_searching(open_window, tavily, api):
    driver = open_window()
    field = driver.card.credential.field
    driver.press(field, Qt.Key.Key_Return)
    driver.paste(field, "tvly-second")
    driver.press(field, Qt.Key.Key_Return)
    await wait_until(lambda: len(driver.card.credential.key_list.rows) == 2 and not field.text())
    driver.set_option("daily_cap", "40")
    driver.press(driver.card.editors.by_name["daily_cap"].widget, Qt.Key.Key_Return)
    await wait_until(lambda: api.settings.read().providers["tavily"].daily_cap == 40)
    assert tavily.searches == []


async def test_save_button_stays_visible_in_long_form(open_window, glm):
    driver = open_window()
    driver.window.resize(driver.window.minimumSize())
    driver.set_option("daily_cap", "40")
    save_button, scroll_bar = (
        driver.card.save_button,
        driver.window.providers_page.scroll_area.verticalScrollBar(),
    )
    await wait_until(lambda: driver.card.height() > driver.window.height())
    for position in (0, 200):
        scroll_bar.setValue(position)
        await wait_until(
            lambda: (
                driver.window.childAt(save_button.mapTo(driver.window, save_button.rect().center()))
                is save_button
            )
        )
