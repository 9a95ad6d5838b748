"""Tests for the first-run page."""

import json

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication

from searchdeck.api import LOGIN, MENU, DshState
from searchdeck.errors import Cause
from tests.support.fakes.server import HANG
from tests.support.fixtures.agent_configs import install_agent, read_server_entry
from tests.support.waiting import wait_until


@pytest.fixture
def open_first_run(open_window):
    def open_page():
        driver = open_window(show_first_run=True)
        return driver, driver.window.overlay_page

    return open_page


@pytest.fixture
def snapshot_state(api, dsh_home):
    """Return a function that snapshots everything that first-run setup may write."""

    def take_snapshot():
        files = (api.paths.settings, api.paths.key_file, *dsh_home.rglob("*"))
        return {path: path.is_file() and path.read_bytes() for path in files}, LOGIN.is_installed()

    return take_snapshot


def get_called_provider_ids(services):
    return [id for id, service in services.items() if service.requests]


def select_provider(driver, page, provider_id):
    combo_box = page.paste_card.provider
    driver.press(combo_box, Qt.Key.Key_Home)
    while combo_box.currentData() != provider_id:
        driver.press(combo_box, Qt.Key.Key_Down)


async def wait_for_first_run_to_close(driver):
    await wait_until(lambda: driver.window.overlay_page is None)


async def test_free_option_tests_saves_route_and_connects(open_first_run, services, api):
    driver, page = open_first_run()
    assert (
        "to Tavily, then to Keenable if that fails. Free of charge" in page.free_card.terms.text()
    )
    assert page.dsh_key_card.isHidden()
    assert get_called_provider_ids(services) == []
    driver.press(driver.window.focusWidget(), Qt.Key.Key_Return)
    await wait_for_first_run_to_close(driver)
    overview = api.get_overview()
    assert overview.settings.use.search == ("tavily", "keenable")
    assert overview.settings.use.fetch == ("direct", "default")
    assert overview.dsh.state == DshState.WAITING
    assert len(services["tavily"].calls) == 1
    assert overview.providers["keenable"].is_ready is True
    assert MENU.is_installed()
    assert LOGIN.is_installed()
    assert "Tavily passed the test" in driver.window.notice_banner.message.text()


async def test_unticked_direct_stays_off_the_route_and_is_not_offered_again(
    open_first_run, services, api
):
    driver, page = open_first_run()
    assert page.direct_checkbox.isChecked()
    assert "this computer's IP address" in page.direct_notice.text()
    driver.click(page.direct_checkbox)
    driver.click(page.free_card.button)
    await wait_for_first_run_to_close(driver)
    assert api.settings.read().use.fetch == ("default",)
    assert not api.first_run.is_direct_offer_due(api.get_overview())


async def test_first_responding_provider_becomes_primary(open_first_run, services, api):
    services["tavily"].queued_responses.append(services["tavily"].make_error_response(Cause.OUTAGE))
    driver, page = open_first_run()
    assert not driver.window.has_drafts
    driver.click(page.launcher_checkbox)
    driver.click(page.free_card.button)
    await wait_for_first_run_to_close(driver)
    assert api.settings.read().use.search == ("keenable", "tavily")
    assert driver.card.title.text() == "Keenable"
    assert not LOGIN.is_installed()
    assert not driver.window.launcher_banner.isVisible()


async def test_dsh_key_is_used_without_being_copied(open_first_run, services, api, dsh_home):
    (dsh_home / ".env").write_text(f"DEEPSEEK_API_KEY={services['deepseek'].key}\n")
    driver, page = open_first_run()
    assert "DeepSeek only. Searches: $0.75 per 1,000." in page.dsh_key_card.terms.text()
    driver.click(page.dsh_key_card.button)
    await wait_for_first_run_to_close(driver)
    assert api.settings.read().use.search == ("deepseek",)
    assert get_called_provider_ids(services) == ["deepseek"]
    assert not api.paths.key_file.exists()


async def test_key_is_detected_by_pattern_and_stays_in_field_after_failure(
    open_first_run, services, api, snapshot_state
):
    driver, page = open_first_run()
    card, before = page.paste_card, snapshot_state()
    driver.paste(card.field, "tvly-mistyped")
    assert "$8 per 1,000 · 1,000 free per month" in card.terms.text()
    driver.press(card.field, Qt.Key.Key_Return)
    await driver.wait_for_text(card.status_message, "Tavily rejected the key")
    assert snapshot_state() == before
    assert card.field.text() == "tvly-mistyped"
    assert driver.window.has_drafts
    await wait_until(card.field.isEnabled)
    driver.paste(card.field, f"TAVILY_API_KEY={services['tavily'].key}")
    driver.click(card.button)
    await wait_for_first_run_to_close(driver)
    assert (await api.calls.search("tides")).provider == "tavily"
    assert get_called_provider_ids(services) == ["tavily"]


@pytest.mark.parametrize("key", ["sk-0123456789abcdef0123456789abcdef", "no-known-shape"])
async def test_ambiguous_key_is_not_sent_until_provider_is_selected(open_first_run, services, key):
    services["bocha"].keys.add(key)
    driver, page = open_first_run()
    driver.paste(page.paste_card.field, "tvly-first")
    driver.paste(page.paste_card.field, key)
    driver.click(page.paste_card.button)
    await driver.wait_for_text(page.paste_card.status_message, "Nothing was sent")
    select_provider(driver, page, "bocha")
    assert get_called_provider_ids(services) == []
    driver.click(page.paste_card.button)
    await wait_for_first_run_to_close(driver)
    assert get_called_provider_ids(services) == ["bocha"]


async def test_canceled_connection_test_saves_nothing(open_first_run, services, snapshot_state):
    services["tavily"].queued_responses.append(HANG)
    driver, page = open_first_run()
    before = snapshot_state()
    driver.click(page.free_card.button)
    await wait_until(lambda: services["tavily"].calls)
    driver.press(page.free_card.status_message.action_button, Qt.Key.Key_Escape)
    await driver.wait_for_text(page.free_card.status_message, "Canceled")
    assert snapshot_state() == before
    assert get_called_provider_ids(services) == ["tavily"]
    assert page.free_card.button.isEnabled()


async def test_leaving_page_cancels_connection_test(open_first_run, services, snapshot_state):
    services["tavily"].queued_responses.append(HANG)
    driver, page = open_first_run()
    before = snapshot_state()
    driver.click(page.free_card.button)
    await wait_until(lambda: services["tavily"].calls)
    driver.tray.tab_requested.emit("activity")
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    await wait_until(services["tavily"].calls[0].client_disconnected.is_set)
    assert snapshot_state() == before
    assert get_called_provider_ids(services) == ["tavily"]


@pytest.mark.parametrize("failing_step", ["connecting", "saving"])
async def test_failed_step_rolls_back_other_steps(
    open_first_run, services, api, dsh_home, snapshot_state, failing_step
):
    (dsh_home / "cordis.patch.yml").write_text("# mine\n[]\n")
    blocked_path = dsh_home / "searchdeck" if failing_step == "connecting" else api.paths.key_file
    driver, page = open_first_run()
    blocked_path.write_text("not ours")
    before = snapshot_state()
    driver.paste(page.paste_card.field, services["tavily"].key)
    driver.click(page.paste_card.button)
    await driver.wait_for_text(page.paste_card.status_message, "Nothing was saved")
    await wait_until(page.paste_card.button.isEnabled)
    assert snapshot_state() == before
    assert driver.window.overlay_page == page
    assert len(services["tavily"].calls) == 1


async def test_checked_agents_are_connected_without_dsh(
    open_first_run, services, api, home, dsh_home
):
    dsh_home.rmdir()
    codex, gemini = install_agent(home, "codex", ""), install_agent(home, "gemini", "{}")
    driver, page = open_first_run()
    await driver.wait_for_text(page.summary, "the selected agents")
    assert page.agent_selector.selected_ids == ["codex"]
    assert "gemini" in page.agent_selector.checkboxes
    assert "URLs" in page.free_card.terms.text()
    driver.click(page.free_card.button)
    await wait_for_first_run_to_close(driver)
    assert read_server_entry(codex, "codex")
    assert gemini.read_text() == "{}"
    assert not dsh_home.exists()
    assert api.settings.read().use.fetch == ("direct", "tavily", "keenable")
    assert "restart Codex" in driver.window.notice_banner.message.text()


async def test_chinese_language_prefers_chinese_providers_and_region(
    open_first_run, services, api, dsh_home
):
    (dsh_home / ".env").write_text("DEEPSEEK_API_KEY=sk-0123456789abcdef\n")
    api.settings.configure({"desktop.language": "zh"})
    driver, page = open_first_run()
    assert next(iter(page.free_card.offer.route)) == "anysearch"
    assert "¥5" in page.dsh_key_card.terms.text()
    provider_ids = [
        page.paste_card.provider.itemData(index)
        for index in range(page.paste_card.provider.count())
    ]
    assert provider_ids.index("bocha") < provider_ids.index("tavily")
    select_provider(driver, page, "glm")
    assert page.paste_card.offer.route == {"glm": {"region": "china"}}
    driver.click(page.paste_card.china_checkbox)
    assert page.paste_card.offer.route == {"glm": {"region": "global"}}


async def test_accepting_import_offer_closes_first_run(open_first_run, dsh_home, api):
    (config := dsh_home / "web-search-providers/user-config.json").parent.mkdir()
    config.write_text(json.dumps({"activeProvider": "baidu", "baiduApiKey": "bce-v3/old"}))
    driver, page = open_first_run()
    await driver.wait_for_text(page.import_banner.message, "dsh-web-search-providers")
    driver.click(page.import_banner.review_button)
    await wait_until(driver.window.import_dialog.import_button.isEnabled)
    driver.click(driver.window.import_dialog.import_button)
    await driver.wait_for_text(driver.window.import_dialog.status_message, "Imported")
    assert driver.window.overlay_page is None
    assert api.settings.read().use.search == ("baidu",)


async def test_opening_writes_nothing_and_skip_is_persisted(open_first_run, api, snapshot_state):
    before = snapshot_state()
    driver, page = open_first_run()
    await driver.store.reload()
    assert snapshot_state() == before
    driver.click(page.skip_button)
    assert driver.window.header.isVisible()
    await wait_until(lambda: not api.first_run.is_due(api.get_overview()))
    assert api.settings.read().explicit == {"desktop.offer_start"}


@pytest.mark.parametrize(
    "route_toml", ['[use]\nsearch = ["default"]', '[use]\nfetch = ["tavily"]', ""]
)
def test_first_run_is_not_due_after_setting_route_or_connecting(api, route_toml):
    api.settings.configure({"desktop.theme": "dark"})
    assert api.first_run.is_due(api.get_overview())
    if route_toml:
        api.paths.settings.write_text(f"format = 1\n{route_toml}\n")
    else:
        api.agents.connect()
    assert not api.first_run.is_due(api.get_overview())
