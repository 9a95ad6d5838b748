"""Declares the changes to an agent's own settings that lie outside Searchdeck's entry."""

import json
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from searchdeck.agents.formats.document import KeyPath
from searchdeck.i18n import _


class Switch(StrEnum):
    """An option of Connect that overrides the agent's own settings."""

    EXCLUSIVE = "exclusive"
    """Turns off the agent's built-in search."""
    APPROVE = "approve"
    """Pre-approves Searchdeck's tools."""


class EditAction(StrEnum):
    """What a `SettingEdit` does with its value."""

    SET = "set"
    ADD_ITEM = "add_item"
    REMOVE_ITEM = "remove_item"


class SettingEdit(Struct, frozen=True):
    """Sets `key_path` in `file` to `value`, or adds or removes `value` in the list there."""

    file: Path
    key_path: KeyPath
    value: Any
    action: EditAction = EditAction.SET

    @property
    def setting_name(self) -> str:
        return ".".join(self.key_path)

    def format_text(self) -> str:
        """Return the edit as an assignment, such as `permissions.deny += "WebSearch"`."""
        operator = {EditAction.ADD_ITEM: "+=", EditAction.REMOVE_ITEM: "-="}.get(self.action, "=")
        return f"{self.setting_name} {operator} {json.dumps(self.value)}"

    def is_satisfied_by(self, current: object) -> bool:
        """Return whether `current`, the value at `key_path`, needs no change."""
        if self.action is EditAction.SET:
            return bool(current == self.value)
        is_listed = isinstance(current, list) and self.value in current
        return is_listed == (self.action is EditAction.ADD_ITEM)


class SettingsView(NamedTuple):
    """Reads an agent's settings. `main_file` is its config file of highest precedence."""

    main_file: Path
    read_value: Callable[[Path, KeyPath], Any]

    def get_value(self, *key_path: str) -> Any:
        """Return the value at `key_path` in `main_file`, or None if it is absent."""
        return self.read_value(self.main_file, key_path)

    def is_applied(self, edit: SettingEdit) -> bool:
        return edit.is_satisfied_by(self.read_value(edit.file, edit.key_path))


class Block(NamedTuple):
    """A setting that prevents the agent from loading Searchdeck."""

    reason: str
    repair: SettingEdit | None
    """None if the repair would also unblock other servers."""


def iter_allowlist_blocks(
    view: SettingsView, edit: SettingEdit, matches: Callable[[str, str], bool]
) -> Iterator[Block]:
    """Yield a block if the list that `edit` adds to exists and no item `matches` its value."""
    items = view.read_value(edit.file, edit.key_path)
    if isinstance(items, list) and not any(matches(edit.value, str(item)) for item in items):
        reason = _("{setting} in {file} does not list Searchdeck.")
        yield Block(reason.format(setting=edit.setting_name, file=edit.file.name), edit)


def iter_denylist_blocks(
    view: SettingsView, edit: SettingEdit, matches: Callable[[str, str], bool]
) -> Iterator[Block]:
    """Yield a block for each item that `matches` the value of `edit`, in the list that it edits."""
    items = view.read_value(edit.file, edit.key_path)
    for item in items if isinstance(items, list) else ():
        if matches(edit.value, str(item)):
            reason = _("{setting} in {file} blocks Searchdeck.")
            yield Block(
                reason.format(setting=edit.setting_name, file=edit.file.name),
                edit if item == edit.value else None,
            )
