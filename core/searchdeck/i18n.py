"""Translates user-facing text with gettext."""

import locale
import os
import re
from collections.abc import Iterable
from gettext import NullTranslations, translation
from string import Formatter
from typing import override

import searchdeck_resources

DOMAIN = "searchdeck"
ENGLISH = "en"
CHINESE = "zh_CN"

# Han characters and full-width punctuation.
_CHINESE_CHARACTER = re.compile(r"[\u3000-\u303f\u4e00-\u9fff\uff00-\uffef]")
_CHINESE_SENTENCE_ENDINGS = ("。", "！", "？", "）")

_catalog = NullTranslations()
_language = ENGLISH


class _ChineseTemplate(str):
    """A format string that omits the space between Chinese text and a Chinese value.

    The catalog puts spaces around a placeholder, which only a Latin name or a number needs.
    """

    __slots__ = ()

    @override
    def format(self, *args: object, **values: object) -> str:
        formatter, text = Formatter(), ""
        for literal, name, format_spec, conversion in formatter.parse(self):
            if literal.startswith(" ") and _are_both_chinese(text[-1:], literal[1:2]):
                literal = literal[1:]
            text += literal
            if name is None:
                continue
            value = formatter.convert_field(formatter.get_field(name, args, values)[0], conversion)
            value_text = format(value, format_spec or "")
            if literal.endswith(" ") and _are_both_chinese(text[-2:-1], value_text[:1]):
                text = text[:-1]
            text += value_text
        return text


def _are_both_chinese(left: str, right: str) -> bool:
    return bool(_CHINESE_CHARACTER.match(left) and _CHINESE_CHARACTER.match(right))


def _wrap_template(text: str) -> str:
    # Text without placeholders stays a plain `str`, because msgspec encodes no subclass.
    return _ChineseTemplate(text) if _language == CHINESE and "{" in text else text


def set_language(setting: str, system_language: str | None = None) -> str:
    """Activate the language for `setting` and return its code.

    A GUI passes `system_language`, which it detects more reliably.
    """
    global _catalog, _language
    if setting == "system":
        # Qt reads this variable on Linux only.
        locale_name = os.environ.get("LANGUAGE") or system_language or _detect_system_language()
        is_chinese = locale_name.lower().startswith(("zh", "chinese"))
        setting = CHINESE if is_chinese else ENGLISH
    language = CHINESE if setting.startswith("zh") else ENGLISH
    if language != _language:
        _language = language
        _catalog = translation(
            DOMAIN, searchdeck_resources.LOCALE_DIRECTORY, [language], fallback=True
        )
    return language


def get_language() -> str:
    return _language


def _detect_system_language() -> str:
    locale_names = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    return next(filter(None, locale_names), None) or locale.setlocale(locale.LC_CTYPE)


def _(message: str) -> str:
    # For an empty message, gettext would return the catalog's header.
    return message and _wrap_template(_catalog.gettext(message))


def ngettext(singular: str, plural: str, count: int) -> str:
    return _wrap_template(_catalog.ngettext(singular, plural, count))


def join_names(names: Iterable[str]) -> str:
    """Join `names` with the language's list separator; Chinese has its own."""
    return ("、" if _language == CHINESE else ", ").join(names)


def join_sentences(sentences: Iterable[str]) -> str:
    """Join the nonempty `sentences` with spaces, except after Chinese punctuation."""
    text = ""
    for sentence in filter(None, sentences):
        needs_space = text and not text.endswith(_CHINESE_SENTENCE_ENDINGS)
        text += f" {sentence}" if needs_space else sentence
    return text


def N_(message: str) -> str:  # noqa: N802 - the name that gettext's tools look for
    """Mark text that is declared now and passed to `_` when it is shown."""
    return message
