"""Tests for when the GUI refreshes quotas."""

from datetime import UTC, datetime, timedelta

from tests.support.waiting import wait_until


async def test_quota_is_refreshed_after_system_sleep(open_window, tavily, clock):
    driver = open_window()
    await wait_until(lambda: driver.get_provider_row("tavily").quota)
    tavily.credits_used, clock.fixed = 500, datetime.now(UTC) + timedelta(minutes=20)
    driver.store._poll_timer.timeout.emit()
    await wait_until(lambda: driver.get_provider_row("tavily").caption == "500 credits left")


async def test_refresh_reads_quota_without_searching(open_window, tavily):
    tavily.plan = "<b>Bold</b>"
    driver = open_window()
    usage = driver.window.providers_page.usage_panel
    (quota_row,) = await wait_until(lambda: usage.quota_rows)
    tavily.credits_used = 900
    driver.click(usage.refresh_button)
    await driver.wait_for_text(quota_row.amount, "100 of 1,000 credits left")
    assert quota_row.bar.quota.share_remaining == 0.1
    assert quota_row.origin.text() == "<b>Bold</b> · From Tavily, just now"
    assert quota_row.reset.text().startswith("Resets ")
    assert tavily.searches == []
