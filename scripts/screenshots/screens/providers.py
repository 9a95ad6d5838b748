"""Screenshots of the Providers tab: empty, in use, and with errors."""

import asyncio
import random
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace
from PySide6.QtCore import QSize

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure
from searchdeck.ledger.requests import RequestRepository
from searchdeck.settings.key import Key
from searchdeck.storage.database import Database
from tests.support.drivers.dsh import DshDriver
from tests.support.factories.ledger import make_request_record
from tests.support.fakes.server import HANG
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until

README_WINDOW_SIZE = QSize(1100, 780)
PERSONAL_KEY, WORK_KEY = "tvly-dev-4Xq81LmZp0aa7Rt2k3Qa", "tvly-dev-7Hc20BnWs5ee1Yu69xLm"


def record_sample_history(paths, services):
    rng, now = random.Random(7), datetime.now(UTC)
    with closing(Database(paths)) as database:

        def record(provider, at, outcome="ok"):
            key_id, latency = (
                Key(PERSONAL_KEY if provider == "tavily" else services[provider].key).id,
                rng.uniform(0.6, 1.2),
            )
            request = make_request_record(at, provider, key_id, outcome, latency)
            RequestRepository(database).insert_request(replace(request, estimate=0, currency="USD"))

        for days_ago in reversed(range(30)):
            at = now - timedelta(days=days_ago, minutes=2)
            for _ in range(rng.randint(0, 4) if at.weekday() == 6 else rng.randint(8, 30)):
                record("tavily", at, "timeout" if rng.random() < 0.03 else "ok")
        for _ in range(19):
            record("baidu", now - timedelta(minutes=3))


async def capture_empty_state(session):
    driver = session.driver
    await session.capture("empty")
    driver.click(session.window.launcher_banner.decline_button)
    driver.click(session.window.providers_page.sidebar.add_button)
    await session.capture("add-provider", session.window.providers_page.add_dialog)
    driver.choose_provider("tavily")
    driver.paste(driver.card.credential.field, "tvly-dev-mistyped0000")
    session.services["tavily"].queued_responses.append(HANG)
    driver.click(driver.card.test_button)
    await wait_until(lambda: not session.services["tavily"].queued_responses)
    await session.capture("testing")
    driver.click(driver.card.test_button)
    await session.run_provider_test("✕")
    await session.capture("failed-test")
    driver.click(driver.card.discard_button)


def configure_sample_route(session):
    settings, tavily = session.api.settings, session.services["tavily"]
    tavily.keys |= {PERSONAL_KEY, WORK_KEY}
    tavily.used_in_other_accounts[WORK_KEY] = 120
    record_sample_history(session.api.paths, session.services)
    for provider_id in ("baidu", "deepseek"):
        save_key(session.api, provider_id)
    settings.save_provider("tavily", Draft(pasted=f"{PERSONAL_KEY}, {WORK_KEY}"))
    settings.save_provider("exa", Draft(pasted="revoked"))
    for api_key, label in ((PERSONAL_KEY, "Personal"), (WORK_KEY, "Work")):
        settings.label_key("tavily", Key(api_key).id, label)
    settings.configure(
        {
            "providers.keenable.keyless": True,
            "use.search": "tavily, baidu, keenable",
            "use.search_chinese": "baidu",
            "use.fetch": "direct, tavily",
            "results.blocked_sites": "spam.example, copies.example, ads.example",
        }
    )
    session.api.agents.connect()


async def capture_active_state(session, dsh):
    driver, api, sidebar = session.driver, session.api, session.window.providers_page.sidebar
    with suppress(CallFailure):
        await api.calls.search("tides", "exa")
    await api.calls.refresh_quotas(in_background=False)
    await asyncio.to_thread(dsh.search, "tides")
    sidebar.route_list.setFocus()
    default_size = session.window.size()
    session.window.resize(README_WINDOW_SIZE)
    await session.capture("window")
    session.window.resize(default_size)
    for name, button in (
        ("chinese", sidebar.rules.chinese_button),
        ("blocked", sidebar.rules.blocked_button),
        ("locale", sidebar.rules.locale_button),
    ):
        driver.click(button)
        await session.capture(f"rule-{name}", sidebar.rules.dialog)
        sidebar.rules.dialog.reject()
    driver.click_row("deepseek")
    await session.capture("balance")
    driver.click_row("exa", on_action=True)
    await session.capture("replace-key")

    api.settings.configure({"providers.tavily.daily_cap": 5, "use.fetch": "exa, default"})
    driver.click_row("tavily")
    await session.capture("degraded")
    driver.click(session.window.header.action_button)
    driver.paste(driver.card.editors.by_name["daily_cap"].widget, "80")
    await session.capture("raise-the-cap")
    driver.click(driver.card.discard_button)
    driver.click(driver.card.advanced_button)


async def capture_screens(session):
    await capture_empty_state(session)
    configure_sample_route(session)
    await session.capture("waiting")
    with DshDriver(session.dsh_home, session.dsh_home.parent) as dsh:
        await capture_active_state(session, dsh)
    session.window.resize(session.window.minimumSize())
    await session.capture("smallest")
    session.api.paths.settings.write_text("use = [", encoding="utf-8")
    await session.capture("damaged-settings")
