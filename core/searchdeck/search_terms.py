"""Splits a query into terms, and prepares text to be matched against them, in any language."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

MAX_TERMS = 64
WIDE_RANGES = (
    "\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6"
    "\U00020000-\U0003ffff"
)

_STEM_LENGTH = 5
_SHORT_WORD_LENGTH = 3
# Chinese, Japanese, Korean, Thai, Lao, Tibetan, Burmese and Khmer: spaces do not mark their words.
_UNSPACED = f"{WIDE_RANGES}\u0e00-\u109f\u1780-\u17ff"
_RUN = re.compile(f"(?P<unspaced>[{_UNSPACED}]+)|[^ {_UNSPACED}]+")
_WORDS_ONLY = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256))


def build_search_text(text: str) -> str:
    """Return `text` case-folded, followed by its space-delimited ASCII words, so that "go" does
    not match "good".
    """
    folded = text.casefold()
    return f"{folded} {folded.encode('ascii', 'replace').translate(_WORDS_ONLY).decode()} "


def extract_terms(query: str) -> Iterator[str]:
    """Yield the terms of `query`, as substrings to look for in a `build_search_text` result."""
    # Not \w, which would split Hindi and Thai words at their vowel signs.
    letters = "".join(
        character if unicodedata.category(character)[0] in "LMN" else " "
        for character in query.casefold()
    )
    for run in list(_RUN.finditer(letters))[:MAX_TERMS]:
        word = run[0]
        if run["unspaced"]:
            yield from [first + second for first, second in pairwise(word)] or [word]
        elif len(word) <= _SHORT_WORD_LENGTH and word.isascii():
            yield f" {word} "
        else:
            # Use the prefix as a stem, which matches inflected forms in any suffixing language.
            yield word[:_STEM_LENGTH] if word.isalpha() else word
