"""Tests for the link from a provider's card to its API key page."""

import pytest
from PySide6.QtCore import QObject, QUrl, Slot
from PySide6.QtGui import QDesktopServices

from tests.support.waiting import wait_until


@pytest.fixture
def opened_links():
    class Browser(QObject):
        @Slot(QUrl)
        def open(self, url):
            links.append(url.toString())

    links, browser = [], Browser()
    QDesktopServices.setUrlHandler("https", browser, "open")
    yield links
    QDesktopServices.unsetUrlHandler("https")


async def test_key_link_opens_provider_url(open_window, tavily, opened_links):
    driver = open_window()
    await wait_until(lambda: driver.get_provider_row("tavily").quota)
    driver.click(driver.card.key_link)
    assert opened_links == ["https://app.tavily.com"]
