"""Parses pasted API keys, identifies them by fingerprint, and redacts them from text."""

import base64
import hashlib
import json
import os
import re
import unicodedata
from contextlib import suppress
from datetime import datetime
from typing import Any, override

from msgspec import Struct

from searchdeck.errors import InvalidInput
from searchdeck.i18n import _
from searchdeck.storage.json_fields import get_timestamp
from searchdeck.text import collapse_whitespace

MAX_PASTED_LENGTH = 8_192
_MIN_REDACTED_LENGTH = 8
_SUFFIX_LENGTH = 4
# A generated key is long, mixes digits and letters, and has no punctuation typical of passwords.
_GENERATED_KEY_PATTERN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w./+=-]{24,}", re.ASCII)

_SEPARATOR = re.compile(r"[,;、\r\n]")
_QUOTES = "\"'`“”‘’「」 \t"
_PREFIX_PATTERN = re.compile(
    r"""(?: (?:export\s+|set\s+|\$env:)? [a-z_][\w-]* ["']? \s* (?:=(?=\s*[^=\s])|:\s) )?
        [\s"'`“‘]* (?:bearer(?:\s+|$))?""",
    re.IGNORECASE | re.VERBOSE,
)
_EMPTY_VARIABLE = re.compile(r"[A-Z]+(_[A-Z]+)+=")
# The placeholders of shells and of agents' config files. A bare name must look like API_KEY,
# because a password may start with a dollar sign.
_VARIABLE_NAME = r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+"
_VARIABLE_REFERENCE = re.compile(
    rf"\$\{{.+\}}|\{{env:\w+\}}|\$env:\w+|\${_VARIABLE_NAME}|%{_VARIABLE_NAME}%"
)
_TOKEN_PATTERN = re.compile(r"[\w./+=*-]+", re.ASCII)


class KeyMetadata(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The data about a key that may be stored and shown. `id` is its fingerprint."""

    id: str
    label: str = ""
    account: str | None = None
    issued_at: datetime | None = None
    expires_at: datetime | None = None


class Key:
    """A credential. Its `repr` shows only its fingerprint."""

    def __init__(
        self,
        secret: str,
        account: object = None,
        obtained_at: datetime | None = None,
        *,
        is_guessable: bool = False,
        saved_id: str = "",
    ) -> None:
        """`account` and `obtained_at` supply metadata that the token's own claims may lack."""
        claims = _decode_jwt_claims(secret)
        self.secret = secret
        self._is_guessable = is_guessable
        # A person's password could be guessed from its fingerprint.
        fingerprinted = os.urandom(16) if is_guessable else secret.encode()
        self.id = saved_id or hashlib.sha256(fingerprinted).hexdigest()[:12]
        owner = collapse_whitespace(str(account or claims.get("email") or ""))
        self.metadata = KeyMetadata(
            id=self.id,
            account=owner[:100] or None,
            issued_at=get_timestamp(claims, "iat") or obtained_at,
            expires_at=get_timestamp(claims, "exp"),
        )

    @override
    def __repr__(self) -> str:
        return f"Key(id={self.id!r})"

    @property
    def suffix(self) -> str:
        """The last characters, to distinguish keys. Empty if they would help to guess the key."""
        is_safe = not self._is_guessable and _GENERATED_KEY_PATTERN.fullmatch(self.secret)
        return self.secret[-_SUFFIX_LENGTH:] if is_safe else ""

    def redact(self, text: str) -> str:
        """Return `text` with each token that contains part of the key replaced.

        Services echo keys in full, truncated or masked.
        """
        size = min(_MIN_REDACTED_LENGTH, len(self.secret))
        parts = {self.secret[start : start + size] for start in range(len(self.secret) - size + 1)}

        def redact_match(match: re.Match[str]) -> str:
            reveals = "***" in match[0] or any(part in match[0] for part in parts)
            return "[key]" if reveals else match[0]

        return _TOKEN_PATTERN.sub(redact_match, text.replace(self.secret, "[key]"))


def parse_keys(pasted: str) -> tuple[Key, ...]:
    """Return the keys in `pasted`, without surrounding quotes, variable assignments or `Bearer`
    prefixes.
    """
    if len(pasted) > MAX_PASTED_LENGTH:
        raise _build_invalid_key_error(_("The key is too long."))
    text = unicodedata.normalize("NFKC", pasted)
    visible = "".join(character for character in text if unicodedata.category(character) != "Cf")
    pieces = (piece.strip(_QUOTES) for piece in _SEPARATOR.split(visible))
    pieces = (piece for piece in pieces if not _EMPTY_VARIABLE.fullmatch(piece))
    secrets = [_PREFIX_PATTERN.sub("", piece, count=1).strip(_QUOTES) for piece in pieces]
    keys = tuple(_validate_key(secret) for secret in dict.fromkeys(secrets) if secret)
    if not keys:
        raise _build_invalid_key_error(_("The key is empty."))
    return keys


def _decode_jwt_claims(secret: str) -> dict[str, Any]:
    """Return the claims of a JSON web token.

    They are only displayed, so the signature is not verified.
    """
    with suppress(ValueError, RecursionError):
        _header, payload, _signature = secret.split(".")
        if isinstance(claims := json.loads(base64.urlsafe_b64decode(payload + "==")), dict):
            return claims
    return {}


def _validate_key(secret: str) -> Key:
    if _VARIABLE_REFERENCE.fullmatch(secret):
        # The reference is not quoted: its default value could be a key.
        raise InvalidInput(
            _("The value is a variable reference that was not expanded."),
            _("Enter the key itself, or define the referenced variable."),
        )
    if " " in secret or "\t" in secret:
        raise _build_invalid_key_error(
            _("The key contains a space. Separate multiple keys with commas.")
        )
    if "***" in secret or "..." in secret or "•" in secret:
        raise _build_invalid_key_error(_("The key is partly masked."))
    if not (secret.isascii() and secret.isprintable()):
        raise _build_invalid_key_error(_("The key contains an invalid character."))
    return Key(secret)


def _build_invalid_key_error(problem: str) -> InvalidInput:
    return InvalidInput(problem, _("Copy the whole key from the provider's console."))
