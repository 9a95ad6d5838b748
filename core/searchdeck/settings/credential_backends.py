"""The two credential backends: the system keyring, and a file that only the user can read."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.settings.credential_manager import CredentialManager
from searchdeck.settings.keyring_thread import KeyringThread
from searchdeck.storage.files import (
    PRIVATE_MODE,
    find_temp_files,
    read_if_present,
    write_atomically,
)

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

_SERVICE = "searchdeck"
_LOCK_TIMEOUT_SECONDS = 1.5
_UNATTENDED_TIMEOUT_SECONDS = 3
_PROBE_TIMEOUT_SECONDS = 15
_PROMPT_TIMEOUT_SECONDS = 60

# One per process, because `keyring` has one backend and macOS has one flag for prompts.
_thread = KeyringThread()


class SystemKeyring:
    """Stores credentials in the system keyring.

    Every method can block for a few seconds, or while a permitted prompt is open.
    """

    def __init__(self, lock_file: Path) -> None:
        self._lock_file = lock_file
        # A keyring read is slower than the rest of a call. A new key gets a new item, so entries
        # stay valid.
        self._cache: dict[str, str] = {}

    def is_available(self) -> bool:
        def probe_backend() -> bool:
            import keyring

            with self._open_backend(may_prompt=True):
                return _is_usable_backend(keyring.get_keyring())

        return _thread.run(probe_backend, _PROBE_TIMEOUT_SECONDS)

    def get(self, item: str, *, may_prompt: bool) -> str | None:
        def read() -> str | None:
            # A concurrent search may have cached the item already.
            if (secret := self._cache.get(item)) is None:
                with self._open_backend(may_prompt=may_prompt) as backend:
                    if (secret := backend.get_password(_SERVICE, item)) is None:
                        return None
                self._cache[item] = secret
            return secret

        timeout_seconds = _PROMPT_TIMEOUT_SECONDS if may_prompt else _UNATTENDED_TIMEOUT_SECONDS
        return self._cache.get(item) or _thread.run(read, timeout_seconds)

    def set(self, item: str, secret: str) -> None:
        def write() -> None:
            with self._open_backend(may_prompt=True) as backend:
                backend.set_password(_SERVICE, item, secret)

        # An abandoned write could still complete, and leave a key that no setting references.
        _thread.run(write, _PROBE_TIMEOUT_SECONDS, wait_for_completion=True)

    def evict(self, item: str) -> None:
        """Drop the cached secret of `item`, so that the next `get` reads the keyring."""
        self._cache.pop(item, None)

    def delete(self, item: str) -> None:
        def erase() -> None:
            self.evict(item)
            with self._open_backend(may_prompt=True) as backend:
                if backend.get_password(_SERVICE, item) is not None:
                    backend.delete_password(_SERVICE, item)

        _thread.run(erase, _PROMPT_TIMEOUT_SECONDS)

    @contextmanager
    def _open_backend(self, *, may_prompt: bool) -> Iterator[KeyringBackend | CredentialManager]:
        import keyring
        from keyring.errors import KeyringLocked

        next_step = _("Unlock the keyring, or switch to file storage under Settings.")
        command = "searchdeck config set keys.store file"
        try:
            with self._hold_lock():
                if not _is_usable_backend(keyring.get_keyring()):
                    # A worker can start before the keyring does, so look again on each use.
                    with suppress(KeyError):  # Nothing is remembered if the user named a backend.
                        keyring.backend.get_all_keyring.reset()
                    keyring.core.init_backend()
                _set_prompting(may_prompt)
                backend = keyring.get_keyring()
                is_windows = type(backend).__name__ == "WinVaultKeyring"
                yield CredentialManager(backend) if is_windows else backend
        except KeyringLocked:
            raise SearchdeckError(
                _("The system keyring is locked."), next_step, command=command
            ) from None
        except Exception:  # noqa: BLE001 - each system's backend raises its own kinds
            raise SearchdeckError(
                _("The system keyring is unavailable."), next_step, command=command
            ) from None

    @contextmanager
    def _hold_lock(self) -> Iterator[None]:
        """Serialize access across processes: GNOME Keyring can fail or crash when two clients
        connect at once.
        """
        from filelock import FileLock

        lock = FileLock(self._lock_file)
        # A process that holds the lock longer is showing a prompt, so continue without the lock.
        with suppress(OSError):
            lock.acquire(_LOCK_TIMEOUT_SECONDS, poll_interval=0.005)
        try:
            yield
        finally:
            lock.release()


def _is_usable_backend(backend: KeyringBackend) -> bool:
    # The null and fail backends have a priority below 1.
    return backend.priority >= 1


def _set_prompting(allowed: bool) -> None:
    """Unless `allowed`, make the next keyring call fail instead of prompting.

    `keyring` has no option for this.
    """
    if sys.platform == "darwin":
        import ctypes

        security = ctypes.CDLL("/System/Library/Frameworks/Security.framework/Security")
        security.SecKeychainSetUserInteractionAllowed(allowed)
    elif sys.platform == "linux" and not allowed:
        import secretstorage
        from keyring.errors import KeyringLocked

        with (
            suppress(secretstorage.SecretServiceNotAvailableException),
            closing(secretstorage.dbus_init()) as bus,
        ):
            if secretstorage.Collection(bus).is_locked():
                raise KeyringLocked


class KeyFile:
    """Stores credentials in a private JSON file. Writers must hold the settings lock."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def get(self, item: str, *, may_prompt: bool) -> str | None:
        return self._read().get(item)

    def set(self, item: str, secret: str) -> None:
        self._write(self._read() | {item: secret})

    def delete(self, item: str) -> None:
        if item in (secrets := self._read()):
            self._write({name: secret for name, secret in secrets.items() if name != item})

    def list_items(self) -> list[str]:
        return list(self._read())

    def delete_temp_files(self) -> None:
        """Delete the temporary files, with keys in them, that killed writers left."""
        for temp_file in find_temp_files(self._path):
            with suppress(OSError):
                temp_file.unlink()

    def _read(self) -> dict[str, str]:
        try:
            return msgspec.json.decode(read_if_present(self._path) or b"{}", type=dict[str, str])
        except msgspec.DecodeError, UnicodeError:
            raise SearchdeckError(
                _("The key file {path} is damaged.").format(path=self._path),
                _("Move or rename the file, then save your keys again."),
            ) from None

    def _write(self, secrets: dict[str, str]) -> None:
        self.delete_temp_files()
        write_atomically(self._path, msgspec.json.encode(secrets), PRIVATE_MODE)
