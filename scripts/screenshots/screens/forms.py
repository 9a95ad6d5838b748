"""Screenshots of the provider forms that have more fields than a key."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from searchdeck.providers.dsh_environment import ModelProvider
from tests.support.fakes.services.responses import MODELS, store_catalog
from tests.support.waiting import wait_until


async def capture_zai_forms(session):
    driver, glm, gateway = session.driver, session.services["glm"], session.services["zai"]
    card, glm.has_plan = driver.click_row("glm"), False
    driver.paste(card.credential.field, glm.key)
    await session.run_provider_test("✕")
    await session.capture("glm-no-plan")
    glm.has_plan = True
    driver.click(card.save_button)
    await wait_until(lambda: driver.get_provider_row("glm").quota)
    await session.capture("glm")
    card = driver.click_row("zai")
    driver.click(card.credential.sign_in_button)
    await wait_until(card.credential.url_field.isVisible)
    await session.capture("signing-in")
    gateway.consent, gateway.allows_other_clients = "ready", False
    await wait_until(lambda: driver.get_provider_row("zai").quota)
    await session.capture("signed-in")
    await session.run_provider_test("✕")
    await session.capture("quota-only")
    driver.tray.menu.adjustSize()
    await session.capture("tray-menu", driver.tray.menu)


async def capture_harness_model_form(session):
    store_catalog(session.api, ModelProvider("relay", "My relay", "https://m.example", MODELS))
    await session.driver.store.reload()
    for name in ("mode", "model"):
        session.driver.press(
            session.driver.click_row("responses").editors.by_name[name].widget, Qt.Key.Key_Down
        )
    await session.capture("harness-model")
    session.driver.controller.quit()
    await session.capture("unsaved", question := session.window.findChild(QMessageBox))
    question.reject()


async def capture_screens(session):
    session.driver.click(session.window.launcher_banner.decline_button)
    await capture_zai_forms(session)
    await capture_harness_model_form(session)
