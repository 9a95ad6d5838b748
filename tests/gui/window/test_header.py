"""Tests for the header's status and its remedy buttons, which focus the relevant field or perform
the action.
"""

from contextlib import suppress

import pytest
from PySide6.QtCore import Qt

from searchdeck.api import Remedy, RemedyAction
from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from searchdeck.results import Kind
from tests.support.fixtures.agent_configs import install_agent
from tests.support.waiting import wait_until


async def click_remedy(driver, label):
    button = driver.window.header.action_button
    await driver.wait_for_text(button, label)
    driver.click(button)


async def run_failing_search(api, service, cause):
    service.queued_responses.append(service.make_error_response(cause))
    with suppress(CallFailure):
        await api.calls.search("tides")


async def test_raise_cap_remedy_focuses_cap_field_from_another_tab(open_window, tavily, baidu, api):
    api.settings.configure({"use.search": "tavily, baidu", "providers.tavily.daily_cap": 1})
    api.settings.configure({"use.fetch": "default"})
    await api.calls.search("tides")
    driver = open_window()
    header = driver.window.header
    assert header.headline.text() == "Searching with Baidu, not Tavily"
    assert header.status_icon.tone == "warning"
    assert "1 call per day" in header.detail.text()
    assert driver.get_provider_row("tavily").badge == "Unavailable"
    assert driver.get_provider_row("baidu").badge == "Active"
    driver.click_row("baidu")
    driver.click(driver.window.tab_bar.buttons["agents"])
    await click_remedy(driver, "Raise the cap")
    field = driver.card.editors.by_name["daily_cap"].widget
    await wait_until(lambda: field.hasFocus() and not field.visibleRegion().isEmpty())
    driver.press(field, Qt.Key.Key_9)
    driver.press(field, Qt.Key.Key_Return)
    await driver.wait_for_text(header.headline, "Searching with Tavily")
    assert header.status_icon.tone == "good"
    assert not header.count_button.isVisible()
    assert api.settings.read().providers["tavily"].daily_cap == 9


async def test_replace_key_remedy_replaces_rejected_key(open_window, tavily, api):
    api.settings.replace_keys("tavily", Draft(pasted="tvly-revoked"))
    with suppress(CallFailure):
        await api.calls.search("tides")
    driver = open_window()
    assert driver.window.header.status_icon.tone == "bad"
    await click_remedy(driver, "Replace key")
    await wait_until((field := driver.card.credential.field).hasFocus)
    driver.paste(field, tavily.key)
    driver.press(field, Qt.Key.Key_Return)
    await driver.wait_for_text(driver.window.header.headline, "Searching with Tavily")
    assert len(api.settings.read().saved_keys["tavily"]) == 1


async def test_unhealthy_fetch_route_shows_status_and_remedy(open_window, tavily, api):
    api.settings.set_primary("exa", Kind.FETCH)
    await api.calls.search("tides")
    driver = open_window()
    header = driver.window.header
    assert header.status_icon.tone == "bad"
    assert header.headline.text() == "Fetch is unavailable"
    assert header.detail.text() == "Exa has no key."
    await click_remedy(driver, "Add a key")
    assert driver.window.providers_page.sidebar.kind == Kind.FETCH
    assert driver.card.title.text() == "Exa"
    await wait_until(driver.card.credential.field.hasFocus)


async def test_add_fallback_remedy_adds_provider_when_primary_is_exhausted(
    open_window, tavily, baidu, api
):
    api.settings.configure({"use.fetch": "default"})
    tavily.credits_used = 1000
    await run_failing_search(api, tavily, Cause.SPENT)
    driver = open_window()
    await click_remedy(driver, "Add a fallback")
    driver.choose_provider("baidu")
    await driver.wait_for_text(driver.window.header.headline, "Searching with Baidu, not Tavily")


async def test_try_now_remedy_sends_one_search_and_clears_cooldown(open_window, tavily, baidu, api):
    api.settings.add_fallback("baidu", Kind.SEARCH)
    await run_failing_search(api, tavily, Cause.OUTAGE)
    driver = open_window()
    await click_remedy(driver, "Retry now")
    driver.click(driver.window.header.action_button)
    await driver.wait_for_text(driver.window.header.headline, "Searching with Tavily")
    assert len(tavily.calls) == 2


async def test_sign_in_remedy_signs_in_and_offers_account(open_window, services, api):
    api.settings.set_primary("zai", Kind.FETCH)
    services["zai"].consent = "ready"
    api.agents.connect()
    driver = open_window()
    await click_remedy(driver, "Sign in")
    driver.click(driver.window.providers_page.sidebar.tabs[Kind.SEARCH])
    await driver.wait_for_text(driver.card.status_message.action_button, "Test and use")
    await wait_until(driver.card.credential.sign_in_button.isHidden)
    driver.click(driver.card.status_message.action_button)
    await driver.wait_for_text(driver.window.header.headline, "Searching with Z.AI account")


async def test_remedy_selects_another_provider_without_dsh(open_window, baidu, dsh_home):
    dsh_home.rmdir()
    driver = open_window()
    await click_remedy(driver, "Pick a provider")
    driver.choose_provider("baidu")
    await driver.wait_for_text(driver.window.header.headline, "Searching with Baidu")


async def test_other_remedies_open_their_field_dialog_or_action(
    open_window, tavily, api, monkeypatch
):
    driver, restarts = open_window(), []
    window = driver.window
    monkeypatch.setattr(api.usage, "accept_lost_counts", lambda: restarts.append(True))

    def apply_remedy(action, provider="tavily", option=None):
        window.apply_remedy(Remedy(action=action, provider=provider, option=option), Kind.SEARCH)

    apply_remedy(RemedyAction.LOWER_RESERVE, option="reserve_percent")
    await wait_until(driver.card.editors.by_name["reserve_percent"].widget.hasFocus)
    apply_remedy(RemedyAction.CHECK_SETTINGS, "searxng")
    await wait_until(driver.card.editors.by_name["base_url"].widget.hasFocus)
    apply_remedy(RemedyAction.RESTART_COUNTS)
    await wait_until(lambda: restarts)
    apply_remedy(RemedyAction.CONNECT, "default")
    await driver.wait_for_text(window.header.dsh_line.label, "Connected")
    apply_remedy(RemedyAction.OPEN_DOCTOR)
    assert window.doctor_dialog.isVisible()
    window.doctor_dialog.reject()
    apply_remedy(RemedyAction.RAISE_BUDGET, option="spending.monthly_usd")
    await wait_until(window.settings_dialog.editors.by_name["spending.monthly_usd"].widget.hasFocus)


@pytest.mark.parametrize("directory", ["长" * 100, "ab/" * 2000], ids=["name", "path"])
async def test_overlong_dsh_home_is_reported_as_not_found(open_window, api, home, directory):
    driver = open_window()
    api.settings.configure({"dsh.home": home.anchor + directory})
    await driver.wait_for_text(driver.window.header.dsh_line.label, "was not found")
    assert api.plan_import().is_empty
    assert driver.window.header.heightForWidth(driver.window.width()) < 200


async def test_default_fetch_route_is_not_error_without_dsh(open_window, tavily, api, home):
    install_agent(home, "codex", "")
    api.agents.connect("codex")
    api.settings.configure({"use.fetch": "default"})
    driver = open_window()
    header = driver.window.header
    await driver.wait_for_text(header.dsh_line.label, "Codex is connected")
    (row,) = header.problem_list.visible_rows
    assert "Codex: no web_fetch" in row.label.text()
    assert not header.connect_button.isVisible()
    problems = [finding.problem for finding in api.run_checks().findings if finding.is_fault]
    assert problems == ["The proxy is unreachable."], (
        "expected only the sandbox's unreachable proxy"
    )


async def test_unavailable_chinese_query_provider_is_reported(open_window, tavily, api):
    api.settings.configure({"use.search_chinese": "baidu"})
    await api.calls.search("tides")
    driver = open_window()
    header = driver.window.header
    (row,) = header.problem_list.visible_rows
    await driver.wait_for_text(row.label, "Chinese queries skip Baidu. Baidu has no key")
    assert header.status_icon.tone == "good"
