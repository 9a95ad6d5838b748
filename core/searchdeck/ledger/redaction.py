"""Redacts credentials from queries, URLs and service error text before they are stored."""

import re

from searchdeck.providers.registry import PROVIDERS
from searchdeck.text import collapse_whitespace

REDACTED = "***"
_MAX_TEXT_LENGTH = 10_000

# A password may hold "/", "#" or "@" unescaped, so it runs to the last "@". Digits are a port.
_PASSWORD = r"[^\s/:@]*(?:@[^\s/:@]*)?:(?!\d{1,5}[/?#])"
_USERINFO_IN_TEXT = re.compile(rf"(?<=://)(?:{_PASSWORD}\S*|[^\s/?#]+)(?=@)")
_USERINFO_IN_URL = re.compile(rf"^(\w+:[/\\]+|//|)(?:{_PASSWORD}(?![/\\]{{2}}).*)(?=@)")
_BARE_USERINFO = re.compile(r"(?<!\S)(?!site:|mailto:|from:)[\w.-]+:[^\s/]+(?=@[\w-]+[.:/])")
_ESCAPED_USERINFO = re.compile(r"(?i)(?<=%3A%2F%2F)[^\s&]*%3A[^\s&]*(?=%40)")
_SECRET_PARAMETER = re.compile(
    r"(?i)([?&#;](?:[\w-]*(?:password|passwd|secret|token|signature|credential|api[_-]?key)"
    r"|(?:[\w-]*[_-])?(?:pass|pwd|key|sig|auth|code|jwt|session))=)[^\s&#]+"
)
_BEARER = re.compile(r"(?i)\b(bearer )[\w.~+/=-]{16,}")
_LONG_WORD = re.compile(r"(?:bce-v3/[\w/-]+|[\w-]{20,}(?:\.\w{16}\b)?)", re.ASCII)
_HASH_OR_UUID = re.compile(r"[0-9a-f-]+")


def redact_credentials(text: str, *, is_url: bool = False) -> str:
    """Return `text` with credentials redacted.

    A URL keeps its "@", so it is still classified as private.
    """
    if len(text) > _MAX_TEXT_LENGTH:
        # Such input was rejected, and truncation could split a password.
        return "…"
    text = collapse_whitespace(text)
    if is_url:
        text = _USERINFO_IN_URL.sub(rf"\1{REDACTED}", text)
    for userinfo_pattern in (_USERINFO_IN_TEXT, _BARE_USERINFO, _ESCAPED_USERINFO):
        text = userinfo_pattern.sub(REDACTED, text)
    for secret_pattern in (_SECRET_PARAMETER, _BEARER):
        text = secret_pattern.sub(rf"\1{REDACTED}", text)
    return _LONG_WORD.sub(lambda word: REDACTED if _is_key(word[0]) else word[0], text)


def _is_key(word: str) -> bool:
    # Some keys have the shape of a commit's hash, which is far more often what was searched for.
    if _HASH_OR_UUID.fullmatch(word):
        return False
    return any(
        provider.key_pattern and provider.key_pattern.is_match(word)
        for provider in PROVIDERS.values()
    )
