"""Screenshots at 1280x720 of adding a fallback, the option groups and a call's time breakdown."""

from msgspec.structs import replace

from tests.support.factories.ledger import make_attempt, make_call_record, record_calls
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until


async def capture_image_upload_question(session):
    card = session.window.show_first_run().paste_card
    await wait_until(card.field.isVisible)
    session.driver.paste(card.field, session.services["glm"].key)
    card.provider.setCurrentIndex(index := card.provider.findData("glm"))
    card.provider.activated.emit(index)
    await session.capture("first-run-glm")
    session.window.show_tab("providers")


async def capture_provider_forms(session):
    driver, page = session.driver, session.window.providers_page
    for provider_id in ("tavily", "baidu"):
        save_key(session.api, provider_id)
    session.api.settings.configure(
        {"use.search": "tavily", "use.search_chinese": "baidu", "desktop.offer_launcher": False}
    )
    await driver.store.reload()
    page.open_fallback_dialog()
    await session.capture("add-fallback", page.add_dialog)
    driver.choose_provider("keenable")
    await session.capture("keyless-fallback")
    driver.click(driver.click_row("baidu").advanced_button)
    await session.capture("option-groups")
    page.scroll_area.verticalScrollBar().setValue(560)
    await session.capture("option-groups-scrolled")


async def capture_time_breakdown(session):
    attempt = make_attempt("baidu", latency_seconds=0.2, wait_seconds=3.1, results=8)
    call = replace(make_call_record(session.api.now(), None, attempt), latency_seconds=3.4)
    record_calls(session.api, [make_call_record(session.api.now(), None), call])
    page = session.window.show_tab("activity")
    await wait_until(lambda: page.table.selected_row)
    await session.capture("time-breakdown")


async def capture_screens(session):
    session.window.resize(1280, 720)
    await capture_image_upload_question(session)
    await capture_provider_forms(session)
    await capture_time_breakdown(session)
