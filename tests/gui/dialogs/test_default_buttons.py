"""Tests that Enter in a dialog performs the action that the dialog was opened for."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog

from tests.support.fixtures.agent_configs import install_agent
from tests.support.waiting import wait_until


async def test_enter_saves_chinese_query_rule(open_window, tavily, baidu, api):
    driver = open_window()
    rules = driver.window.providers_page.sidebar.rules
    driver.click(rules.chinese_button)
    driver.click(checkbox := rules.dialog.checkboxes["baidu"])
    driver.press(checkbox, Qt.Key.Key_Return)
    await wait_until(rules.dialog.isHidden)
    assert api.settings.read().use.search_chinese == ("baidu",)


async def test_enter_on_checkbox_saves_settings(open_window, api):
    driver = open_window()
    driver.click(driver.window.header.settings_button)
    dialog = driver.window.settings_dialog
    driver.click(checkbox := dialog.editors.by_name["desktop.notifications"].widget)
    driver.press(checkbox, Qt.Key.Key_Return)
    await wait_until(dialog.isHidden)
    assert not api.settings.read().desktop.notifications


async def test_enter_runs_import(open_window, dsh_home, api):
    (config_path := dsh_home / "web-search-providers/user-config.json").parent.mkdir()
    config_path.write_text('{"tavilySearchDepth": "advanced"}')
    driver = open_window()
    (dialog := driver.window.import_dialog).present()
    await wait_until(dialog.import_button.isEnabled)
    driver.press(dialog.report, Qt.Key.Key_Return)
    await driver.wait_for_text(dialog.status_message, "Imported")
    assert api.settings.read().providers["tavily"].search_depth == "advanced"


async def test_enter_in_config_preview_connects_agent(open_window, home, tavily, api):
    install_agent(home, "codex")
    driver = open_window()
    driver.click(driver.window.tab_bar.buttons["agents"])
    row = driver.window.show_tab("agents").rows["codex"]
    await wait_until(row.change_button.isVisible)
    driver.click(row.change_button)
    dialog = await wait_until(lambda: row.findChild(QDialog))
    driver.press(dialog.entry, Qt.Key.Key_Return)
    await wait_until(lambda: api.agents.get_status("codex").has_entry)
