"""Tests for the doctor dialog."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMessageBox, QPushButton

from searchdeck.errors import CallFailure, Cause
from searchdeck.results import DSH
from tests.support.waiting import wait_until

_BROKEN_PATCH = "[]\n- id: hmr\n"


def find_buttons(dialog, label):
    buttons = dialog.findChildren(QPushButton)
    return [button for button in buttons if button.isVisible() and button.text() == label]


async def open_doctor(open_window):
    driver = open_window()
    (dialog := driver.window.doctor_dialog).present()
    await wait_until(dialog.copy_button.isEnabled)
    return driver, dialog


async def test_fix_button_previews_and_repairs_only_its_finding(open_window, dsh_home):
    patches = [dsh_home / "cordis.patch.yml", dsh_home / "profiles/sdk/cordis.patch.yml"]
    patches[1].parent.mkdir(parents=True)
    for patch in patches:
        patch.write_text(_BROKEN_PATCH)
    driver, dialog = await open_doctor(open_window)
    driver.click(dialog.copy_button)
    assert "DSH cannot start" in QApplication.clipboard().text()
    _first_button, second_button = find_buttons(dialog, "Fix…")
    driver.click(second_button)
    assert patches[1].read_text() == _BROKEN_PATCH
    box = dialog.findChild(QMessageBox)
    assert "-[]" in box.text()
    driver.press(box.focusWidget(), Qt.Key.Key_Return)
    await driver.wait_for_text(dialog.status_message, "Fixed")
    assert [patch.read_text() for patch in patches] == [_BROKEN_PATCH, "- id: hmr\n"]
    assert len(find_buttons(dialog, "Fix…")) == 1


async def test_fix_reports_error_if_file_changed_after_check(open_window, dsh_home):
    (patch := dsh_home / "cordis.patch.yml").write_text(_BROKEN_PATCH)
    driver, dialog = await open_doctor(open_window)
    patch.write_text("- id: other\n")
    driver.click(find_buttons(dialog, "Fix…")[0])
    driver.click_dialog_button("Fix")
    await driver.wait_for_text(dialog.status_message, "changed after it was checked")
    assert patch.read_text() == "- id: other\n"


async def test_rejected_key_finding_opens_key_field(open_window, tavily, api):
    tavily.queued_responses.append(tavily.make_error_response(Cause.BAD_KEY))
    with pytest.raises(CallFailure):
        await api.calls.search("tides", caller=DSH)
    driver, dialog = await open_doctor(open_window)
    driver.click(find_buttons(dialog, "Replace key")[0])
    assert dialog.isHidden()
    assert driver.window.focusWidget() is driver.card.credential.field


async def test_not_connected_finding_connects_dsh(open_window, tavily, api):
    driver, dialog = await open_doctor(open_window)
    driver.click(find_buttons(dialog, "Connect")[0])
    await wait_until(lambda: api.agents.get_status("dsh").has_entry)
