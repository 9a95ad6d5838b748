"""Screenshots of a network error on the first run, and of the Network page."""

import os

from tests.support.drivers.proxies import run_proxy_server
from tests.support.waiting import wait_until


async def capture_screens(session):
    driver, window = session.driver, session.window
    window.resize(1280, 690)
    # The sandbox's proxy is dead, and loopback hosts bypass it.
    session.api.settings.configure(
        {f"providers.{id}.base_url": f"https://{id}.invalid" for id in ("tavily", "keenable")}
        | {"providers.anysearch.base_url": "https://anysearch.invalid"}
    )
    await driver.store.reload()
    card = window.show_first_run().free_card
    await session.capture("network-first-run")
    driver.click(card.button)
    await driver.wait_for_text(card.status_message, "✕")
    await session.capture("network-error")
    driver.click(card.status_message.action_button)
    dialog = window.settings_dialog
    page = dialog.network_page
    session.api.settings.configure({"use.search": "baidu, tavily"})
    driver.click(page.test_button)
    await wait_until(lambda: page.result_widgets)
    await session.capture("network-test", dialog)
    with run_proxy_server("socks5", session.dsh_home, None) as url:
        os.environ["SEARCHDECK_PROXY_PORTS"] = url.rpartition(":")[2]
        driver.click(page.modes.buttons[-1])
        driver.click(page.find_button)
        await wait_until(lambda: page.result_widgets)
        await session.capture("network-found", dialog)
    dialog.reject()
