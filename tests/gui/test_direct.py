"""Tests the offer of Direct to an existing setup, and its card."""

import pytest

from searchdeck.results import Kind
from tests.support.fakes.site import FakeSite
from tests.support.fixtures.agent_configs import install_agent
from tests.support.waiting import wait_until


@pytest.mark.parametrize(
    ("button_name", "expected_route"),
    [("accept_button", ("direct", "tavily", "default")), ("decline_button", ("tavily", "default"))],
)
async def test_offer_changes_the_route_only_if_accepted_and_is_made_once(
    open_window, api, tavily, button_name, expected_route
):
    api.settings.configure({"desktop.offer_launcher": False, "use.fetch": "tavily, default"})
    driver = open_window()
    banner = driver.window.direct_banner
    await driver.wait_for_text(banner.message, "this computer's IP address")
    assert api.settings.read().use.fetch == ("tavily", "default")
    driver.click(getattr(banner, button_name))
    await wait_until(banner.isHidden)
    assert api.settings.read().use.fetch == expected_route
    api.settings.configure({"use.fetch": "tavily"})
    assert not api.first_run.is_direct_offer_due(api.get_overview())


async def test_offer_is_hidden_until_a_setup_exists(open_window, api):
    api.settings.configure({"desktop.offer_launcher": False})
    api.first_run.skip()
    driver = open_window()
    await driver.store.reload()
    assert driver.window.direct_banner.isHidden()
    api.settings.configure({"use.search": "baidu"})
    await wait_until(driver.window.direct_banner.isVisible)


async def test_header_says_when_other_agents_have_no_fetch_provider(open_window, api, home, baidu):
    install_agent(home, "codex")
    api.agents.connect("codex")
    api.settings.configure({"use.search": "baidu"})
    driver = open_window()
    (row,) = await wait_until(lambda: driver.window.header.problem_list.visible_rows)
    assert "no web_fetch" in row.label.text()
    api.first_run.accept_direct_offer()
    await wait_until(driver.window.header.problem_list.isHidden)


async def test_card_has_no_search_options_and_tests_with_a_fetch(open_window, api):
    with FakeSite() as proxy:
        api.settings.configure({"use.fetch": "direct", "network.proxy": proxy.url})
        driver = open_window()
        driver.window.providers_page.show_provider("direct", Kind.FETCH)
        assert not {"max_results", "price"} & driver.card.editors.by_name.keys()
        driver.click(driver.card.test_button)
        await driver.wait_for_text(driver.card.status_message, "Direct could not fetch")
        assert proxy.paths == ["example.com:443"]
