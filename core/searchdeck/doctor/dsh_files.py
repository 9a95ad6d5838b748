"""Checks of DSH's patch files, pins and plugins."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from searchdeck.agents.dsh.patch import PLUGIN_ID, Patch, PatchError
from searchdeck.agents.dsh.profiles import Profile
from searchdeck.agents.dsh.status import DSH_PROVIDERS
from searchdeck.doctor.report import Finding, Repair
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck.storage.files import read_if_present

_EMPTY_LIST_LINE = re.compile(rb"(?m)^\[ *\] *(\r?\n)")
_SEARCH_PLUGIN = re.compile(r"dsh-[\w-]*search[\w-]*")


def check_patch_file(path: Path) -> Iterator[Finding]:
    content = read_if_present(path)
    if content is None:
        return
    reason = _get_load_error(content)
    if reason is None:
        return
    repaired = next(
        (
            candidate
            for candidate in _iter_repair_candidates(content)
            if not _get_load_error(candidate)
        ),
        None,
    )
    yield Finding(
        problem=_("DSH cannot start, because it cannot load {path}: {reason}.").format(
            path=path, reason=reason
        ),
        next_step=_("The doctor can fix this.") if repaired else _("Fix the file manually."),
        repair=Repair(path=path, before=content, after=repaired) if repaired else None,
    )


def _get_load_error(content: bytes) -> str | None:
    try:
        Patch(content).require_loadable()
    except PatchError as error:
        return str(error)
    return None


def _iter_repair_candidates(content: bytes) -> Iterator[bytes]:
    """Yield corrections of `content` whose intent is unambiguous."""
    yield _EMPTY_LIST_LINE.sub(b"", content, count=1)
    line_end = b"\n" if content and not content.endswith(b"\n") else b""
    yield content + line_end + b"[]\n"
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        with suppress(UnicodeError):
            yield content.decode("utf-16").encode()


def has_dead_pin(profile: Profile, kind: Kind) -> bool:
    """Return whether `profile` pins a provider that no loaded plugin could register."""
    pin = profile.get_pin(kind)
    if pin is None or pin in DSH_PROVIDERS or pin in {PLUGIN_ID, profile.stock[kind]}:
        return False
    return not profile.may_load(pin)


def check_pins(profile: Profile, previous_defaults: Mapping[Kind, str | None]) -> Iterator[Finding]:
    dead_kinds = [kind for kind in Kind if has_dead_pin(profile, kind)]
    searchdeck_kinds = [kind for kind in Kind if profile.get_pin(kind) == PLUGIN_ID]
    _config, path = profile.get_config("web")
    if path is None or not (dead_kinds or searchdeck_kinds):
        return
    patch = original = Patch(read_if_present(path) or b"")
    for kind in dead_kinds + searchdeck_kinds:
        replacement = previous_defaults[kind] if kind in searchdeck_kinds else profile.stock[kind]
        patch = patch.replace_pin(kind, profile.get_pin(kind) or "", replacement)
    for kind in dead_kinds + searchdeck_kinds:
        if kind in dead_kinds:
            problem = _("Profile {name} is pinned to “{pin}”, which no installed plugin provides.")
        else:
            problem = _("Profile {name} stores “{pin}” as its provider, and would fail without it.")
        yield Finding(
            problem=problem.format(name=profile.name, pin=profile.get_pin(kind)),
            next_step=_("The doctor can fix this."),
            repair=Repair(path=path, before=original.content, after=patch.content),
        )


def check_competing_plugins(profile: Profile) -> Iterator[Finding]:
    for plugin in profile.list_plugins():
        if plugin in profile.bundles and "search" in plugin:
            step = _("If you no longer need it: dsh plugin --profile {name} remove {plugin}")
        elif match := _SEARCH_PLUGIN.search(plugin):
            plugin = match[0]
            step = _("If you no longer need it, remove its row from the patch file.")
        else:
            continue
        yield Finding(
            problem=_("Profile {name} also loads the search plugin {plugin}.").format(
                name=profile.name, plugin=plugin
            ),
            next_step=step.format(name=profile.name, plugin=plugin),
            is_fault=False,
        )
