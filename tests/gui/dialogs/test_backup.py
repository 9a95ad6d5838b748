"""Tests creating and restoring a backup in the window."""

import json
from contextlib import closing

import pytest
from PySide6.QtCore import Qt

from searchdeck.api import CoreApi, Paths
from searchdeck_gui.dialogs.backup import BackupDialog, RestoreDialog
from tests.support.fixtures.agent_configs import install_agent
from tests.support.sandbox import save_key, start_fake_services
from tests.support.waiting import wait_until

PASSPHRASE = "correct horse"


@pytest.fixture
def backup_path(tmp_path):
    return tmp_path / "backup.json"


@pytest.fixture
def source_tavily(tmp_path, monkeypatch, backup_path):
    """Yield the fake Tavily of another home, after writing that home's encrypted backup."""
    with monkeypatch.context() as patch:
        patch.setenv("SEARCHDECK_HOME", str(tmp_path / "source"))
        paths = Paths.resolve_for_current_user()
    with closing(CoreApi(paths)) as source, start_fake_services(source, ["tavily"]) as services:
        save_key(source, "tavily", use_for=["search"])
        source.settings.configure({"desktop.language": "zh"})
        source.backups.create(backup_path, PASSPHRASE)
        yield services["tavily"]


async def test_first_run_restores_connects_and_searches(
    open_window, api, home, source_tavily, backup_path
):
    install_agent(home, "codex")
    driver = open_window(show_first_run=True)
    window = driver.window
    driver.click(window.overlay_page.restore_button)
    dialog = window.findChild(RestoreDialog)
    driver.paste(dialog.path_field, str(backup_path))
    driver.click(dialog.primary_button)
    await driver.wait_for_text(dialog.status_message, "is encrypted")
    for passphrase, expected in (("wrong horse", "Wrong passphrase"), (PASSPHRASE, "Nothing has")):
        driver.paste(dialog.passphrase_field, passphrase)
        driver.press(dialog.passphrase_field, Qt.Key.Key_Return)
        await driver.wait_for_text(dialog.status_message, expected)
    assert source_tavily.url in dialog.preview.toPlainText()
    assert "counted on each computer" in dialog.preview.toPlainText()
    assert not api.paths.settings.exists()

    driver.click(dialog.primary_button)
    await driver.wait_for_text(dialog.primary_button, "Connect")
    assert list(dialog.checkboxes) == ["dsh", "codex"]
    assert not api.agents.get_status("dsh").has_entry
    driver.click(dialog.checkboxes["codex"])
    driver.click(dialog.primary_button)
    await driver.wait_for_text(dialog.status_message, "Connected.")
    assert all(api.agents.get_status(id).has_entry for id in ("dsh", "codex"))
    assert (await api.calls.search("tides")).provider == "tavily"
    driver.click(dialog.close_button)
    await wait_until(lambda: driver.window is not window)
    assert driver.window.overlay_page is None
    assert driver.window.tab_bar.buttons["agents"].text() == "智能体"


async def test_settings_writes_keys_only_under_matching_passphrase(
    open_window, api, tavily, backup_path
):
    driver = open_window()
    driver.click(driver.window.header.settings_button)
    driver.click(driver.window.settings_dialog.backup_button)
    dialog = driver.window.findChild(BackupDialog)
    driver.paste(dialog.path_field, str(backup_path))
    driver.click(dialog.primary_button)
    await driver.wait_for_text(dialog.status_message, "without keys")
    assert api.backups.plan_restore(backup_path).keys == {}
    driver.click(dialog.keys_checkbox)
    driver.paste(dialog.passphrase_field, PASSPHRASE)
    for repeated, expected in (("other horse", "do not match"), (PASSPHRASE, "keys (1)")):
        driver.paste(dialog.repeat_field, repeated)
        driver.click(dialog.primary_button)
        await driver.wait_for_text(dialog.status_message, expected)
    assert api.backups.plan_restore(backup_path, PASSPHRASE).keys["tavily"][0].secret == tavily.key


@pytest.mark.parametrize("is_allowed", [False, True])
async def test_conflicting_base_url_is_restored_only_if_checked(
    open_window, api, tavily, backup_path, is_allowed
):
    other_url = "https://other.invalid"
    settings = {"providers.tavily.base_url": other_url}
    backup_path.write_text(
        json.dumps({"application": "searchdeck", "format": 1, "content": {"settings": settings}})
    )
    driver = open_window()
    driver.click(driver.window.header.settings_button)
    driver.click(driver.window.settings_dialog.restore_button)
    dialog = driver.window.findChild(RestoreDialog)
    driver.paste(dialog.path_field, str(backup_path))
    driver.click(dialog.primary_button)
    await driver.wait_for_text(dialog.status_message, "Nothing has changed")
    assert "keeps its current base URL" in dialog.preview.toPlainText()
    if is_allowed:
        await wait_until(dialog.checkboxes["tavily"].isVisible)
        driver.click(dialog.checkboxes["tavily"])
        assert f"will be sent to {other_url}" in dialog.preview.toPlainText()
    driver.click(dialog.primary_button)
    await driver.wait_for_text(dialog.status_message, "Backup restored")
    expected = other_url if is_allowed else tavily.url
    assert api.settings.read().get_value("providers.tavily.base_url") == expected
