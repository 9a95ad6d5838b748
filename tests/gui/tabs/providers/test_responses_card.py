"""Tests for the model selectors on the Responses provider's card."""

from PySide6.QtCore import Qt

from searchdeck.providers.dsh_environment import ModelChoice, ModelProvider
from tests.support.fakes.services.responses import MODELS, store_catalog
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until


async def test_model_and_effort_selectors_follow_selected_provider(open_window, services, api):
    base_url = f"{services['responses'].url}/v1"
    providers = [
        ModelProvider(id, id.title(), base_url, MODELS, "RELAY_KEY") for id in ("first", "second")
    ]
    store_catalog(api, *providers, conversation=ModelChoice("second", "thinker"))
    save_key(api, "responses")
    driver = open_window()
    card = driver.click_row("responses")
    mode, provider, model, effort = (
        card.editors.by_name[name].widget
        for name in ("mode", "model_provider", "model", "reasoning_effort")
    )
    assert not provider.isVisible()
    assert not card.save_button.isVisible()
    driver.press(mode, Qt.Key.Key_Down)
    assert [combo_box.currentText() for combo_box in (provider, model, effort)] == [
        "Second",
        "Thinker",
        "Model default",
    ]
    driver.press(effort, Qt.Key.Key_End)
    driver.press(model, Qt.Key.Key_Down)
    assert model.currentText() == "Plain"
    assert not effort.isVisible()
    assert effort.currentData() == ""
    driver.press(provider, Qt.Key.Key_Down)
    assert provider.currentText() == "First"
    assert model.currentText() == "Thinker"
    driver.click(card.test_button)
    await driver.wait_for_text(card.status_message, "Test passed")
    driver.click(card.use_button)
    await wait_until(lambda: driver.get_provider_row("responses").caption == "thinker")

    store_catalog(api, providers[1])
    await wait_until(lambda: provider.currentText() == "first (missing)")
    assert not card.save_button.isVisible()


async def test_responses_card_asks_to_start_dsh_before_its_first_run(open_window):
    driver = open_window()
    await driver.wait_for_text(driver.click_row("responses").terms, "start DeepSeek Harness once")
