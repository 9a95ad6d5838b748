"""Tests that the header, the tray and `status --json` match what the real DSH experiences."""

import asyncio
import json

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from tests.support.drivers.dsh import BUILT_IN_RESULT_URL
from tests.support.waiting import wait_until

HEALTH_COLORS = {
    "ok": ("good", "#55d398"),
    "degraded": ("warning", "#f5b04d"),
    "failing": ("bad", "#ff6b6b"),
}


async def test_each_failure_shows_same_color_text_and_remedy_in_all_views(
    api, tavily, baidu, start_dsh, open_window, cli
):
    async def search():
        return await asyncio.to_thread(dsh.search, "tides")

    async def assert_all_views_show(health, active_provider, headline, reason=None, remedy=None):
        header, tray = driver.window.header, driver.tray
        await driver.wait_for_text(header.headline, headline)
        await wait_until(lambda: (reason or "") in header.detail.text())
        await wait_until(lambda: header.status_icon.tone != "muted")
        assert (header.status_icon.tone, tray.icon_view_model.state.color) == HEALTH_COLORS[health]
        button = header.action_button
        assert button.text() == tray.remedy_action.text() == (remedy or "")
        assert button.isVisible() == tray.remedy_action.isVisible() == bool(remedy)
        assert (headline if remedy else "Tavily") in tray.toolTip()
        process = await asyncio.to_thread(cli, "status", "--json")
        route = json.loads(process.stdout)["search"]
        assert route["health"] == health
        assert route["answering"] == active_provider
        assert route["remedy"] == remedy
        assert (reason or "") in (route["reason"] or "")

    async def assert_healthy():
        await assert_all_views_show("ok", "tavily", "Searching with Tavily")

    api.settings.configure({"use.fetch": "default", "providers.tavily.daily_cap": 1})
    api.agents.connect()
    dsh, driver, notifications = start_dsh(), open_window(), []
    driver.store.can_alert = True
    driver.store.alert_raised.connect(notifications.append)
    await driver.wait_for_text(driver.window.header.detail, "Not tested yet")

    # A reached cap blocks every search.
    assert [(await search()).error_code for _ in range(2)] == [None, "WEB_PROVIDER_ERROR"]
    await assert_all_views_show(
        "failing", None, "Search is unavailable", "1 call per day", "Raise the cap"
    )
    assert api.activity.list_calls(1)[0].outcome == "capped"
    assert len(notifications) == 1
    assert "Your cap for Tavily" in cli("doctor", status=1).stdout
    api.settings.configure({"providers.tavily.daily_cap": 0})
    await assert_healthy()
    assert notifications[1:] == ["Search has recovered. Searching with Tavily."]

    # Every provider on the route fails.
    api.settings.configure({"use.search": "tavily, baidu"})
    for service in (tavily, baidu):
        service.queued_responses.append(service.make_error_response(Cause.OUTAGE))
    assert (await search()).error_code
    await assert_all_views_show(
        "failing", None, "Search is unavailable", "Baidu returned a server error", "Retry now"
    )
    driver.click(driver.window.header.action_button)
    await assert_healthy()

    # Testing a mistyped key does not count as a provider failure.
    with pytest.raises(CallFailure, match="rejected"):
        await api.calls.test_provider("tavily", Draft(pasted="mistyped"))
    assert api.usage.get_totals("tavily").failures == {"outage": 1}
    await assert_healthy()

    # A revoked key, and then a second one that works.
    api.settings.configure({"use.search": "tavily"})
    tavily.keys = {"second"}
    assert (await search()).error_code
    await assert_all_views_show(
        "failing", None, "Search is unavailable", "rejected the key", "Replace key"
    )
    assert "Key rejected" in driver.get_provider_row("tavily").caption
    api.settings.save_provider("tavily", Draft(pasted="second"), add_keys=True)
    await driver.wait_for_text(driver.window.header.detail, "Not tested yet")
    assert (await search()).error_code is None
    await assert_healthy()

    # The primary's quota is exhausted, so DSH's billed search responds.
    api.settings.remove_keys("tavily", api.settings.read().saved_keys["tavily"][0].id)
    api.settings.configure({"use.search": "tavily, default"})
    tavily.spent_keys.add("second")
    tavily.credits_used = 1000
    assert BUILT_IN_RESULT_URL in (await search()).text
    await assert_all_views_show(
        "degraded",
        "default",
        "Searching with Default, not Tavily",
        "Default is billed",
        "Add a key",
    )
    assert "Default is billed" in notifications[-1]
