"""Screenshots of a reached budget, a deferred provider, savings and the spending settings."""

from tests.support.sandbox import save_key


async def capture_screens(session):
    for id in ("perplexity", "keenable"):
        save_key(session.api, id)
    route = {"use.search": "perplexity, keenable", "providers.perplexity.price": 410}
    session.api.settings.configure(route | {"spending.monthly_usd": 5})
    for _ in range(13):
        await session.api.calls.search("tides")
    session.window.show_tab("providers")
    await session.capture("budget-reached")
    session.window.show_setting("spending.monthly_usd")
    await session.capture("settings-spending", session.window.settings_dialog)
    session.window.settings_dialog.reject()

    for id in ("baidu", "bocha"):
        save_key(session.api, id)
    session.api.settings.configure(
        {"use.search": "baidu, keenable, bocha", "providers.baidu.daily_allowance": 2}
    )
    for number in range(4):
        await session.api.calls.search(f"tides {number}")
    await session.driver.store.reload()
    session.driver.click_row("baidu")
    await session.capture("deferred")
    session.window.show_tab("activity")
    await session.capture("savings")
