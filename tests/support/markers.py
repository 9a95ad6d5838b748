"""Derives the `dsh`, `desktop` and `slow` markers from what a test and its fixtures use."""

import inspect
from functools import cache

from hypothesis import is_hypothesis_test

# A name is a fixture, or a global name in the code of the test, its fixtures or their helpers.
_NAMES_BY_MARKER = {
    "dsh": {"DshDriver", "resolve_bundled_launch_args"},
    "desktop": {"Desktop"},
    "slow": {"cli", "subprocess", "McpClient", "random", "tracemalloc"},
}


def get_marker_names(item):
    """Return the names of the markers that apply to the collected test `item`."""
    definitions = item._fixtureinfo.name2fixturedefs.values()
    functions = [item.function, *(overrides[-1].func for overrides in definitions)]
    used_names = set(item.fixturenames)
    for function in functions:
        used_names |= _get_reachable_names(function)
    markers = {marker for marker, names in _NAMES_BY_MARKER.items() if names & used_names}
    if item.nodeid.startswith("tests/e2e/") or is_hypothesis_test(item.function):
        markers.add("slow")
    return markers


@cache
def _get_reachable_names(function):
    """Return the global names in `function` and in the test helpers that it calls, recursively."""
    names, visited, pending = set(), set(), [function]
    while pending:
        current = inspect.unwrap(pending.pop())
        if current in visited or not current.__module__.startswith("tests."):
            continue
        visited.add(current)
        current_names = _get_global_names(current.__code__)
        names |= current_names
        pending += filter(inspect.isfunction, map(current.__globals__.get, current_names))
    return names


def _get_global_names(code):
    nested_code = filter(inspect.iscode, code.co_consts)
    return set(code.co_names).union(*map(_get_global_names, nested_code))
