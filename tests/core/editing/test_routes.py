"""Tests for switching the primary provider and editing a route."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from searchdeck.results import Kind

PROVIDER_IDS = ["tavily", "exa", "glm", "default"]


def get_route(api, kind=Kind.SEARCH):
    return list(api.settings.read().get_route(kind))


@settings(max_examples=25)
@given(
    kind=st.sampled_from(Kind),
    initial_route=st.lists(st.sampled_from(PROVIDER_IDS), min_size=1, unique=True),
    primaries=st.lists(st.sampled_from(PROVIDER_IDS), min_size=1, max_size=3),
)
def test_switching_primary_back_restores_route(api, kind, initial_route, primaries):
    if kind is Kind.SEARCH:
        initial_route.sort(key=lambda id: id == "default")
    api.settings.configure({f"use.{kind}": initial_route})
    for primary in primaries:
        api.settings.set_primary(primary, kind)
        assert get_route(api, kind)[0] == primary
        assert initial_route[0] not in get_route(api, kind)[1:]
    api.settings.set_primary(initial_route[0], kind)
    assert get_route(api, kind) == initial_route
    assert "_kept" not in api.paths.settings.read_text()


def test_default_as_primary_drops_search_fallbacks_but_keeps_fetch_fallbacks(api):
    for kind in Kind:
        api.settings.configure({f"use.{kind}": "tavily, exa"})
        api.settings.set_primary("default", kind)
    assert [get_route(api, kind) for kind in Kind] == [["default"], ["default", "exa"]]


@pytest.mark.parametrize("edit_method", ["command", "by hand", "window"])
def test_route_edit_discards_remembered_fallbacks(api, cli, edit_method):
    api.settings.configure({"use.search": "tavily, baidu, exa"})
    api.settings.set_primary("baidu", Kind.SEARCH)
    if edit_method == "command":
        cli("use", "baidu", "exa")
    elif edit_method == "window":
        api.settings.set_route_index("exa", Kind.SEARCH, None)
    else:
        text = api.paths.settings.read_text()
        api.paths.settings.write_text(text.replace('["baidu", "exa"]', '["baidu"]', 1))
    api.settings.set_primary("tavily", Kind.SEARCH)
    assert get_route(api) == (["tavily", "exa"] if edit_method == "command" else ["tavily"])


def test_fallbacks_can_be_added_and_reordered(api):
    api.settings.set_primary("tavily", Kind.SEARCH)
    api.settings.set_route_index("tavily", Kind.SEARCH, None)
    for id in ("default", "baidu", "exa"):
        api.settings.add_fallback(id, Kind.SEARCH)
    assert get_route(api) == ["tavily", "baidu", "exa", "default"]
    for id, steps in (("exa", -1), ("tavily", -1), ("default", -1), ("glm", 1)):
        api.settings.move_provider(id, Kind.SEARCH, steps)
    assert get_route(api) == ["tavily", "exa", "baidu", "default"]
