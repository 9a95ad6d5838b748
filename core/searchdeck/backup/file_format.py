"""Reads and writes backup files. A backup with keys is encrypted as a whole."""

import codecs
import hashlib
import os
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, override

import msgspec
from msgspec import Struct

from searchdeck.errors import InvalidInput, SearchdeckError
from searchdeck.i18n import _
from searchdeck.settings.key import KeyMetadata
from searchdeck.storage.files import is_present, translate_file_errors, write_atomically

FORMAT = 1
MIN_PASSPHRASE_LENGTH = 8
MAX_PASSPHRASE_LENGTH = 1_024

_MAX_FILE_MEGABYTES = 4
_SALT_LENGTH = 16
# The Argon2id costs belong to the format, so that a file cannot demand unbounded memory or time.
_KDF_PASS_COUNT = 4
_KDF_MEMORY_BYTES = 128 << 20
_DECODE_ERRORS = (ValueError, RecursionError)


class BackupKey(Struct, frozen=True):
    """One credential with its metadata. Its `repr` omits `secret`."""

    secret: str
    metadata: KeyMetadata

    @override
    def __repr__(self) -> str:
        return f"BackupKey(id={self.metadata.id!r})"


class Backup(Struct, frozen=True, omit_defaults=True):
    """The settings by dotted name, and the credentials by their owner in `saved_keys`."""

    settings: dict[str, Any]
    keys: dict[str, list[BackupKey]] = {}


class _Header(Struct):
    application: Literal["searchdeck"]
    format: int


class _Encrypted(Struct):
    salt: bytes
    ciphertext: bytes
    sha256: str
    """Distinguishes a damaged file from a wrong passphrase. It is not the authentication tag."""


class _Envelope(_Header, omit_defaults=True):
    content: Backup | None = None
    encrypted: _Encrypted | None = None


def write_backup(path: Path, backup: Backup, passphrase: str | None) -> None:
    """Write `backup` to `path`, encrypted unless `passphrase` is None.

    An existing file is replaced only if it is a backup, and one with keys only by another.
    """
    if is_present(path) and not _is_replaceable(path):
        raise InvalidInput(
            _("{path} exists and is not a Searchdeck backup.").format(path=path),
            _("Choose another file name."),
        )
    envelope = _Envelope("searchdeck", FORMAT)
    if passphrase is None:
        _reject_encrypted_file(path)
        envelope.content = Backup(backup.settings)
    else:
        envelope.encrypted = _encrypt_backup(backup, passphrase)
    write_atomically(path, msgspec.json.format(msgspec.json.encode(envelope)) + b"\n", 0o600)


def is_encrypted(path: Path) -> bool:
    """Return whether the backup at `path` needs a passphrase. Raise if it is unusable."""
    return _read_envelope(path).encrypted is not None


def read_backup(path: Path, passphrase: str | None) -> Backup:
    """Return the backup at `path`. `passphrase` is ignored unless the file is encrypted."""
    envelope = _read_envelope(path)
    if envelope.encrypted is None:
        return Backup(envelope.content.settings if envelope.content else {})
    from nacl.exceptions import CryptoError
    from nacl.secret import Aead

    try:
        cipher = Aead(_derive_key(passphrase or "", envelope.encrypted.salt))
        return msgspec.json.decode(cipher.decrypt(envelope.encrypted.ciphertext), type=Backup)
    except CryptoError:
        raise InvalidInput(
            _("Wrong passphrase."), _("Enter the passphrase that was set for this backup.")
        ) from None
    except _DECODE_ERRORS:
        raise build_damaged_error(path) from None


def build_damaged_error(path: Path) -> SearchdeckError:
    return SearchdeckError(
        _("{path} is damaged or is not a Searchdeck backup.").format(path=path),
        _("Copy the file again, or create a new backup."),
    )


def _encrypt_backup(backup: Backup, passphrase: str) -> _Encrypted:
    from nacl.secret import Aead

    if not MIN_PASSPHRASE_LENGTH <= len(passphrase) <= MAX_PASSPHRASE_LENGTH:
        problem = _("The passphrase must have {minimum} to {maximum} characters.")
        raise InvalidInput(
            problem.format(minimum=MIN_PASSPHRASE_LENGTH, maximum=MAX_PASSPHRASE_LENGTH),
            _("Choose another passphrase."),
        )
    salt = os.urandom(_SALT_LENGTH)
    ciphertext = bytes(Aead(_derive_key(passphrase, salt)).encrypt(msgspec.json.encode(backup)))
    return _Encrypted(salt, ciphertext, _compute_checksum(salt, ciphertext))


def _derive_key(passphrase: str, salt: bytes) -> bytes:
    from nacl.pwhash import argon2id
    from nacl.secret import Aead

    # Operating systems and input methods encode the same typed characters differently.
    password = unicodedata.normalize("NFKC", passphrase).encode(errors="replace")
    return argon2id.kdf(Aead.KEY_SIZE, password, salt, _KDF_PASS_COUNT, _KDF_MEMORY_BYTES)


def _compute_checksum(salt: bytes, ciphertext: bytes) -> str:
    return hashlib.sha256(salt + ciphertext).hexdigest()


def _reject_encrypted_file(path: Path) -> None:
    """Raise if `path` is a backup with keys, which may be their only copy."""
    has_keys = False
    with suppress(SearchdeckError):
        has_keys = is_encrypted(path)
    if has_keys:
        raise InvalidInput(
            _("{path} is a backup with keys, which overwriting it would lose.").format(path=path),
            _("Choose another file name."),
        )


def _is_replaceable(path: Path) -> bool:
    with suppress(SearchdeckError, *_DECODE_ERRORS):
        content = _read_content(path)
        return not content or bool(msgspec.json.decode(content, type=_Header))
    return False


def _read_content(path: Path) -> bytes:
    max_bytes = _MAX_FILE_MEGABYTES << 20
    with translate_file_errors(path):
        if not path.is_file():
            raise InvalidInput(
                _("File not found: {path}.").format(path=path), _("Choose a backup file.")
            )
        with path.open("rb") as stream:
            content = stream.read(max_bytes + 1)
    if len(content) > max_bytes:
        problem = _("{path} is larger than {size} MB.")
        raise InvalidInput(
            problem.format(path=path, size=_MAX_FILE_MEGABYTES), _("Choose a backup file.")
        )
    return content.removeprefix(codecs.BOM_UTF8)


def _read_envelope(path: Path) -> _Envelope:
    content = _read_content(path)
    with suppress(*_DECODE_ERRORS):
        if msgspec.json.decode(content, type=_Header).format > FORMAT:
            raise SearchdeckError(
                _("{path} was written by a newer version of Searchdeck.").format(path=path),
                _("Upgrade Searchdeck, then restore it."),
            )
        envelope = msgspec.json.decode(content, type=_Envelope)
        if encrypted := envelope.encrypted:
            if encrypted.sha256 == _compute_checksum(encrypted.salt, encrypted.ciphertext):
                return envelope
        elif envelope.content:
            return envelope
    raise build_damaged_error(path)
