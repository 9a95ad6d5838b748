"""Tests for self-hosted servers, whose key is optional in the provider card."""

import pytest

from tests.support.waiting import wait_until


@pytest.mark.parametrize("provider_id", ["searxng", "firecrawl"])
async def test_self_hosted_provider_can_be_tested_and_selected_without_key(
    open_window, services, api, provider_id
):
    services[provider_id].keys = {None}
    driver = open_window()
    card = driver.click_row(provider_id)
    assert card.credential.field.isEnabled()
    assert card.test_button.isEnabled()
    driver.click(card.test_button)
    await driver.wait_for_text(card.status_message, "Test passed")
    driver.click(card.use_button)
    await wait_until(lambda: api.settings.read().use.search == (provider_id,))
