"""Tests for the country and language rule."""


async def test_invalid_code_is_rejected_and_valid_codes_are_saved(api, tavily, open_window):
    driver = open_window()
    rules = driver.window.providers_page.sidebar.rules
    await driver.wait_for_text(rules.locale_label, "Country: any · Language: any")
    driver.click(rules.locale_button)
    country, language = (editor.widget for editor in rules.dialog.editors.by_name.values())
    assert not rules.is_edited
    driver.paste(country, "Germany")
    driver.paste(language, "zh_cn")
    driver.click(rules.dialog.save_button)
    await driver.wait_for_text(rules.dialog.status_message, "“Country” must be a two-letter")
    assert api.settings.read().results.language == ""
    driver.paste(country, "de")
    driver.click(rules.dialog.save_button)
    await driver.wait_for_text(rules.locale_label, "Country: DE · Language: zh-CN")
