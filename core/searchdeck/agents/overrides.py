"""Applies a `SettingEdit` to an agent's file, and reverts it."""

import re
from contextlib import suppress

from searchdeck.agents.formats.document import ConfigSyntaxError, Document
from searchdeck.agents.setting_edits import EditAction, SettingEdit, Switch
from searchdeck.agents.transaction import ConfigTransaction
from searchdeck.agents.undo_records import Override, ReversePatch
from searchdeck.i18n import _

# An overridden value is stored in agents.json, so it must be a keyword and cannot be a credential.
_KEYWORD = re.compile(r"[a-z]{1,12}")


def apply_edit(
    transaction: ConfigTransaction, edit: SettingEdit, switch: Switch | None
) -> Override | None:
    """Stage `edit` for `switch`, and return its undo data, or None if nothing had to change."""
    file, key_path = edit.file, edit.key_path
    original = transaction.read_content(file)
    with transaction.open_document(file, key_path[0]) as document:
        if edit.is_satisfied_by(current := document.get(key_path)):
            return None
        edited = document.set_value(key_path, _compute_new_value(edit, current))
    transaction.stage_content(file, edited.content)
    depths = range(1, len(key_path) + 1)
    return Override(
        edit=edit,
        switch=switch,
        previous=current if edit.action is EditAction.SET else None,
        existing_depth=sum(document.get(key_path[:depth]) is not None for depth in depths),
        had_file=original is not None,
        had_directory=transaction.has_directory(file.parent),
        patch=ReversePatch.from_contents(original or b"", edited.content),
    )


def revert_override(transaction: ConfigTransaction, override: Override) -> None:
    """Stage the reversal of `override`. A value that was changed since then is kept."""
    file, key_path = override.edit.file, override.edit.key_path
    if not override.had_directory:
        transaction.stage_directory_removal(file.parent)
    # A damaged file that has lost the setting must not make Disconnect fail.
    if not transaction.contains_text(file, key_path[-1]):
        return
    restored = override.patch.restore(transaction.read_content(file) or b"")
    if restored is None:
        with transaction.open_document(file, key_path[0]) as document:
            restored = _revert_value(document, override).content
    is_obsolete = not override.had_file and restored.strip() in {b"", b"{}"}
    transaction.stage_content(file, None if is_obsolete else restored)


def _compute_new_value(edit: SettingEdit, current: object) -> object:
    if edit.action is EditAction.SET:
        is_keyword = isinstance(current, str) and _KEYWORD.fullmatch(current)
        if current is None or isinstance(current, bool) or is_keyword:
            return edit.value
    elif current is None:
        return [edit.value]
    elif isinstance(current, list):
        is_added = edit.action is EditAction.ADD_ITEM
        return [*current, edit.value] if is_added else _without_item(current, edit.value)
    message = _("{name} uses a syntax that Searchdeck cannot edit")
    raise ConfigSyntaxError(message.format(name=edit.setting_name))


def _revert_value(document: Document, override: Override) -> Document:
    """Return `document`, which was edited since `override`, without the overriding value."""
    edit, key_path = override.edit, override.edit.key_path
    if not edit.is_satisfied_by(current := document.get(key_path)):
        return document
    if edit.action is EditAction.REMOVE_ITEM:
        is_list = isinstance(current, list)
        return document.set_value(key_path, [*current, edit.value]) if is_list else document
    if edit.action is EditAction.ADD_ITEM:
        document = document.set_value(key_path, _without_item(current, edit.value))
    elif override.previous is not None:
        return document.set_value(key_path, override.previous)
    else:
        document = document.remove_value(key_path)
    for depth in range(len(key_path), override.existing_depth, -1):
        if document.get(key_path[:depth]) in ({}, []):
            document = document.remove_value(key_path[:depth])
    return document


def _without_item(items: list[object], item: object) -> list[object]:
    remaining = list(items)
    with suppress(ValueError):
        remaining.remove(item)
    return remaining
