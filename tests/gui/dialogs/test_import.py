"""Tests for the import dialog."""

import json

from tests.support.waiting import wait_until


async def test_import_is_offered_previewed_and_applied(open_window, dsh_home, api):
    (config := dsh_home / "web-search-providers/user-config.json").parent.mkdir()
    config.write_text(json.dumps({"activeProvider": "baidu", "baiduApiKey": "bce-v3/old"}))
    driver = open_window()
    await driver.wait_for_text(driver.window.import_banner.message, "dsh-web-search-providers")
    driver.click(driver.window.import_banner.review_button)
    dialog = driver.window.import_dialog
    await wait_until(lambda: "Key for Baidu" in dialog.report.toPlainText())
    assert not api.paths.key_file.exists()
    driver.click(dialog.import_button)
    await driver.wait_for_text(dialog.status_message, "Imported")
    assert "remove dsh-web-search-providers" in dialog.report.toPlainText()
    assert driver.get_provider_row("baidu").is_primary is True
    assert driver.window.import_banner.isHidden()
