"""Tests for the key rows of a provider card and the quota shown for its keys."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from searchdeck.editing.drafts import Draft
from searchdeck.settings.key import Key
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until

SECOND_KEY = "tvly-dev-7Hc20BnWs5ee1Yu69xLm"


def get_saved_keys(api):
    return [(key.id, key.label) for key in api.settings.read().saved_keys["tavily"]]


async def test_key_row_shows_label_suffix_and_state_and_can_test_and_remove(
    open_window, tavily, api
):
    driver = open_window()
    credential = driver.card.credential
    QApplication.clipboard().setText(SECOND_KEY)
    driver.press(
        driver.window.providers_page.sidebar.route_list,
        Qt.Key.Key_V,
        Qt.KeyboardModifier.ControlModifier,
    )
    assert credential.note.text() == "Saving adds this key."
    driver.click(driver.card.save_button)
    await wait_until(lambda: len(credential.key_list.rows) == 2)
    first, second = credential.key_list.rows.values()
    await driver.wait_for_text(first.state, "Not tested yet · 660 credits left")
    await driver.wait_for_text(second.suffix_label, "…9xLm")
    driver.paste(first.label, "Work")
    driver.press(first.label, Qt.Key.Key_Return)
    await wait_until(lambda: first.test_button.accessibleName() == "Work: Test")
    driver.click(second.test_button)
    await driver.wait_for_text(driver.card.status_message, "rejected the key")
    await driver.wait_for_text(second.state, "✕ Key rejected")
    assert [request.bearer for request in tavily.calls] == [SECOND_KEY]
    driver.click(second.remove_button)
    assert "Key 2 …9xLm" in driver.click_dialog_button("Remove")
    await wait_until(lambda: len(credential.key_list.rows) == 1)
    assert get_saved_keys(api) == [(Key(tavily.key).id, "Work")]


async def test_replace_changes_one_key_and_can_be_canceled(open_window, tavily, api):
    api.settings.label_key("tavily", Key(tavily.key).id, "Work")
    driver = open_window()
    credential = driver.card.credential
    (key,) = credential.key_list.rows.values()
    driver.click(key.replace_button)
    driver.paste(credential.field, SECOND_KEY)
    driver.press(credential.field, Qt.Key.Key_Escape)
    assert credential.note.text() == "Saving adds this key."
    driver.click(key.replace_button)
    assert credential.note.text() == "Saving replaces “Work”."
    driver.click(driver.card.save_button)
    await driver.wait_for_text(driver.card.status_message, "Saved")
    assert get_saved_keys(api) == [(Key(SECOND_KEY).id, "Work")]
    assert tavily.key not in api.paths.key_file.read_text()


async def test_environment_key_has_no_remove_button(open_window, services, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", services["tavily"].key)
    driver = open_window()
    credential = driver.click_row("tavily").credential
    (key,) = credential.key_list.rows.values()
    assert not key.remove_button.isVisible()
    assert key.test_button.isVisible()
    assert credential.note.text() == "Key from the environment"


async def test_pool_quota_total_excludes_rejected_keys(open_window, tavily, api):
    tavily.keys.add(SECOND_KEY)
    tavily.used_in_other_accounts[SECOND_KEY] = 300
    api.settings.save_provider("tavily", Draft(pasted=f"{SECOND_KEY}, tvly-revoked"), add_keys=True)
    driver = open_window()
    usage = driver.window.providers_page.usage_panel
    await wait_until(lambda: usage.quota_rows)
    driver.click(list(driver.card.credential.key_list.rows.values())[2].test_button)
    await driver.wait_for_text(usage.quota_rows[0].amount, "1,360 of 2,000 credits left")
    assert sum(quota_row.isVisible() for quota_row in usage.quota_rows) == 1
    assert driver.get_provider_row("tavily").caption == "1,360 credits left"
    assert "Tavily: 1,360 credits left" in driver.tray.toolTip()
    assert any("1,360 of 2,000" in line for line in driver.tray.detail_lines.list_texts())


async def test_monetary_balance_has_no_quota_bar(open_window, services, api):
    save_key(api, "deepseek")
    driver = open_window()
    driver.click_row("deepseek")
    quota_row, *_rest = await wait_until(
        lambda: driver.window.providers_page.usage_panel.quota_rows
    )
    await driver.wait_for_text(quota_row.amount, " left")
    assert quota_row.bar.isHidden()
