"""Screenshots of the first run: initial, failed, testing without DSH, and finished."""

from tests.support.fakes.server import HANG
from tests.support.fixtures.agent_configs import install_agent
from tests.support.waiting import wait_until


async def capture_screens(session):
    driver, env_file = session.driver, session.dsh_home / ".env"
    env_file.write_text("DEEPSEEK_API_KEY=sk-0123456789abcdef\n")
    page = session.window.show_first_run()
    await session.capture("first-run")
    driver.paste(page.paste_card.field, "tvly-dev-mistyped0000")
    driver.click(page.paste_card.button)
    await driver.wait_for_text(page.paste_card.status_message, "✕")
    await session.capture("first-run-failed")

    page.paste_card.field.clear()
    env_file.unlink()
    session.dsh_home.rmdir()
    for agent_id in ("codex", "qwen"):
        install_agent(session.dsh_home.parent, agent_id)
    await driver.store.reload()
    await wait_until(lambda: page.agent_selector.checkboxes)
    session.services[next(iter(page.free_card.offer.route))].queued_responses.append(HANG)
    driver.click(page.free_card.button)
    await session.capture("first-run-testing")
    driver.click(page.free_card.status_message.action_button)
    await wait_until(page.free_card.button.isEnabled)
    driver.click(page.free_card.button)
    await wait_until(lambda: session.window.overlay_page is None)
    await session.capture("first-run-done")
