"""Finds what prevents an MCP agent from using its connection to Searchdeck."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from searchdeck.agents.base import Agent
from searchdeck.agents.connection import AgentConnection
from searchdeck.agents.setting_edits import Switch
from searchdeck.agents.stored_entry import Ownership, StoredEntry
from searchdeck.agents.variables import REQUIRED_VARIABLES
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _, join_names
from searchdeck.results import Kind
from searchdeck.storage.paths import Paths

_MAX_LISTED_VARIABLES = 3


class EntryFault(NamedTuple):
    """One reason why a connection is broken."""

    reason: str
    is_repairable: bool = True
    is_block: bool = False
    """Whether a setting turns off an entry that would otherwise work."""


def iter_entry_faults(
    connection: AgentConnection, entry: StoredEntry, paths: Paths
) -> Iterator[EntryFault]:
    """Yield the faults of `entry`, which should use the directories in `paths`."""
    is_managed = entry.ownership is Ownership.MANAGED
    if entry.is_turned_off:
        yield EntryFault(
            _("Searchdeck is disabled in the agent's settings."), is_managed, is_block=True
        )
    for block in connection.list_blocks():
        yield EntryFault(block.reason, block.repair is not None, is_block=True)
    if reason := _find_launch_error(connection.agent, entry, paths):
        yield EntryFault(reason, is_managed)


def iter_switch_faults(connection: AgentConnection, *, offers_fetch: bool) -> Iterator[EntryFault]:
    """Yield a fault for each switch that is on, but whose settings are no longer right."""
    agent, view, switches = connection.agent, connection.create_view(), connection.get_switches()
    with suppress(SearchdeckError):
        if Switch.EXCLUSIVE in switches:
            if not all(map(view.is_applied, agent.list_exclusive_edits(view, Kind.SEARCH))):
                yield EntryFault(_("The agent's built-in search was re-enabled."))
            applied_edits = [override.edit for override in connection.list_overrides()]
            fetch_edits = agent.list_exclusive_edits(view, Kind.FETCH)
            if not offers_fetch and any(edit in applied_edits for edit in fetch_edits):
                yield EntryFault(
                    _(
                        "The agent's built-in fetch is disabled, and Searchdeck has no fetch"
                        " provider for it."
                    )
                )
        if Switch.APPROVE in switches and not all(
            map(view.is_applied, agent.list_approval_edits(view))
        ):
            yield EntryFault(_("The approval of Searchdeck's tools was removed."))


def _find_launch_error(agent: Agent, entry: StoredEntry, paths: Paths) -> str | None:
    if entry.is_incomplete:
        return _("The command in Searchdeck's entry is incomplete.")
    # A bare name is resolved on the agent's PATH, which may differ from this process's.
    if Path(program := entry.command[0]).is_absolute() and not shutil.which(program):
        if entry.ownership is Ownership.CUSTOM:
            return _("Your custom entry runs {program}, which does not exist.").format(
                program=program
            )
        return _("Searchdeck was moved, so the command in its entry no longer exists.")
    directory = Path(str(entry.variables.get("SEARCHDECK_HOME", "")))
    if directory.is_absolute() and directory != paths.config:
        return _("The entry uses keys and settings from another Searchdeck data directory.")
    if (key := agent.forwarded_variables_key) is None or entry.ownership is Ownership.CUSTOM:
        return None
    passed_names = [*entry.get_list(key), *entry.variables]
    missing_names = [name for name in REQUIRED_VARIABLES if name not in passed_names]
    if len(missing_names) > _MAX_LISTED_VARIABLES:
        message = _(
            "{key} in the entry is missing or incomplete, so keys and proxies are not passed to"
            " Searchdeck."
        )
        return message.format(key=key)
    message = _("{key} in the entry is missing {names}.")
    return message.format(key=key, names=join_names(missing_names)) if missing_names else None
