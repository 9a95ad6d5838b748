"""Tests for the Z.AI provider's card."""

from tests.support.fakes.services.zai import CONSENT_URL
from tests.support.waiting import wait_until


async def test_sign_in_shows_token_age_and_quota_in_tray(open_window, services):
    driver, gateway = open_window(), services["zai"]
    card = driver.click_row("zai")
    await driver.wait_for_text(card.terms, "names ZCode")
    driver.click(card.credential.sign_in_button)
    await driver.wait_for_text(card.credential.url_field, CONSENT_URL)
    driver.click(card.credential.sign_in_button)
    await wait_until(lambda: card.credential.sign_in_button.text() == "Sign in")

    gateway.consent = "ready"
    driver.click(card.credential.sign_in_button)
    summary = "token 42m old · Start Plan · GLM-5.3 450K left LOW · resets 5h 3m"
    await driver.wait_for_text(driver.window.providers_page.usage_panel.summary, summary)
    assert summary in driver.tray.toolTip()
    assert any("Token 42m old" in line for line in driver.tray.detail_lines.list_texts())
    await driver.wait_for_text(driver.window.providers_page.usage_panel.account, "you@example.com")
    assert not card.use_button.isEnabled()

    gateway.allows_other_clients = False
    driver.click(card.test_button)
    await driver.wait_for_text(card.status_message, "only in its own app")
    await wait_until(lambda: driver.get_provider_row("zai").caption == "Quota only")
    assert summary in driver.tray.toolTip()
    driver.click(card.credential.sign_out_button)
    await wait_until(lambda: driver.get_provider_row("zai").caption == "Not signed in")
