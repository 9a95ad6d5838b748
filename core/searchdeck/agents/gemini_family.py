"""The settings that Gemini CLI shares with its fork, Qwen Code."""

from collections.abc import Callable, Iterator

from searchdeck.agents.base import ENTRY_NAME
from searchdeck.agents.setting_edits import (
    Block,
    EditAction,
    SettingEdit,
    SettingsView,
    iter_allowlist_blocks,
    iter_denylist_blocks,
)

SECTION = "mcpServers"
VARIABLE_REFERENCE = r"\$(\{)?(?P<name>\w+)(?(1)(?::-(?P<default>[^}]*))?\})"


def iter_server_list_blocks(
    view: SettingsView, matches: Callable[[str, str], bool]
) -> Iterator[Block]:
    """Yield the blocks in `mcp.allowed` and `mcp.excluded`.

    `matches` returns whether a server name matches an item of such a list.
    """
    allow = SettingEdit(view.main_file, ("mcp", "allowed"), ENTRY_NAME, EditAction.ADD_ITEM)
    include = SettingEdit(view.main_file, ("mcp", "excluded"), ENTRY_NAME, EditAction.REMOVE_ITEM)
    yield from iter_allowlist_blocks(view, allow, matches)
    yield from iter_denylist_blocks(view, include, matches)
