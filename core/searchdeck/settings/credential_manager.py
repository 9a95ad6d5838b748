"""Windows's Credential Manager, whose entries are too small for some tokens."""

from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

# An entry holds 2,560 bytes of UTF-16, in which a character takes two or four.
_ASCII_CHARACTERS_PER_ENTRY = 1280
_UNICODE_CHARACTERS_PER_ENTRY = 640


class CredentialManager:
    """Wraps `keyring`'s Windows backend, and splits a long credential across several entries."""

    def __init__(self, backend: KeyringBackend) -> None:
        self._backend = backend
        # The default would copy keys to every computer of a roaming profile.
        backend.persist = "local machine"  # type: ignore[attr-defined]

    def get_password(self, service: str, item: str) -> str | None:
        return "".join(part for _name, part in self._iter_parts(service, item)) or None

    def set_password(self, service: str, item: str, secret: str) -> None:
        # `keyring` keeps a copy of whatever it overwrites.
        self.delete_password(service, item)
        size = _ASCII_CHARACTERS_PER_ENTRY if secret.isascii() else _UNICODE_CHARACTERS_PER_ENTRY
        parts = [secret[start : start + size] for start in range(0, len(secret), size)]
        try:
            for name, part in zip(_iter_entry_names(item), parts, strict=False):
                # Under the bare service, every item would overwrite the one before.
                # `keyring` also looks under this name when it reads and deletes.
                self._backend.set_password(f"{name}@{service}", name, part)
        except Exception:
            self.delete_password(service, item)
            raise

    def delete_password(self, service: str, item: str) -> None:
        # Delete in reverse order, so that the parts left by an interruption can still be found.
        for name, _part in reversed(list(self._iter_parts(service, item))):
            self._backend.delete_password(service, name)

    def _iter_parts(self, service: str, item: str) -> Iterator[tuple[str, str]]:
        for name in _iter_entry_names(item):
            if (part := self._backend.get_password(service, name)) is None:
                return
            yield name, part


def _iter_entry_names(item: str) -> Iterator[str]:
    yield item
    yield from (f"{item}.{number}" for number in count(2))
