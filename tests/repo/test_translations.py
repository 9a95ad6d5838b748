"""Tests the Chinese translation and the language selection."""

import gettext
import re
from string import Formatter

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel, QLineEdit

from scripts.translations import CATALOG_PATH, build_updated_catalog
from searchdeck.providers.registry import PROVIDERS, get_provider_ids
from searchdeck.results import Kind
from tests.support.waiting import wait_until

# Product and language names are not translated.
UNTRANSLATED_NAMES = re.compile(
    r"DeepSeek( Harness)?|Searchdeck|English|"
    + "|".join(
        provider.name
        for provider in PROVIDERS.values()
        if " " not in provider.name and provider.service
    )
)


def get_placeholders(text):
    return {name for _text, name, _spec, _conversion in Formatter().parse(text) if name}


def test_every_message_is_translated_and_compiled():
    with CATALOG_PATH.with_suffix(".mo").open("rb") as stream:
        compiled = gettext.GNUTranslations(stream)
    messages = [message for message in build_updated_catalog() if message.id]
    assert len(messages) > 300
    for message in messages:
        source, translation = (
            (message.id[0], message.string[0])
            if message.pluralizable
            else (message.id, message.string)
        )
        assert translation, f"translate {source!r} in {CATALOG_PATH.name}"
        assert get_placeholders(translation) == get_placeholders(source)
        compiled_translation = (
            compiled.ngettext(*message.id, 2) if message.pluralizable else compiled.gettext(source)
        )
        assert compiled_translation == translation, "run scripts/translations.py"


def test_cli_uses_system_language_unless_setting_overrides_it(cli):
    assert "未连接" in cli("status", env={"LANGUAGE": "zh_CN"}).stdout
    cli("config", "set", "desktop.language", "en")
    assert "not connected" in cli("status", env={"LANGUAGE": "zh_CN"}).stdout


async def test_changing_the_language_leaves_no_english_in_window_or_tray(open_window, api, tavily):
    driver = open_window()
    driver.click(driver.window.header.settings_button)
    driver.press(
        driver.window.settings_dialog.editors.by_name["desktop.language"].widget, Qt.Key.Key_End
    )
    driver.click(driver.window.settings_dialog.save_button)
    await wait_until(lambda: driver.window.header.settings_button.text() == "设置")
    for provider_id in get_provider_ids(Kind.SEARCH):
        driver.click_row(provider_id)
    driver.window.providers_page.show_provider("direct", Kind.FETCH)
    window = driver.window
    assert all((window.settings_dialog, window.doctor_dialog, window.import_dialog))
    texts = [
        widget.text() for kind in (QLabel, QAbstractButton) for widget in window.findChildren(kind)
    ]
    texts += [widget.text() for widget in driver.tray.menu.actions()] + [driver.tray.toolTip()]
    texts += [
        widget.accessibleName()
        for kind in (QLineEdit, QComboBox)
        for widget in window.findChildren(kind)
    ]
    english = [
        text
        for text in texts
        if text.isascii() and re.search("[a-z]{3}", UNTRANSLATED_NAMES.sub("", text))
    ]
    assert english == []
