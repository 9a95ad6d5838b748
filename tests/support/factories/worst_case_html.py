"""Builds HTML pages of up to 5 MB whose structure maximizes the work of a converter."""

MAX_PAGE_SIZE = 5_000_000

# Each value is a prefix, a unit in which {0} is its index, and the number of units.
_PATTERNS = {
    "nested_blocks": ("", "<div>x", 900_000),
    "nested_tables": ("", "<table><tr><td>x", 320_000),
    "nested_lists": ("", "<ul><li>x", 560_000),
    "misnested_formatting": ("", "<a><div><b>x", 420_000),
    "reopened_formatting": ("", "<p><b id={0}>x</p>", 240_000),
    "unmatched_end_tags": ("", "<span>x</q>", 460_000),
    "links": ("", "<a href=/{0}>x</a>", 240_000),
    "headings": ("", "<h2 id=a{0}>x", 29_000),
    "definitions": ("", "<dt id=a{0}>x", 290_000),
    "code_blocks": ("", "<pre>x</pre>", 420_000),
    "code_lines": ("<pre>", "<div>x</div>", 74_000),
    "quoted_code": ("<blockquote>" * 70 + "<pre>", "x\n", 2_400_000),
    "spanning_cells": ("<table><tr><th>a", "<tr><td colspan=1000 rowspan=1000>x", 70_000),
    "ragged_rows": ("<table><tr>" + "<th>a" * 50_000, "<tr><td>x", 40_000),
    "class_names": ("", "<p class='" + "aB " * 40 + "' id=" + "cD" * 20 + "{0}>x", 26_000),
    "deep_boilerplate": ("<div>" * 70, "<div><aside>x</aside>yy</div>", 14_000),
    "attributes": ("x<p ", "a{0}=1 ", 490_000),
}
WORST_CASE_NAMES = list(_PATTERNS)


def make_worst_case_html(name):
    """Return the page for `name`, one of `WORST_CASE_NAMES`."""
    prefix, unit, count = _PATTERNS[name]
    return (prefix + "".join(map(unit.format, range(count)))).encode()[:MAX_PAGE_SIZE]
