"""Tests for editing the Searchdeck row and provider pins in a DSH patch file."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchdeck.agents.dsh.patch import BRIDGE_ROW as OUR_ROW
from searchdeck.agents.dsh.patch import Patch
from searchdeck.results import Kind
from tests.support.fixtures.patch_files import FLOW_STYLE_ROW, USER_ROW

SEARCHDECK_BLOCK = "- insert:\n    - id: searchdeck\n      name: ./searchdeck/bridge.mjs\n"
OTHER_PLUGIN_ROW = "    - id: other\n      name: ./other.mjs\n"

patch_fragments = st.sampled_from(
    [USER_ROW, f"- {FLOW_STYLE_ROW}\n", "# 注\n", "\n", "-\n  id: a\n  x: !!js |\n    1\n"]
)


@given(st.lists(patch_fragments), st.integers(0, 3), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_adding_then_removing_searchdeck_row_restores_content(parts, indent, newline, has_bom):
    lines = "".join([*parts, USER_ROW]).splitlines()
    text = "\ufeff" * has_bom + "".join(" " * indent + line + newline for line in lines)
    connected = Patch(text.encode()).add_bridge_row()
    assert connected.has_bridge_row
    assert connected.remove_bridge_row().content == text.encode()


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        (f"{USER_ROW}{SEARCHDECK_BLOCK}# next\n{USER_ROW}", f"{USER_ROW}# next\n{USER_ROW}"),
        (f"# mine\n{SEARCHDECK_BLOCK}", "# mine\n[]\n"),
        (f"{SEARCHDECK_BLOCK}{OTHER_PLUGIN_ROW}", f"- insert:\n{OTHER_PLUGIN_ROW}"),
        (f"{SEARCHDECK_BLOCK}{SEARCHDECK_BLOCK}{USER_ROW}", USER_ROW),
        (f"- {OUR_ROW} # my note\n{USER_ROW}", f" # my note\n{USER_ROW}"),
        (f"[{FLOW_STYLE_ROW}, {OUR_ROW}]", f"[{FLOW_STYLE_ROW}, ]"),
        (f"[{OUR_ROW},\n{FLOW_STYLE_ROW}]", f"[\n{FLOW_STYLE_ROW}]"),
    ],
)
def test_searchdeck_row_is_removed_after_move_or_reformat(edited, expected):
    assert Patch(edited.encode()).remove_bridge_row().content.decode() == expected


def test_only_searchdeck_pins_are_replaced():
    pinned = "- id: web\n  config: {searchProvider: 'searchdeck', fetchProvider: mine} # pins\n"
    unpinned = Patch(pinned.encode()).restore_pins({Kind.SEARCH: "exa", Kind.FETCH: "http"})
    assert unpinned.content.decode() == pinned.replace("'searchdeck'", '"exa"')
