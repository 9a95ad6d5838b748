"""Tests that the header and tray are green only with evidence that the route works."""

from PySide6.QtCore import Qt

from searchdeck.results import Caller
from searchdeck_gui.tray.icon import IconState
from tests.support.drivers.gui import open_panel
from tests.support.fakes.server import Response
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until

GEMINI = Caller(name="gemini-cli-mcp-client", may_prompt=False)


async def test_untested_route_is_neutral_until_test_succeeds(open_window, tavily):
    driver = open_window()
    header, tray = driver.window.header, driver.tray
    assert (header.status_icon.tone, header.detail.text()) == ("muted", "Not tested yet")
    assert tray.icon_view_model.state is IconState.UNTESTED
    assert header.action_button.text() == "Test"
    (key_row,) = driver.card.credential.key_list.rows.values()
    assert key_row.state.text().startswith("Not tested yet")
    driver.click(header.action_button)
    await wait_until(lambda: header.status_icon.tone == "good")
    assert key_row.state.text().startswith("✓ Ready")
    assert not header.action_button.isVisible()
    assert tray.icon_view_model.state is not IconState.UNTESTED


async def test_panel_offers_test_for_untested_route(open_window, tavily):
    driver = open_window()
    status_row = open_panel(driver).status
    assert (status_row.status_icon.tone, status_row.detail.text()) == ("muted", "Not tested yet")
    driver.click(status_row.remedy_button)
    await wait_until(lambda: driver.window.header.status_icon.tone == "good")


async def test_observed_misses_turn_views_amber_until_retry(open_window, api, tavily, baidu):
    api.settings.configure({"use.search": "tavily, baidu"})
    for _ in range(3):
        tavily.queued_responses.append(Response(b"{}", 400))
        await api.calls.search("tides", caller=GEMINI)
    driver = open_window()
    header = driver.window.header
    assert header.headline.text() == "Gemini CLI is searching with Baidu, not Tavily"
    assert header.status_icon.tone == "warning"
    assert driver.tray.icon_view_model.state is IconState.DEGRADED
    assert driver.get_provider_row("baidu").badge == "Active"
    driver.click(header.action_button)
    await wait_until(lambda: header.status_icon.tone == "good")


async def test_fetch_remedy_retries_with_a_fetch(open_window, api, tavily):
    save_key(api, "exa")
    api.settings.configure({"use.fetch": "tavily, exa"})
    tavily.queued_responses.append(Response(b"{}", 500))
    await api.calls.fetch("https://a.example/")
    header = (driver := open_window()).window.header
    driver.click(header.action_button)
    await wait_until(lambda: header.headline.text() == "Searching with Tavily")
    assert [call.kind for call in api.activity.list_calls(5)] == ["fetch", "fetch"]


async def test_saving_wrong_key_reports_free_check_and_keeps_key(open_window, api, tavily):
    driver = open_window()
    card = driver.card
    card.credential.start_replacing(api.settings.read().saved_keys["tavily"][0].id)
    driver.paste(card.credential.field, "tvly-mistyped")
    driver.press(card.credential.field, Qt.Key.Key_Return)
    await driver.wait_for_text(card.status_message, "Tavily rejected the key")
    await driver.wait_for_text(driver.window.header.headline, "Search is unavailable")
    assert "tvly-mistyped" in api.paths.key_file.read_text()
    assert api.activity.list_calls(5) == []


async def test_wrong_key_is_reported_if_the_status_changes_before_the_check_returns(
    open_window, api, tavily, monkeypatch
):
    driver, refresh_quotas = open_window(), api.calls.refresh_quotas

    async def refresh_quotas_and_status(*arguments, **options):
        failures = await refresh_quotas(*arguments, **options)
        await driver.store.reload()
        return failures

    monkeypatch.setattr(api.calls, "refresh_quotas", refresh_quotas_and_status)
    driver.card.credential.start_replacing(None)
    driver.paste(driver.card.credential.field, "tvly-mistyped")
    driver.click(driver.card.save_button)
    await driver.wait_for_text(driver.card.status_message, "Tavily rejected the key")
