"""Tests for selecting sections, lines, matches and parts from a page's text."""

import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from searchdeck.errors import InvalidInput
from searchdeck.pages.fragments import parse_fragment
from searchdeck.pages.selection import FIND_CHARACTERS, PageIndex
from searchdeck.results import OutputLimit, Page, PageRequest
from tests.support.factories.manuals import make_function_section, make_manual


def select_content(text, suffix="", **options):
    url = f"https://a.example/page{suffix}"
    page = Page(provider="tavily", url=url.partition("#")[0], content=text, latency_seconds=0)
    return PageIndex(page).select_content(page, parse_fragment(url), PageRequest(**options))


def read_parts(text, size, suffix=""):
    parts = []
    while not parts or "To continue" in parts[-1].note:
        options = {"output_limit": OutputLimit(size=size), "part_number": len(parts) + 1}
        parts.append(select_content(text, suffix, **options))
    return parts


@pytest.mark.parametrize(
    ("heading", "anchor"),
    [
        ("## Install it {#setup}", "setup"),
        ("## Install it {#setup}", "install-it"),
        ("## Install it {#setup} {#legacy}", "setup"),
        ("## impl Eq {#impl-Eq%3CT%3E}", "impl-Eq%3CT%3E"),
        ("## pub fn map<U>(self, f: F)", "method.map"),
        ("## Page 3 {#page=3}", "page=3&zoom=100"),
        ("## What's new in C++ & Go?", "whats-new-in-c--go"),
        ("## What's new in C++ & Go?", "what-s-new-in-c-go"),
        ("## Usage", "user-content-usage"),
        ("## First", "first-1"),
        ("## 4.2. `for` Statements", "for-statements"),
        ("## `fs.readFile(path[, options], callback)`", "fsreadfilepath-options-callback"),
        ("## `fs.readFile(path[, options], callback)`", "fs_fs_readfile_path_options_callback"),
        ("## `fs.readFile(path[, options], callback)`", "fs.readFile"),
        ("## [Linked](https://b.example/) **title** ##", "linked-title"),
        ('## Options[¶](https://a.example/page#id7 "Link to this heading")', "id7"),
        ("## 安装 指南", "%E5%AE%89%E8%A3%85-%E6%8C%87%E5%8D%97"),
        ("Underlined\n----------", "underlined"),
        ("os.path.join(*path*)[¶](#os.path.join)", "os.path.join"),
    ],
)
def test_anchor_returns_only_its_section(heading, anchor):
    section = f"{heading}\n\nExpected text.\n\n"
    page = select_content(f"# Title\n\n## First\n\nBefore.\n\n{section}## Last\n", f"#{anchor}")
    assert page.content == section
    assert "whole page" in page.note
    assert not any("{#" in entry.title for entry in page.outline)


def test_section_includes_subsections_and_ignores_comments_in_code():
    section = "## A\n\n````md\n```\n## Not a heading\n```\n````\n\n### A.1\n\nText.\n\n"
    page = select_content(f"# Title\n\n{section}## B\n", "#a")
    assert page.content == section
    assert [entry.title for entry in page.outline] == ["Title", "A", "A.1", "B"]
    assert page.title == "Title"


def test_class_definition_includes_its_members():
    section = "class Path[¶](#io.Path)\n\nA path.\n\nopen()[¶](#io.Path.open)\n\nOpens.\n\n"
    assert select_content(f"{section}glob()[¶](#io.glob)\n", "#io.Path").content == section


def test_unknown_anchor_returns_the_page_with_a_note():
    page = select_content("# Title\n\nText.", "#missing")
    assert page.content == "# Title\n\nText."
    assert "no anchor #missing" in page.note


def test_client_side_route_is_not_an_anchor_and_is_kept_in_hints():
    options = {"output_limit": OutputLimit(size=9_000), "is_url_only": True}
    page = select_content(make_manual(), "#/guide", **options)
    assert "no anchor" not in page.note
    assert "`#/guide:~:part=2`" in page.note
    assert "#group" not in page.outline_text


@pytest.mark.parametrize(
    ("anchor", "expected"),
    [("L2", "2"), ("L2-L4", "2\n3\n4"), ("L4-2", "2\n3\n4"), ("L4C2-L99C1", "4\n5"), ("L0", "1")],
)
def test_line_range_returns_those_lines(anchor, expected):
    assert select_content("1\n2\n3\n4\n5\n", f"#{anchor}").content == expected


def test_line_beyond_the_end_is_rejected():
    with pytest.raises(InvalidInput, match="ends with line 2"):
        select_content("1\n2\n", "#L3")


def test_comments_of_a_source_file_are_not_headings():
    assert select_content("# Comment\nx = 1\n", ".py").outline == ()


def test_find_returns_whole_sections_in_page_order_with_an_outline():
    page = select_content(make_manual(), find="How do I use marker200x or marker20x?")
    first, second = (page.content.index(make_function_section(n).strip()) for n in (20, 200))
    assert first < second
    assert page.outline_text
    assert len(page.format_body()) <= FIND_CHARACTERS


def test_find_in_a_long_section_repeats_its_heading():
    filler = "无关的段落，只是为了让这一节足够长。" * 20 + "\n\n"
    text = f"# 手册\n\n## 配置\n\n{filler * 40}代理服务器的端口是 8080。\n\n{filler * 40}"
    page = select_content(text, "#:~:text=%E4%BB%A3%E7%90%86-,端口")
    assert re.search(r"(?s)## 配置.*端口是 8080", page.content)


def test_find_returns_a_short_page_whole_and_reports_no_match_in_a_long_one():
    assert select_content("# A\n\nText.", find="zebra").content == "# A\n\nText."
    page = select_content(make_manual(), find="zebra")
    assert "No section matches" in page.note
    assert "#group-9" in page.outline_text


def test_long_section_has_parts_and_an_outline_of_its_own():
    parts = read_parts(make_manual(), 9_000, "#group-3")
    markers = re.findall(r"marker(\d+)x", "".join(part.content for part in parts))
    assert markers == list(map(str, range(90, 120)))
    assert "#fsoperation119path-options" in parts[0].outline_text
    assert "#group-4" not in parts[0].outline_text


def test_code_fence_longer_than_a_part_is_closed_and_reopened():
    lines = [f"print({number})" for number in range(900)]
    parts = read_parts("```python\n" + "\n".join(lines) + "\n```\n", 2_000)
    assert all(re.fullmatch(r"(?s)```python\n.*\n```\n", part.content) for part in parts)
    assert all(len(part.content) <= 2_000 for part in parts)
    assert [line for part in parts for line in part.content.splitlines()[1:-1]] == lines


blocks = st.one_of(
    st.integers(1, 150).map(lambda count: "word " * count + "end."),
    st.integers(1, 90).map(lambda count: "```sh\n" + "# a\n\nls\n" * count + "```"),
    st.integers(1, 40).map(lambda count: "\n".join(["| a | b |"] * count)),
).flatmap(lambda block: st.sampled_from([block, f"## Heading\n\n{block}"]))


@settings(derandomize=True, deadline=None)
@given(st.lists(blocks, min_size=1, max_size=20))
def test_parts_fit_and_end_between_blocks(page_blocks):
    text = "".join(f"{block}\n\n" for block in page_blocks)
    parts = read_parts(text, 1_000)
    assert "".join(part.content for part in parts) == text
    assert all(len(part.format_body()) <= 1_000 for part in parts)
    for block in page_blocks:
        assert any(block in part.content for part in parts)


@pytest.mark.parametrize(
    "unit",
    [
        "# a\n",
        "# a\n\nb\n\n",
        "```\n",
        "[",
        "# " + "[a](" * 400 + "\n",
        "# a" + " {#a}" * 390 + "x\n",
    ],
    ids=["headings", "sections", "fences", "brackets", "links", "anchors"],
)
def test_repetitive_page_is_selected_from_in_bounded_time(unit):
    text, started = unit * (300_000 // len(unit)), time.process_time()
    for options in ({}, {"find": "a b"}):
        page = select_content(text, "#missing", output_limit=OutputLimit(size=9_000), **options)
        assert len(page.format_body()) <= 9_000
    assert time.process_time() - started < 5
