"""Tests the card of a provider whose key is only in the environment of an MCP agent."""

from searchdeck.results import Caller


async def test_card_names_agent_that_has_key(api, services, open_window, monkeypatch):
    exa = services["exa"]
    api.settings.configure({"use.search": "exa", "providers.exa.base_url": exa.url})
    monkeypatch.setenv("EXA_API_KEY", exa.key)
    await api.calls.search("tides", caller=Caller(name="codex-mcp-client", may_prompt=False))
    monkeypatch.delenv("EXA_API_KEY")
    driver = open_window()
    driver.click(driver.card.test_button)
    await driver.wait_for_text(driver.card.status_message, "visible only to Codex")
    assert len(exa.calls) == 1
