"""Recognizes API keys by their format. A pattern suggests a provider, and never rejects a key."""

import re

from msgspec import Struct


class KeyPattern(Struct, frozen=True):
    """The format of a service's API keys."""

    pattern: str
    is_shared: bool = False
    """Whether other services, supported or not, issue keys in the same format."""

    def is_match(self, secret: str) -> bool:
        return re.fullmatch(self.pattern, secret) is not None


SK_PREFIX = KeyPattern(r"sk-.+", is_shared=True)


REDACTED_VARIABLE_NAME = "HIDDEN_AS_IT_LOOKS_LIKE_A_KEY"
"""Replaces a key stored as a variable name. The default name could bill another account."""

_KNOWN_KEY_PATTERN = re.compile(
    r"^BSA(?=.*[a-z])[^_]\w{23,}|^(as_sk|sk|keen|jina)_\w*[^\W_]{20}|[0-9a-fA-F]{24}"
)
_WORD_OR_NUMBER = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_MIN_SEGMENT_LENGTH = 8
_MAX_SHORT_TOKENS = 5
_MAX_NUMERIC_TOKENS = 3


def is_probable_key(text: str) -> bool:
    """Return whether `text` is a key rather than a variable name.

    A name splits into words, and random text into tokens of one or two characters.
    """
    segments = [segment for segment in text.split("_") if len(segment) >= _MIN_SEGMENT_LENGTH]
    tokens = [token for segment in segments for token in _WORD_OR_NUMBER.findall(segment)]
    short_token_count = sum(len(token) <= 2 for token in tokens)
    numeric_token_count = sum(token.isdecimal() for token in tokens)
    is_random = short_token_count > _MAX_SHORT_TOKENS or numeric_token_count > _MAX_NUMERIC_TOKENS
    return is_random or bool(_KNOWN_KEY_PATTERN.search(text))
