"""Screenshots of the tray panel in each state."""

from PySide6.QtCore import QPoint

from scripts.screenshots.screens.providers import configure_sample_route
from searchdeck.api import Draft


async def capture_screens(session):
    api, tray = session.api, session.driver.tray
    tray.show_panel(QPoint(0, 0))
    await session.capture("tray-panel-empty", tray.panel)
    configure_sample_route(session)
    api.settings.save_provider("zai", Draft(pasted=session.services["zai"].issued_token))
    await api.calls.refresh_quotas(in_background=False)
    await session.capture("tray-panel", tray.panel)
    session.services["tavily"].keys.clear()
    await api.calls.search("tides")
    await session.capture("tray-panel-degraded", tray.panel)
    api.settings.configure({"use.search": "tavily"})
    await session.capture("tray-panel-failing", tray.panel)
