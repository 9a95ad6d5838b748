"""Tests for selecting sections with the `fetch` and `compare` commands."""

import json

import pytest

from searchdeck.results import Kind
from tests.support.factories.manuals import make_function_section, make_manual

PAGE_URL = "https://93.184.216.34/manual"


@pytest.fixture(autouse=True)
def manual_route(api, tavily):
    api.settings.set_primary("tavily", Kind.FETCH)
    tavily.page_text = make_manual()


def test_json_has_the_whole_page_with_its_title_and_outline(cli):
    page = json.loads(cli("fetch", PAGE_URL, "--json").stdout)
    assert page["content"] == make_manual()
    assert page["title"] == "Files"
    assert page["outline"][1] == {"title": "Group 0", "level": 2, "anchor": "group-0"}
    assert len(page["outline"]) == 311


def test_find_prints_matches_and_writes_its_note_to_standard_error(cli):
    process = cli("fetch", PAGE_URL, "--find", "marker42x")
    assert make_function_section(42) in process.stdout
    assert len(process.stdout) < 6_000
    assert "match best" in process.stderr


def test_compare_returns_the_anchored_section(cli):
    url = f"{PAGE_URL}#fsoperation42path-options"
    output = cli("compare", "--fetch", url, "--provider", "tavily", "--json").stdout
    assert json.loads(output)["results"][0]["content"] == make_function_section(42)
