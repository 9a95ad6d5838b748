"""Screenshots of creating a backup, previewing it with a conflict, and connecting agents."""

from searchdeck.api import Draft
from searchdeck_gui.dialogs.backup import BackupDialog, RestoreDialog
from tests.support.fixtures.agent_configs import install_agent
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until

_PASSPHRASE = "correct horse"


async def capture_screens(session):
    driver, window, api = session.driver, session.window, session.api
    install_agent(session.dsh_home.parent, "codex")
    for provider_id in ("tavily", "baidu"):
        save_key(api, provider_id)
    api.settings.configure({"use.search": "tavily, baidu", "providers.baidu.daily_cap": 40})
    driver.click(window.header.settings_button)
    await session.capture("backup-settings", window.settings_dialog)
    driver.click(window.settings_dialog.backup_button)
    backup = window.findChild(BackupDialog)
    driver.click(backup.keys_checkbox)
    for field in (backup.passphrase_field, backup.repeat_field):
        driver.paste(field, _PASSPHRASE)
    driver.click(backup.primary_button)
    await driver.wait_for_text(backup.status_message, "✓")
    await session.capture("backup-created", backup)
    path = backup.path_field.text()
    driver.click(backup.close_button)

    api.settings.configure({"use.search": "exa", "providers.baidu.daily_cap": 0})
    api.settings.save_provider("tavily", Draft({"base_url": "https://relay.invalid"}, "tvly-other"))
    driver.click(window.settings_dialog.restore_button)
    restore = window.findChild(RestoreDialog)
    driver.paste(restore.path_field, path)
    driver.click(restore.primary_button)
    await wait_until(restore.passphrase_field.isVisible)
    driver.paste(restore.passphrase_field, _PASSPHRASE)
    driver.click(restore.primary_button)
    await wait_until(lambda: restore.checkboxes)
    await session.capture("backup-preview", restore)
    driver.click(restore.primary_button)
    await wait_until(lambda: "codex" in restore.checkboxes and restore.primary_button.isVisible())
    await session.capture("backup-restored", restore)
    driver.click(restore.close_button)
    window.settings_dialog.reject()
