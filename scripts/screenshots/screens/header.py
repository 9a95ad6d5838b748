"""Screenshots of the header and the tray menu: before setup, healthy, and with several problems."""

import asyncio

from searchdeck.results import Kind
from tests.support.drivers.dsh import DshDriver
from tests.support.fixtures.agent_configs import install_agent
from tests.support.sandbox import save_key


async def capture_screens(session):
    api, driver, home = session.api, session.driver, session.dsh_home.parent
    session.window.resize(1280, 720)
    api.settings.configure({"desktop.offer_launcher": False})
    await session.capture("header-before-setup")
    for provider_id in ("tavily", "baidu"):
        save_key(api, provider_id)
    api.settings.configure({"use.search": "tavily, baidu"})
    api.agents.connect()
    with DshDriver(session.dsh_home, home) as dsh:
        await asyncio.to_thread(dsh.search, "tides")
    await session.capture("header-dsh-closed")
    await session.capture("tray-menu", driver.tray.menu)

    codex_file = install_agent(home, "codex")
    api.agents.connect("codex")
    codex_file.write_text("")
    api.settings.set_primary("exa", Kind.FETCH)
    api.settings.configure({"use.search_chinese": "bocha"})
    session.services["tavily"].keys.clear()
    await api.calls.search("currents")
    await session.capture("header-problems")
    driver.tray.menu.adjustSize()
    await session.capture("tray-menu-problems", driver.tray.menu)
    driver.click(session.window.header.count_button)
    await session.capture("header-problems-expanded")
