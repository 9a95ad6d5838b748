"""Tests the Network page, and the buttons that lead to it from each network error."""

import pytest

from tests.support.fakes.forwarding import ProxiedTavily
from tests.support.fakes.server import RESET, Response
from tests.support.sandbox import reserve_closed_port
from tests.support.waiting import wait_until

SYSTEM_INDEX, NONE_INDEX, CUSTOM_INDEX = range(3)


class ConnectProxy(ProxiedTavily):
    """A `ProxiedTavily` that accepts CONNECT, as proxy detection requires."""

    def handle_request(self, request):
        return Response(b"") if request.method == "CONNECT" else super().handle_request(request)


@pytest.fixture
def proxy(api, services, monkeypatch):
    """Yield a detectable proxy, which is the only way to reach Tavily. Keenable is unreachable."""
    api.settings.configure(
        {
            "providers.tavily.base_url": ProxiedTavily.base_url,
            "providers.keenable.base_url": "https://keenable.invalid",
        }
    )
    monkeypatch.delenv("HTTPS_PROXY")
    with ConnectProxy() as server:
        monkeypatch.setenv("SEARCHDECK_PROXY_PORTS", str(server.port))
        yield server


async def use_found_proxy(driver):
    dialog = driver.window.settings_dialog
    page = dialog.network_page
    driver.click(page.find_button)
    await driver.wait_for_text(page.status_message, "Found on this computer")
    await wait_until(page.result_widgets[0].isVisible)
    driver.click(page.result_widgets[0])
    await driver.wait_for_text(page.status_message, "Reachable providers: 1 of")
    assert page.result_widgets[0].text().startswith("✓ Tavily · ")
    assert " ms · through the proxy 127.0.0.1:" in page.result_widgets[0].text()
    driver.click(dialog.save_button)
    await wait_until(dialog.isHidden)


def open_network_page(driver):
    driver.click(driver.window.header.settings_button)
    dialog = driver.window.settings_dialog
    driver.click(next(button for button in dialog.tabs.buttons if button.text() == "Network"))
    return dialog, dialog.network_page


async def test_first_run_behind_proxy_succeeds_through_error_button(open_window, api, proxy):
    driver = open_window(show_first_run=True)
    card = driver.window.overlay_page.free_card
    driver.click(card.button)
    await driver.wait_for_text(card.status_message, "host not found: tavily.invalid")
    driver.click(card.status_message.action_button)
    assert proxy.requests == []
    await use_found_proxy(driver)
    assert proxy.searches == []
    assert card.status_message.isHidden()
    driver.click(card.button)
    await wait_until(lambda: driver.window.overlay_page is None)
    assert api.settings.read().network.proxy == proxy.url
    assert len(proxy.searches) == 1


async def test_dead_proxy_is_replaced_through_header_button(open_window, api, tavily, proxy, cli):
    with reserve_closed_port() as closed_address:
        api.settings.configure({"network.proxy": closed_address})
        for _search_number in range(3):
            cli("search", "tides", status=1)
        driver = open_window()
        button = driver.window.header.action_button
        await driver.wait_for_text(button, "Network settings")
        driver.click(button)
        page = driver.window.settings_dialog.network_page
        assert page.address.text() == f"http://{closed_address}"
        driver.click(page.test_button)
        await driver.wait_for_text(page.status_message, "0 of 1")
        assert page.result_widgets[0].text().endswith("connection refused")
        await use_found_proxy(driver)
    assert not api.get_overview().unhealthy_routes
    assert "About tides" in cli("search", "tides").stdout


async def test_provider_test_failure_opens_network_page(open_window, tavily, proxy):
    driver = open_window()
    driver.click(driver.card.test_button)
    await driver.wait_for_text(driver.card.status_message, "host not found")
    driver.click(driver.card.status_message.action_button)
    assert driver.window.settings_dialog.network_page.isVisible()


async def test_failed_quota_refresh_opens_network_page(open_window, tavily, proxy):
    driver = open_window()
    panel = driver.window.providers_page.usage_panel
    await driver.wait_for_text(panel.note, "could not be reached")
    driver.click(panel.network_button)
    assert driver.window.settings_dialog.network_page.isVisible()


async def test_failed_call_in_activity_opens_network_page(open_window, tavily, proxy, cli):
    with reserve_closed_port() as closed_address:
        cli("search", "tides", status=1, env={"HTTP_PROXY": closed_address})
    driver = open_window()
    button = driver.window.show_tab("activity").detail.network_button
    await wait_until(button.isVisible)
    driver.click(button)
    assert driver.window.settings_dialog.network_page.isVisible()


async def test_invalid_url_is_not_saved_and_modes_are(open_window, api, tavily):
    driver = open_window()
    dialog, page = open_network_page(driver)
    driver.click(page.find_button)
    await driver.wait_for_text(page.status_message, "No local proxy found")
    driver.click(page.modes.buttons[CUSTOM_INDEX])
    driver.paste(page.address, "ftp://nowhere")
    driver.click(dialog.save_button)
    await driver.wait_for_text(dialog.status_message, "Invalid proxy URL")
    assert api.settings.read().network.proxy == "system"
    for mode_index, expected in ((NONE_INDEX, "direct"), (SYSTEM_INDEX, "system")):
        driver.click(page.modes.buttons[mode_index])
        driver.click(dialog.save_button)
        await wait_until(dialog.isHidden)
        assert api.settings.read().network.proxy == expected
        open_network_page(driver)
        assert page.modes.buttons[mode_index].isChecked()


async def test_error_banner_opens_network_page_and_clears_on_save(open_window, tavily, proxy):
    driver = open_window()
    banner = driver.window.error_banner
    await driver.wait_for_text(driver.window.header.action_button, "Test")
    driver.click(driver.window.header.action_button)
    await driver.wait_for_text(banner.message, "host not found")
    driver.click(banner.network_button)
    await use_found_proxy(driver)
    assert banner.isHidden()


async def test_passing_test_offers_retry_that_ends_failure(open_window, api, tavily, cli):
    tavily.queued_responses.extend([RESET] * 20)
    for _search_number in range(3):
        cli("search", "tides", status=1)
    tavily.queued_responses.clear()
    driver = open_window()
    await driver.wait_for_text(driver.window.header.action_button, "Network settings")
    driver.click(driver.window.header.action_button)
    page = driver.window.settings_dialog.network_page
    driver.click(page.test_button)
    await driver.wait_for_text(page.status_message.action_button, "Retry now")
    assert tavily.searches == []
    driver.click(page.status_message.action_button)
    await driver.wait_for_text(page.status_message, "Tavily has recovered")
    assert not api.get_overview().unhealthy_routes
