"""File operations on the directory tree that is being packaged."""

import shutil
from collections.abc import Iterable
from pathlib import Path

DATA_MODE = 0o644
EXECUTABLE_MODE = 0o755


def write_file(path: Path, content: bytes | str, mode: int = DATA_MODE) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    path.chmod(mode)


def remove_matching(root: Path, patterns: Iterable[str]) -> None:
    for pattern in patterns:
        for path in list(root.glob(pattern)):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)


def list_files(root: Path) -> list[Path]:
    return sorted(path for path in root.rglob("*") if path.is_file() and not path.is_symlink())


def normalize_tree(root: Path) -> None:
    """Delete empty directories and dangling symlinks under `root`, and set modes regardless of the
    umask.
    """
    for path in sorted(root.rglob("*"), reverse=True):
        if path.is_symlink():
            if not path.exists():
                path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()
        else:
            path.chmod(EXECUTABLE_MODE if path.stat().st_mode & 0o100 else DATA_MODE)
    root.chmod(EXECUTABLE_MODE)


def format_launcher_script(python: str) -> str:
    """Return the launcher script.

    `python` is relative to it, so that the directory can be moved or symlinked.
    """
    directory = '$(dirname "$(readlink -f "$0")")'
    return f'#!/bin/sh\nexec "{directory}/{python}" -I -X utf8 -m searchdeck "$@"\n'
