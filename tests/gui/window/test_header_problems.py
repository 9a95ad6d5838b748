"""Tests that the header shows the most urgent problem, and the others behind a count."""

from contextlib import suppress

from PySide6.QtWidgets import QLabel, QPushButton

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure
from tests.support.fixtures.agent_configs import install_agent, read_server_entry
from tests.support.waiting import wait_until


def list_visible(driver, widget_class):
    widgets = driver.window.header.findChildren(widget_class)
    return [widget for widget in widgets if widget.isVisible()]


def list_texts(driver, widget_class):
    return sorted(widget.text() for widget in list_visible(driver, widget_class))


def click_header_button(driver, prefix):
    (button,) = (
        item for item in list_visible(driver, QPushButton) if item.text().startswith(prefix)
    )
    driver.click(button)


async def test_several_problems_show_one_action_and_each_is_fixed_from_the_list(
    open_window, api, home, tavily, baidu
):
    codex_file = install_agent(home, "codex")
    api.agents.connect("codex")
    codex_file.write_text("")
    api.settings.configure({"use.fetch": "exa", "use.search_chinese": "bocha"})
    api.settings.replace_keys("tavily", Draft(pasted="tvly-revoked"))
    with suppress(CallFailure):
        await api.calls.search("tides")
    driver = open_window()
    header = driver.window.header
    assert list_texts(driver, QPushButton) == ["3 more problems ▾", "Replace key", "Settings"]
    assert list_texts(driver, QLabel) == ["Search is unavailable", "Tavily rejected the key."]

    click_header_button(driver, "3 more")
    assert [row.action_button.text() for row in header.problem_list.visible_rows] == [
        "Add a key",
        "Reconnect",
        "Add a key",
    ]
    driver.click(header.problem_list.visible_rows[2].action_button)
    assert driver.card.title.text() == "Bocha"
    click_header_button(driver, "Reconnect")
    await driver.wait_for_text(header.count_button, "2 more problems")
    assert read_server_entry(codex_file, "codex")
    click_header_button(driver, "2 more")
    assert len(list_visible(driver, QLabel)) == 2

    click_header_button(driver, "Replace key")
    driver.paste(driver.card.credential.field, tavily.key)
    driver.click(driver.card.save_button)
    await driver.wait_for_text(header.headline, "Fetch is unavailable")
    assert list_texts(driver, QPushButton) == ["1 more problem ▾", "Add a key", "Settings"]


async def test_failure_shared_by_search_and_fetch_is_one_problem(open_window, api, tavily):
    api.agents.connect()
    api.settings.configure({"use.fetch": "tavily"})
    tavily.keys.clear()
    with suppress(CallFailure):
        await api.calls.search("tides")
    assert list_texts(open_window(), QPushButton) == ["Replace key", "Settings"]


async def test_unconnected_dsh_is_connected_from_the_list(open_window, api, tavily):
    api.settings.configure({"use.search": "exa"})
    driver = open_window()
    click_header_button(driver, "1 more problem")
    click_header_button(driver, "Connect")
    await wait_until(lambda: list_texts(driver, QPushButton) == ["Add a key", "Settings"])
    assert api.agents.get_status("dsh").is_connected
