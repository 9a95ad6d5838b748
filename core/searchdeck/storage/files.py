"""Atomic writes, file locks, and reads that are cached until the file changes."""

import errno
import json
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _

PRIVATE_MODE = 0o600
MAX_FILE_BYTES = 2 * 1024 * 1024
_LOCK_TIMEOUT_SECONDS = 10
_IN_USE_TIMEOUT_SECONDS = 2
# Longer, because a replace succeeds only while none of several readers has the file open.
_REPLACE_TIMEOUT_SECONDS = 6
_SHARING_VIOLATION = 32
_TEMP_SUFFIX = ".searchdeck-draft"
_MAX_EDIT_ATTEMPTS = 5


class FileChangedError(SearchdeckError):
    """Another program saved a file between Searchdeck's read and its write."""


@contextmanager
def translate_file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if getattr(error, "winerror", None) == _SHARING_VIOLATION:
            raise SearchdeckError(
                _("{path} is open in another program.").format(path=path),
                _("Close that program, then try again."),
            ) from error
        raise SearchdeckError(
            _("Cannot access {path}: {reason}.").format(path=path, reason=error.strerror),
            _("Check the file permissions and free disk space."),
        ) from error


def retry_while_locked[T](
    operation: Callable[[], T], timeout_seconds: float = _IN_USE_TIMEOUT_SECONDS
) -> T:
    """Retry `operation` for up to `timeout_seconds` on Windows, which denies access while another
    program has the file open.
    """
    deadline = time.monotonic() + timeout_seconds
    while True:
        try:
            return operation()
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
        time.sleep(0.005)


def is_in_use(path: Path) -> bool:
    """Return whether another program prevents deletion of `path`, which happens only on Windows."""
    try:
        retry_while_locked(lambda: path.rename(path))
    except OSError as error:
        return getattr(error, "winerror", None) == _SHARING_VIOLATION
    return False


def _replace_file(target: Path, temp_path: Path, check_unchanged: Callable[[], None]) -> None:
    def check_and_rename() -> None:
        check_unchanged()
        temp_path.replace(target)

    try:
        retry_while_locked(check_and_rename, _REPLACE_TIMEOUT_SECONDS)
    except PermissionError:
        # Windows reports "access denied" for an open target. Renaming it raises the specific error.
        with suppress(FileNotFoundError):
            target.rename(target)
        raise


def is_present(path: Path) -> bool:
    """Return whether `path` exists.

    `Path.exists` raises for an overlong name or an inaccessible parent directory.
    """
    return os.path.exists(path)  # noqa: PTH110


def is_directory(path: Path) -> bool:
    return is_present(path) and path.is_dir()


def read_if_present(path: Path, max_bytes: int = MAX_FILE_BYTES) -> bytes | None:
    with translate_file_errors(path):
        try:
            with retry_while_locked(lambda: path.open("rb")) as stream:
                size = os.fstat(stream.fileno()).st_size
                if size <= max_bytes:
                    return stream.read()
        except FileNotFoundError:
            return None
    too_large = _("{path} is larger than {size} MB.").format(path=path, size=max_bytes >> 20)
    raise SearchdeckError(too_large, _("Fix or remove the file."))


def read_json(path: Path) -> dict[str, Any]:
    """Read another program's JSON object. A missing or blank file yields an empty dict."""
    content = read_if_present(path) or b""
    with suppress(ValueError, RecursionError):
        if isinstance(document := json.loads(content if content.strip() else b"{}"), dict):
            return document
    raise SearchdeckError(
        _("{path} is not valid JSON.").format(path=path), _("Fix or remove the file.")
    )


def require_writable(path: Path) -> None:
    # Replacing a file needs only a writable directory, so check the file's own mode.
    with translate_file_errors(path):
        if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
            raise SearchdeckError(
                _("{path} is read-only.").format(path=path.resolve()),
                _("Make it writable, then try again."),
            )


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    """Write the text `content` to `path`, keeping its symlinks, hard links and owner.

    Without `mode`, an existing file keeps its permissions and a new file is private.
    """
    _write_file(path, content, mode, check_unchanged=lambda: None)


def replace_if_unchanged(path: Path, expected: bytes | None, content: bytes | None) -> None:
    """Write `content` to `path`, or raise `FileChangedError` if it no longer holds `expected`.

    None stands for an absent file in both parameters. The caller must hold the file's lock.
    """
    if content is not None:
        _write_file(path, content, None, partial(_check_unchanged, path, expected))
        # The write has succeeded, so a failed cleanup must not make the caller roll back.
        with suppress(SearchdeckError):
            delete_temp_files(path)
    else:
        _check_unchanged(path, expected)
        delete_with_temp_files(path.resolve())


def retry_on_conflict[T](edit_file: Callable[[], T]) -> T:
    """Return the result of `edit_file`, a read-modify-write, repeating it after a conflict."""
    for _attempt in range(_MAX_EDIT_ATTEMPTS - 1):
        with suppress(FileChangedError):
            return edit_file()
    return edit_file()


def _check_unchanged(path: Path, expected: bytes | None) -> None:
    version = _get_version(path)
    try:
        with retry_while_locked(lambda: path.open("rb")) as stream:
            is_unchanged = stream.read(len(expected or b"") + 1) == expected
    except FileNotFoundError:
        is_unchanged = expected is None
    # The version detects a save that happened while a large file was being compared.
    if not is_unchanged or _get_version(path) != version:
        raise FileChangedError(
            _("{path} was changed by another program during the edit.").format(path=path),
            _("Close that program, then try again. Its changes were kept."),
        )


def _get_version(path: Path) -> tuple[int, int, int] | None:
    """Return a value that changes when `path` is saved, or None if `stat` fails."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def _write_file(
    path: Path, content: bytes, mode: int | None, check_unchanged: Callable[[], None]
) -> None:
    require_writable(path)
    with translate_file_errors(path):
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        if not _write_by_rename(target, content, mode, check_unchanged):
            check_unchanged()
            if mode is not None:
                target.chmod(mode)
            _write_in_place(target, content)


def _write_by_rename(
    target: Path, content: bytes, mode: int | None, check_unchanged: Callable[[], None]
) -> bool:
    """Rename a temporary file over `target`. Return False if `target` must keep its inode."""
    import shutil
    import tempfile

    exists = target.exists()
    if exists and (target.stat().st_nlink > 1 or not os.access(target.parent, os.W_OK)):
        return False
    descriptor, name = tempfile.mkstemp(_TEMP_SUFFIX, f".{target.name}.", target.parent)
    temp_file = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            if not _copy_owner(target if exists else target.parent, descriptor) and exists:
                return False
            if mode is None and exists:
                # This copies ACLs too. The write below then updates the modification time.
                shutil.copystat(target, temp_file)
            else:
                temp_file.chmod(PRIVATE_MODE if mode is None else mode)
            stream.write(content)
            stream.flush()
            os.fsync(descriptor)
        _replace_file(target, temp_file, check_unchanged)
    except OSError as error:
        # EBUSY means that `target` is a mount point, such as a file mounted into a container.
        if error.errno != errno.EBUSY:
            raise
        return False
    finally:
        temp_file.unlink(missing_ok=True)
    return True


def _copy_owner(source: Path, descriptor: int) -> bool:
    """Give `descriptor` the user and group of `source`. Return False if that is not permitted."""
    if sys.platform != "win32":
        expected, actual = source.stat(), os.fstat(descriptor)
        if (expected.st_uid, expected.st_gid) != (actual.st_uid, actual.st_gid):
            try:
                os.fchown(descriptor, expected.st_uid, expected.st_gid)
            except OSError:
                return False
    return True


def _write_in_place(target: Path, content: bytes) -> None:
    """Overwrite `target` with the text `content`, padding with newlines between the steps."""
    with retry_while_locked(lambda: target.open("r+b")) as stream:
        old_size = stream.seek(0, os.SEEK_END)
        try:
            # The space is allocated first, so that a full disk leaves the old content.
            with target.open("ab") as appended:
                appended.write(b"\n" * (len(content) - old_size))
                appended.flush()
                os.fsync(appended.fileno())
        except OSError:
            stream.truncate(old_size)
            raise
        stream.seek(0)
        stream.write(content.ljust(old_size, b"\n"))
        stream.truncate(len(content))
        os.fsync(stream.fileno())


def find_temp_files(path: Path) -> list[Path]:
    """Return the temporary files for `path` that `write_atomically` left behind in a killed
    process.
    """
    target = Path(os.path.realpath(path))
    return list(target.parent.glob(f".{target.name}.*{_TEMP_SUFFIX}"))


def delete_temp_files(path: Path) -> None:
    """Delete the copies of `path` that killed writers left. The caller holds the file's lock."""
    with translate_file_errors(path):
        for temp_file in find_temp_files(path):
            retry_while_locked(partial(temp_file.unlink, missing_ok=True))


def delete_with_temp_files(path: Path) -> None:
    with translate_file_errors(path), suppress(NotADirectoryError):
        delete_temp_files(path)
        retry_while_locked(partial(path.unlink, missing_ok=True))


def delete_if_empty(directory: Path) -> None:
    with suppress(OSError):
        # On Windows, `rmdir` removes a link even if its target is not empty.
        if not directory.is_symlink() and not any(directory.iterdir()):
            directory.rmdir()


@contextmanager
def hold_file_lock(lock_file: Path) -> Iterator[None]:
    """Hold `lock_file` to exclude other Searchdeck processes during a read-modify-write."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file, timeout=_LOCK_TIMEOUT_SECONDS)
    with translate_file_errors(lock_file):
        try:
            lock.acquire()
        except Timeout:
            raise SearchdeckError(
                _("Another Searchdeck process is still saving."),
                _("Respond to any open keyring prompt, then try again."),
            ) from None
    try:
        yield
    finally:
        lock.release()


class ParsedFile[T]:
    """Caches a file's parsed content. A read costs one `stat` while the file is unchanged."""

    def __init__(
        self, path: Path, parse: Callable[[bytes | None], T], max_bytes: int = MAX_FILE_BYTES
    ) -> None:
        self.path = path
        self._max_bytes = max_bytes
        self._parse = parse
        self._cached: tuple[object, T] | None = None

    def read(self) -> T:
        if (signature := _get_version(self.path)) is None:
            return self._parse(read_if_present(self.path, self._max_bytes))
        cached = self._cached
        if cached is None or cached[0] != signature:
            cached = self._cached = (
                signature,
                self._parse(read_if_present(self.path, self._max_bytes)),
            )
        return cached[1]
