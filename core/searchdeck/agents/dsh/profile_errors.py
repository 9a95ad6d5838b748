"""Finds settings of DSH's profiles that prevent calls from following the routes."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from searchdeck.agents.dsh.home import PATCH_FILE_NAME
from searchdeck.agents.dsh.layout import PROVIDER_ROWS, TOOL_ROW, list_profile_directories
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _, join_names
from searchdeck.results import Kind
from searchdeck.settings.sections import DEFAULT_PROVIDER, Settings
from searchdeck.storage.files import read_if_present
from searchdeck.text import collapse_whitespace

if TYPE_CHECKING:
    from searchdeck.agents.dsh.profiles import Profile


class ProfileErrors(Struct, frozen=True):
    """What is missing or disabled in the profiles that Searchdeck serves."""

    errors: tuple[SearchdeckError, ...] = ()
    blocks_every_search: bool = False
    disabled_defaults: frozenset[Kind] = frozenset()
    """The kinds of call for which Default is disabled in every served profile."""


def find_profile_errors(
    home: Path, settings: Settings, stock: dict[Kind, str | None]
) -> ProfileErrors:
    directories = {directory.name: directory for directory in list_profile_directories(home)}
    errors = [
        _build_unknown_profile_error(name)
        for name in settings.dsh.profiles
        if name not in directories
    ]
    served = [
        directory
        for name, directory in directories.items()
        if settings.dsh.is_profile_enabled(name)
    ]
    if not served or not any(map(_may_disable_rows, (home, *served))):
        return ProfileErrors(errors=tuple(errors), blocks_every_search=bool(errors) and not served)
    from searchdeck.agents.dsh.profiles import read_profiles

    profiles = [
        profile
        for profile in read_profiles(home, stock)
        if settings.dsh.is_profile_enabled(profile.name)
    ]
    errors += [error for profile in profiles for error in _iter_disabled_errors(profile, settings)]
    needs_default = settings.get_primary(Kind.SEARCH) == DEFAULT_PROVIDER
    return ProfileErrors(
        errors=tuple(errors),
        blocks_every_search=all(
            profile.is_tool_disabled(Kind.SEARCH)
            or (needs_default and profile.is_default_disabled(Kind.SEARCH))
            for profile in profiles
        ),
        disabled_defaults=frozenset(
            kind for kind in Kind if all(profile.is_default_disabled(kind) for profile in profiles)
        ),
    )


def _may_disable_rows(directory: Path) -> bool:
    """Return False if the patch file disables no web row, without importing the YAML parser."""
    content = b""
    with suppress(SearchdeckError):
        content = (read_if_present(directory / PATCH_FILE_NAME) or b"").lower()
    names_a_row = any(row.encode() in content for row in (TOOL_ROW, *PROVIDER_ROWS.values()))
    return names_a_row and (b"disabled" in content or b"false" in content)


def _build_unknown_profile_error(name: str) -> SearchdeckError:
    return SearchdeckError(
        _("DSH has no profile named “{name}”.").format(name=collapse_whitespace(name)),
        _("Update the profile list in Settings. Unlisted profiles use DSH's own search."),
    )


def _iter_disabled_errors(profile: Profile, settings: Settings) -> Iterator[SearchdeckError]:
    if missing := [f"web_{kind}" for kind in Kind if profile.is_tool_disabled(kind)]:
        yield SearchdeckError(
            _("Profile {name} has these tools disabled: {tools}.").format(
                name=profile.name, tools=join_names(missing)
            ),
            _("Enable {row} in DSH, or remove this profile from the profile list.").format(
                row=TOOL_ROW
            ),
        )
    problems = {
        Kind.SEARCH: _("In profile {name}, Default has no search provider."),
        Kind.FETCH: _("In profile {name}, Default has no fetch provider."),
    }
    for kind, problem in problems.items():
        is_on_route = DEFAULT_PROVIDER in settings.get_route(kind) and not profile.is_tool_disabled(
            kind
        )
        if is_on_route and profile.is_default_disabled(kind):
            row = PROVIDER_ROWS[profile.get_default(kind) or ""]
            yield SearchdeckError(
                problem.format(name=profile.name),
                _("Enable {row} in DSH, or pick another provider.").format(row=row),
            )
