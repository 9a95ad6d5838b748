"""DSH's state, as the header, the tray and `status` show it."""

from enum import StrEnum
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.agents.dsh.connection import OLDEST_DSH, ConnectionState, DshConnection
from searchdeck.agents.dsh.profile_errors import ProfileErrors
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import N_, _
from searchdeck.results import Kind
from searchdeck.text import collapse_whitespace

DSH_PROVIDERS = {
    "deepseek-official": N_("DeepSeek search, billed"),
    "deepseek-search-api": N_("DeepSeek search API, billed"),
    "deepseek-fetch-api": N_("DeepSeek fetch API, billed"),
    "http": N_("Built-in fetch, free"),
}


class DshState(StrEnum):
    """The state of DSH's connection to Searchdeck."""

    NOT_FOUND = "not_found"
    NOT_CONNECTED = "not_connected"
    OUTDATED = "outdated"
    BROKEN = "broken"
    WAITING = "waiting"
    FAILING = "failing"
    IN_USE = "in_use"


class DshStatus(Struct, frozen=True):
    """DSH's state with its translated headline and detail."""

    state: DshState
    headline: str
    detail: str
    home: str
    last_search: str = ""
    """The description of the last search, if the state is `IN_USE`."""
    errors: tuple[SearchdeckError, ...] = ()
    """The profile errors that `detail` lists, unless they block every search."""
    needs_reconnect: bool = False
    """Whether Reconnect would repair the connection."""
    has_run: bool = False
    """Whether the state is `WAITING` because DSH loaded the bridge and then exited."""

    @property
    def is_live(self) -> bool:
        return self.state in {DshState.IN_USE, DshState.FAILING}


def describe_default(defaults: dict[Kind, str | None] | None, kind: Kind) -> str:
    if defaults is None or (provider := defaults.get(kind)) is None:
        return (
            _("DSH's built-in search, usually billed")
            if kind is Kind.SEARCH
            else _("DSH's built-in fetch")
        )
    if provider in DSH_PROVIDERS:
        return _(DSH_PROVIDERS[provider])
    return _("Plugin “{name}”").format(name=collapse_whitespace(provider))


def get_idle_status(
    connection: DshConnection, *, has_live_worker: bool, has_run: bool = False
) -> DshStatus | None:
    """Return why DSH is not calling Searchdeck, or None if it is.

    `has_run` means that a worker has started since Connect.
    """

    def build_status(state: DshState, headline: str, detail: str) -> DshStatus:
        is_outdated = state is DshState.OUTDATED
        return DshStatus(state, headline, detail, str(connection.home), needs_reconnect=is_outdated)

    directory = _abbreviate_home(connection.home)
    try:
        connection_state, problem = connection.get_state(), connection.read_bridge_problem()
    except SearchdeckError as error:
        return build_status(
            DshState.BROKEN, _("Cannot read the settings of DeepSeek Harness"), str(error)
        )
    if connection_state is ConnectionState.NO_DSH:
        detail = _("Start it once, or choose its directory. Searched in {folder}").format(
            folder=directory
        )
        return build_status(DshState.NOT_FOUND, _("DeepSeek Harness was not found"), detail)
    if connection_state is ConnectionState.ABSENT:
        detail = _("Until you connect, it uses its own search. Found in {folder}")
        headline = _("DeepSeek Harness is not connected")
        return build_status(DshState.NOT_CONNECTED, headline, detail.format(folder=directory))
    if connection_state in {ConnectionState.REMOVED, ConnectionState.DAMAGED}:
        if connection_state is ConnectionState.REMOVED:
            headline = _("Searchdeck's entry was removed from DeepSeek Harness")
        else:
            headline = _("Searchdeck's entry in DeepSeek Harness is disabled or damaged")
        detail = _("Until you reconnect, it uses its own search, which is usually billed.")
        return replace(build_status(DshState.BROKEN, headline, detail), needs_reconnect=True)
    if connection_state is ConnectionState.OUTDATED:
        detail = _(
            "Searchdeck was moved, or its bridge files were modified. Reconnect, then restart"
            " DeepSeek Harness."
        )
        return build_status(DshState.OUTDATED, _("Reconnect required"), detail)
    if problem and problem.cause == "unsupported":
        headline = _("This version of DeepSeek Harness is not supported")
        detail = _(
            "Searchdeck requires {oldest} or newer. Nothing was changed. Upgrade and restart"
            " DeepSeek Harness."
        )
        version_suffix = f" ({collapse_whitespace(problem.detail)})" if problem.detail else ""
        return build_status(
            DshState.BROKEN, headline + version_suffix, detail.format(oldest=OLDEST_DSH)
        )
    if problem:
        detail = _("It is using its own search instead. Reconnect. ({reason})")
        headline = _("DeepSeek Harness could not start Searchdeck")
        return build_status(
            DshState.OUTDATED, headline, detail.format(reason=collapse_whitespace(problem.detail))
        )
    if not has_live_worker and has_run:
        headline = _("DeepSeek Harness: Connected · not running")
        return replace(build_status(DshState.WAITING, headline, ""), has_run=True)
    if not has_live_worker:
        detail = _("Start it, or restart it if it is running. Directory: {folder}")
        headline = _("Connected, waiting for DeepSeek Harness")
        return build_status(DshState.WAITING, headline, detail.format(folder=directory))
    return None


def apply_profile_errors(status: DshStatus, profile_errors: ProfileErrors) -> DshStatus:
    """Return `status` with `profile_errors` added, unless the connection itself is broken."""
    if not profile_errors.errors or not (status.is_live or status.state is DshState.WAITING):
        return status
    error_text = "\n".join(map(str, profile_errors.errors))
    if profile_errors.blocks_every_search:
        headline = _("DeepSeek Harness cannot search through Searchdeck")
        return replace(status, state=DshState.BROKEN, headline=headline, detail=error_text)
    return replace(status, detail=f"{status.detail}\n{error_text}", errors=profile_errors.errors)


def _abbreviate_home(path: Path) -> str:
    home = Path.home()
    return str("~" / path.relative_to(home) if path.is_relative_to(home) else path)
