"""Sends a query that is mainly Chinese to the providers that the user chose for those."""

import re

from searchdeck.query.date_range import remove_date_operators
from searchdeck.query.normalization import clean_query
from searchdeck.query.site_rules import parse_site_rules
from searchdeck.settings.sections import Use

_HAN_RANGES = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# These are compiled on first use: their ranges take milliseconds, and most routes never need them.
_HAN = f"[{_HAN_RANGES}]"
_KANA = "[\u3041-\u3096\u30a1-\u30fa\uff66-\uff9d]"
_OTHER_WORD = f"[\uac00-\ud7a3]|[^\\W\\d_{_HAN_RANGES}][^\\s{_HAN_RANGES}]*"


def select_search_route(raw_query: str, use: Use) -> tuple[str, ...]:
    if use.search_chinese and is_mainly_chinese(
        parse_site_rules(remove_date_operators(clean_query(raw_query))).query_text
    ):
        return tuple(dict.fromkeys((*use.search_chinese, *use.search)))
    return use.search


def is_mainly_chinese(text: str) -> bool:
    """Return whether `text` is mainly Chinese.

    A Han character counts as one word of another script, because programmers mix in many names.
    """
    han = re.findall(_HAN, text)
    if not han or len(han) < len(re.findall(_OTHER_WORD, text)):
        return False
    # Japanese may have no kana, but it writes many characters in its own way: 駅, 気, 図.
    in_japanese = [character for character in han if character.encode("shift_jis", "ignore")]
    only_japanese = [
        character
        for character in in_japanese
        if not (character.encode("gb2312", "ignore") or character.encode("big5", "ignore"))
    ]
    return len(re.findall(_KANA, text)) + len(only_japanese) <= len(han) - len(in_japanese)
