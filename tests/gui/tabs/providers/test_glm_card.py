"""Tests for the GLM provider's card."""

from searchdeck.providers.services.glm.options import HOSTS
from searchdeck.results import Kind
from tests.support.fakes.services.glm import FakeGlm
from tests.support.waiting import wait_until


async def test_other_region_is_tried_on_click_then_used_for_search_and_fetch(
    open_window, api, monkeypatch
):
    with FakeGlm() as global_service, FakeGlm() as china_service:
        monkeypatch.setitem(HOSTS, "global", global_service.url)
        monkeypatch.setitem(HOSTS, "china", china_service.url)
        global_service.keys.clear()
        driver = open_window()
        card = driver.click_row("glm")
        assert card.editors.by_name["region"].widget.isVisible()
        await driver.wait_for_text(card.terms, "billed as one model call")
        await driver.wait_for_text(card.terms, "throttle or ban")
        driver.paste(card.credential.field, china_service.key)
        driver.click(card.test_button)
        await driver.wait_for_text(card.status_message.action_button, "Try mainland China")
        assert china_service.requests == []
        driver.click(card.status_message.action_button)
        await driver.wait_for_text(card.status_message.action_button, "Use for search and fetch")
        driver.click(card.status_message.action_button)
        await wait_until(lambda: driver.get_provider_row("glm").caption == "83% left")
    settings = api.settings.read()
    assert [settings.get_primary(kind) for kind in Kind] == ["glm", "glm"]
    assert settings.providers["glm"].region == "china"
    assert "bigmodel.cn" in card.key_link.toolTip()


async def test_team_key_is_confirmed_with_button(open_window, glm, api):
    glm.has_plan = False
    driver = open_window()
    card = driver.click_row("glm")
    driver.click(card.test_button)
    await driver.wait_for_text(card.status_message.action_button, "This is a plan key")
    assert glm.calls == []
    driver.click(card.status_message.action_button)
    await driver.wait_for_text(card.status_message, "Not saved yet")
    driver.click(card.save_button)
    await driver.wait_for_text(card.status_message, "Saved")
    assert (await api.calls.search("tides")).sources
