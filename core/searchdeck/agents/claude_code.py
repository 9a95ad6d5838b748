"""Anthropic's Claude Code."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from searchdeck.agents.base import Agent, build_standard_entry, resolve_directory
from searchdeck.agents.formats.json_text import JsonText
from searchdeck.agents.permission_rules import (
    build_deny_edit,
    iter_deny_rule_blocks,
    list_allow_edits,
)
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck.storage.files import translate_file_errors

_CONFIG_DIRECTORY_VARIABLE = "CLAUDE_CONFIG_DIR"
_LOCK_TIMEOUT_SECONDS = 5
_STALE_LOCK_SECONDS = 60
_BUILT_IN_TOOLS = {Kind.SEARCH: "WebSearch", Kind.FETCH: "WebFetch"}


@contextmanager
def _lock_config(file: Path) -> Iterator[None]:
    """Hold Claude Code's own lock, a directory beside `file`, which it saves frequently."""
    lock = file.with_name(f"{file.name}.lock")
    deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
    with translate_file_errors(lock):
        while not _try_acquire_lock(lock):
            if time.monotonic() > deadline:
                raise SearchdeckError(
                    _("Claude Code is saving {path}.").format(path=file),
                    _("Try again in a minute. The file was not changed."),
                )
            time.sleep(0.05)
    try:
        yield
    finally:
        with suppress(OSError):
            lock.rmdir()


def _try_acquire_lock(lock: Path) -> bool:
    with suppress(FileNotFoundError):
        if time.time() - lock.stat().st_mtime > _STALE_LOCK_SECONDS:
            lock.rmdir()
    try:
        lock.mkdir()
    except FileExistsError:
        return False
    return True


def _get_directory() -> Path:
    return resolve_directory(_CONFIG_DIRECTORY_VARIABLE, "~/.claude")


def _get_config_files() -> list[Path]:
    """Return the legacy file, which Claude Code prefers if it exists, and then the default one."""
    legacy_file = _get_directory() / ".config.json"
    return [legacy_file, resolve_directory(_CONFIG_DIRECTORY_VARIABLE, "~") / ".claude.json"]


def _get_settings_file() -> Path:
    return _get_directory() / "settings.json"


CLAUDE_CODE = Agent(
    id="claude-code",
    name="Claude Code",
    client_name="claude-code",
    get_directory=_get_directory,
    list_config_files=_get_config_files,
    syntax=JsonText(),
    section="mcpServers",
    build_entry=lambda launch: {
        "type": "stdio",
        **build_standard_entry(launch),
        "alwaysLoad": True,
    },
    variable_reference=r"\$\{(?P<name>\w+)(?::-(?P<default>[^}]*))?\}",
    iter_blocks=lambda view: iter_deny_rule_blocks(view, _get_settings_file()),
    list_exclusive_edits=lambda _view, kind: [
        build_deny_edit(_get_settings_file(), _BUILT_IN_TOOLS[kind])
    ],
    list_approval_edits=lambda _view: list_allow_edits(_get_settings_file()),
    lock_config=_lock_config,
)
