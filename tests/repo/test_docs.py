"""Tests that the documentation is current and that its links resolve."""

import re

from scripts import settings_reference


def test_settings_page_matches_schema():
    written = settings_reference.PAGE.read_text(encoding="utf-8")
    assert written == settings_reference.render_page(), "run scripts/settings_reference.py"


def test_links_between_pages_resolve():
    root = settings_reference.PAGE.parents[1]
    links = [
        (page, *link)
        for page in (*root.glob("*.md"), *root.glob("docs/*.md"))
        for link in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8"))
    ]
    assert links
    for page, target, anchor in links:
        linked = page.parent / target if target else page
        assert linked.exists(), f"{page.name} links to {target}"
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_both_readmes_link_to_every_page():
    root = settings_reference.PAGE.parents[1]
    pages = {f"docs/{page.name}" for page in root.glob("docs/*.md")}
    for name in ("README.md", "README.zh-CN.md"):
        assert set(re.findall(r"docs/[\w-]+\.md", (root / name).read_text("utf-8"))) == pages
