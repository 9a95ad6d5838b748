"""Tests for the switches and the Test button on the Agents tab."""

from searchdeck.api import Switch
from searchdeck_gui.tabs.agents.agent_row import ConfigPreviewDialog
from tests.support.fixtures.agent_configs import install_agent
from tests.support.waiting import wait_until


async def open_agent_row(driver, agent_id):
    row = driver.window.show_tab("agents").rows[agent_id]
    await wait_until(row.isVisible)
    return row


async def wait_for_preview(row):
    dialogs = await wait_until(
        lambda: [dialog for dialog in row.findChildren(ConfigPreviewDialog) if dialog.isVisible()]
    )
    return dialogs[0]


async def test_switch_is_applied_only_after_its_preview_is_accepted(open_window, api, home, tavily):
    file = install_agent(home, "codex", "web_search = 'live'\n")
    api.agents.connect("codex")
    connected_text = file.read_text("utf-8")
    row = await open_agent_row(driver := open_window(), "codex")
    checkbox = row.switches.checkboxes[Switch.EXCLUSIVE]
    driver.click(checkbox)
    dialog = await wait_for_preview(row)
    assert 'web_search = "disabled"' in dialog.entry.toPlainText()
    dialog.reject()
    assert not checkbox.isChecked()
    assert file.read_text("utf-8") == connected_text

    driver.click(checkbox)
    driver.click((await wait_for_preview(row)).connect_button)
    await wait_until(checkbox.isChecked)
    assert file.read_text("utf-8").startswith('web_search = "disabled"\n')
    driver.click(checkbox)
    await wait_until(lambda: not checkbox.isChecked())
    assert file.read_text("utf-8") == connected_text


async def test_refused_switch_stays_off_and_shows_the_reason(open_window, home):
    file = install_agent(home, "qwen")
    row = await open_agent_row(driver := open_window(), "qwen")
    driver.click(checkbox := row.switches.checkboxes[Switch.EXCLUSIVE])
    await driver.wait_for_text(row.status_message, "built-in search stays on")
    assert not checkbox.isChecked()
    assert not file.exists()
    assert not (await open_agent_row(driver, "dsh")).switches.isVisible()


async def test_test_button_lists_tools_and_names_a_withheld_key(
    open_window, api, home, tavily, services, monkeypatch
):
    install_agent(home, "gemini")
    api.agents.connect("gemini")
    row = await open_agent_row(driver := open_window(), "gemini")
    driver.click(row.test_button)
    await driver.wait_for_text(row.status_message, "✓ The server started and offers web_search")
    monkeypatch.setenv("BRAVE_API_KEY", services["brave"].key)
    api.settings.configure({"use.search": "brave"})
    driver.click(row.test_button)
    await driver.wait_for_text(row.status_message, "does not pass BRAVE_API_KEY")
    assert tavily.searches == []
