"""Tests for the conversion of HTML to Markdown."""

import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from searchdeck.pages.conversion import convert_document
from searchdeck.pages.document import ConversionCause, ConversionError
from searchdeck.pages.html import MAX_TAG_COUNT
from searchdeck.text import strip_unprintable
from tests.support.factories.worst_case_html import WORST_CASE_NAMES, make_worst_case_html

URL = "https://docs.example/guide/tides.html"
PROSE = " ".join(["Tides rise and fall twice a day because the Moon pulls on the oceans."] * 4)
PARAGRAPH = f"<p>{PROSE}</p>"
LINK_LIST = "<ul>" + "".join(f"<li><a href=/{name}>About {name}</a>" for name in "abcd") + "</ul>"


def convert_page(html):
    return convert_document(html.encode(), "text/html; charset=utf-8", URL)


def convert_markup(html):
    return convert_page(html).markdown


def test_title_and_main_content_are_returned_without_boilerplate():
    page = convert_page(
        f"<title> Tide\n tables </title><header>Site name</header><nav>{LINK_LIST}</nav>"
        f"<div class=cookieBanner>Accept cookies</div><div>{LINK_LIST}</div>"
        f"<main><h1>Tides</h1>{PARAGRAPH}<script>track()</script><button>Copy</button></main>"
        "<div class=side-bar>Weather</div><footer>Legal notice</footer>"
    )
    assert page == ("Tide tables", f"# Tides\n\n{PROSE}", False, True)


@pytest.mark.parametrize(
    "html",
    [
        f"<div class=sidebar><p>marker {PROSE}</p></div><p>Other text",
        f"<div class=sidebar><pre>marker()</pre></div>{PARAGRAPH}",
        f"<div class=has-sidebar>marker</div>{PARAGRAPH}",
        f"<div class='hidden md:block'>marker</div>{PARAGRAPH}",
        f"<div role=tabpanel hidden>marker</div>{PARAGRAPH}",
        f"<section id=cookies><h2>marker</h2></section>{PARAGRAPH}",
        f"<div class=signature><code>marker()</code></div>{PARAGRAPH}",
        f"<noscript><p>marker {PROSE}</p></noscript><script></script>",
        f"<div class='post share'>marker {PROSE}</div>" * 9 + PARAGRAPH,
        f"<div id=question>marker {PROSE}</div><div id=answers>{PARAGRAPH * 20}</div>",
        f"<div class=post>{PARAGRAPH * 20}</div><div class=post>marker</div>",
    ],
    ids=range(11),
)
def test_content_that_resembles_boilerplate_is_kept(html):
    assert "marker" in convert_markup(html)


@pytest.mark.parametrize("html", [LINK_LIST, f"<nav>{LINK_LIST}</nav>", PARAGRAPH + LINK_LIST])
def test_link_list_is_kept_in_an_index_or_in_the_text(html):
    assert "- [About d](https://docs.example/d)" in convert_markup(html)


def test_links_are_absolute_and_only_fetchable_targets_are_kept_once():
    assert convert_markup(
        "<base href=/v2/><a href=a.html title=t>A</a> <a href=a.html>again</a> <a href=#x>B</a>"
        " <a href='javascript:go()'>C</a> <a href='http://['>D</a><a href=e><img src=e.png></a>"
    ) == ("[A](https://docs.example/v2/a.html) again B C D")


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<h2 id=a>Title</h2>", "## Title {#a}"),
        ("<h2>Title</h2>", "## Title"),
        ("<h2><a name=a></a>Title</h2>", "## Title {#a}"),
        ("<p><a name=a></a></p>\n<h2>Title</h2>", "## Title {#a}"),
        ("<h2><span id=a>Title</span></h2>", "## Title {#a}"),
        ("<h2 id=a><a href=#a>Title</a></h2>", "## Title {#a}"),
        ("<section id=a><div><h2>Title</h2></div></section>", "## Title {#a}"),
        ("<div id=a>Text<h2>Title</h2></div>", "## Title"),
        ("<h2>Title</h2><a id=user-content-a href=#a></a>", "## Title {#a}"),
        ("<h2>Title<a id=a href=#a>#</a><a id=old></a></h2>", "## Title {#a} {#old}"),
        (
            "<section id=a><span id=index-0></span><span id=label></span>"
            "<h2>Title<a class=headerlink href=#a>¶</a></h2></section>",
            "## Title {#a} {#label}",
        ),
        ("<ul><li><h2 id=a>Title</h2></ul>", "## Title {#a}"),
        ("<a href=#a><h2 id=a>Title</h2></a>", "## Title {#a}"),
        ("<h2 id=潮汐>Title<a href=#%E6%BD%AE%E6%B1%90>#</a></h2>", "## Title {#潮汐}"),
        ("<h2 id='a} b'>Title</h2>", "## Title"),
    ],
)
def test_heading_ends_with_its_anchors(html, expected):
    assert expected in convert_markup(html + PARAGRAPH).splitlines()


def test_definitions_with_ids_become_nested_headings():
    assert convert_markup(
        "<h2>API</h2><dl><dt id=Tide><code>class </code><code>Tide</code><dd>A tide."
        "<dl><dt id=Tide.rise>rise()<dd>Rises.</dl></dl><dl><dt>term<dd>Meaning.</dl>"
    ).split("\n\n") == [
        *("## API", "### class Tide {#Tide}", "A tide."),
        *("#### rise() {#Tide.rise}", "Rises.", "term", "Meaning."),
    ]


@pytest.mark.parametrize(
    "html",
    [
        "<pre><code class=language-python>if a_b:\n    <b>c</b> *= 2\n</code></pre>",
        "<div class=highlight-python><pre><span class=linenos>1</span>if a_b:\n"
        "<span class=linenos>2</span>    c *= 2</pre></div>",
        "<pre data-lang=python><div>if a_b:</div><div>    c *= 2</div></pre>",
        "<pre class='brush: python'>if a_b:<br>&nbsp; &nbsp; c *= 2<button>Copy</button></pre>",
        "<table><tr><td class=gutter><pre>1\n2</pre>"
        "<td><pre class=lang-python>if a_b:\n    c *= 2</pre></table>",
        "<div class='fragment lang-python'><div class=line>if a_b:</div>\n"
        "<div class=line>    c *= 2</div><div class=ttc>Tooltip</div></div>",
        "<div><code class=language-python>if a_b:\n    c *= 2</code></div>",
    ],
    ids=range(7),
)
def test_code_is_verbatim_with_its_language(html):
    assert convert_markup(html) == "```python\nif a_b:\n    c *= 2\n```"


def test_fence_is_longer_than_the_backticks_in_its_code():
    assert convert_markup("<pre>```\n\\\n```</pre>") == "````\n```\n\\\n```\n````"


def test_prose_cannot_start_a_heading_or_a_fence():
    assert convert_markup("<p># one<p>```two<p>a_b * c") == "\\# one\n\n\\```two\n\na_b * c"


def test_blank_line_breaks_and_list_items_leave_no_markers():
    markdown = convert_markup("one<br><br>two<ul><li><img src=a.png></ul>")
    assert markdown.split() == ["one", "two"]


def test_table_with_spans_and_blocks_becomes_a_pipe_table():
    markdown = convert_markup(
        "<table><tr><th colspan=2>Port<th>Height<tr><td rowspan=2>Brest<td>a|b<td><pre>7 m</pre>"
        "<tr><td><h3>low</h3><td><img alt=Yes src=y.png><tr><td>Cork</table>"
    )
    assert re.sub(" +", " ", markdown).splitlines() == [
        "| Port | | Height |",
        "| --- | --- | --- |",
        "| Brest | a\\|b | `7 m` |",
        "| | low | Yes |",
        "| Cork | | |",
    ]


def test_layout_table_becomes_paragraphs():
    assert convert_markup(f"<table><tr><td><h1>Tides</h1><td>{PARAGRAPH}</table>") == (
        f"# Tides\n\n{PROSE}"
    )


def test_formulas_and_exponents_keep_their_meaning():
    assert convert_markup(
        "<math><mi>x</mi><annotation encoding=application/x-tex>x_1</annotation></math>"
        " 2<sup>31</sup> on the 4<sup>th</sup>"
    ) == ("$x_1$ 2^31 on the 4th")


@pytest.mark.parametrize(
    ("html", "cause"),
    [
        ("<div id=root></div><script src=app.js></script>", ConversionCause.NEEDS_SCRIPTS),
        ("Tides<div id=app></div><script></script>", ConversionCause.NEEDS_SCRIPTS),
        ("<noscript>Enable JavaScript.</noscript><script></script>", ConversionCause.NEEDS_SCRIPTS),
        ("<p>Loading…</p><script></script>", ConversionCause.NEEDS_SCRIPTS),
        ("<title>Just a moment...</title><p>Wait", ConversionCause.BOT_WALL),
        ("<form id=challenge-form></form>", ConversionCause.BOT_WALL),
        ("<p>Please verify you are a human", ConversionCause.BOT_WALL),
        ("<p>请完成安全验证", ConversionCause.BOT_WALL),
        ("", ConversionCause.NO_TEXT),
        ("<frameset><frame src=a.html></frameset>", ConversionCause.NO_TEXT),
    ],
)
def test_page_without_content_raises_its_cause(html, cause):
    with pytest.raises(ConversionError) as raised:
        convert_page(html)
    assert raised.value.cause is cause


@pytest.mark.parametrize(
    "html",
    [
        "<p>High tide is at noon.</p><script src=analytics.js></script>",
        f"<title>Just a moment...</title><p>Verify you are human, at noon.{PARAGRAPH * 8}",
        "<title>Access denied errors in SQL</title><p>They occur at noon.",
    ],
    ids=range(3),
)
def test_page_that_resembles_a_placeholder_is_converted(html):
    assert "at noon." in convert_markup(html)


def test_page_over_the_tag_limit_is_marked_as_truncated():
    page = convert_page("<p>first" + "<p>x" * (MAX_TAG_COUNT - 2) + "<p>last<p>excess")
    assert page.truncated
    assert page.markdown.startswith("first")
    assert page.markdown.endswith("last")


def test_deeply_nested_text_is_kept():
    words = [f"word{index}" for index in range(2_000)]
    assert convert_markup("<div>".join(words)).split() == words


@pytest.mark.slow
@pytest.mark.parametrize("name", WORST_CASE_NAMES)
def test_worst_case_page_converts_within_one_second_of_cpu_time(name):
    content = make_worst_case_html(name)
    durations = []
    while len(durations) < 3 and min(durations, default=1) >= 1:
        started = time.process_time()
        assert convert_document(content, "text/html", URL).markdown
        durations.append(time.process_time() - started)
    assert min(durations) < 1


TAG_NAMES = "a b blockquote br code dd div dl dt h1 h2 li math nav p pre sup table td th tr ul"
ATTRIBUTES = [
    *("", "id=a", "href=#a", "href=//[", "class=sidebar", "class=line", "class=ln", "hidden"),
    *("colspan=²", "colspan=3", "rowspan=2", "name", "alttext=x", "data-lang='```'"),
]
tags = st.builds(
    "<{}{} {}>".format,
    st.sampled_from(["", "", "/"]),
    st.sampled_from(TAG_NAMES.split()),
    st.sampled_from(ATTRIBUTES),
)


@settings(max_examples=400)
@given(st.lists(tags | tags | st.text(max_size=6) | st.just(PROSE), max_size=40).map("".join))
def test_any_markup_gives_printable_markdown_or_a_conversion_error(html):
    try:
        markdown = convert_markup(html)
    except ConversionError as error:
        markdown = str(error)
    assert markdown
    assert markdown == strip_unprintable(markdown)
    assert "data-searchdeck" not in markdown


@given(
    st.lists(st.sampled_from(["div", "nav", "aside", "section", "div class=ad", "div hidden"])),
    st.text("ab_*`#\\|[]<& \n", max_size=40),
)
def test_code_is_verbatim_inside_any_containers(containers, text):
    code = f"start{text}end"
    escaped_code = code.replace("&", "&amp;").replace("<", "&lt;")
    start_tags = "".join(f"<{container}>" for container in containers[:50])
    assert f"`\n{code}\n`" in convert_markup(f"{PARAGRAPH}{start_tags}<pre>{escaped_code}</pre>")
