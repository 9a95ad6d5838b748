"""Line breaks and indentation in snippets."""

import json
import textwrap

import pytest

from searchdeck.mcp.formatting import format_search_result, get_output_limit
from searchdeck.query.snippets import ELLIPSIS, SnippetTrimmer, measure_width
from searchdeck.results import SearchResult, Source
from tests.support.drivers.mcp_client import McpClient

CODE = "if ready:\n    start()\nstop()"
FILLER = " ".join(f"The shop {number} sells maps." for number in range(40))
LONG_CODE = "\n".join(
    f'def check_{number}(pier):\n    if pier.depth < {number}:\n        log("Low. Wait.")\n'
    for number in range(60)
)


@pytest.mark.parametrize("snippet_length", [0, 600])
def test_command_and_mcp_keep_code_lines(api, tavily, cli, snippet_length):
    api.settings.configure({"results.snippet_length": snippet_length})
    tavily.pages = [("https://a.example/", "Start", CODE.replace("\n", "\r\n"), None)]
    assert json.loads(cli("search", "start", "--json").stdout)["sources"][0]["snippet"] == CODE
    with McpClient() as client:
        client.open()
        assert f"\n{CODE}\n" in client.call("web_search", query="start")


@pytest.mark.parametrize(
    "code",
    [
        CODE,
        "sudo apt install build-essential git curl\ncd ferry\nmake install",
        "services:\n  web:\n    image: nginx\n\n  db:\n    image: postgres",
        "all:\n\tcc -o ferry ferry.c",
        "SELECT name, depth FROM piers WHERE depth IS NULL\nORDER BY name;",
        "```\nA long first line of program output that\nends here.   Done.\n```",
        'def f():\n    """Start.\n\n    The first ferry of the morning\n    is late.\n    """',
        "    return 1\n\n\nx  = 2",
    ],
)
@pytest.mark.parametrize("max_width", [0, 600])
def test_code_that_fits_is_unchanged(code, max_width):
    assert SnippetTrimmer("ferry", max_width).trim_snippet(code) == code


def test_code_block_inside_long_prose_is_kept_whole():
    block = f"```python\n{CODE}\n```"
    assert f"\n{block}\n" in SnippetTrimmer("ready", 200).trim_snippet(
        f"{FILLER}\n{block}\n{FILLER}"
    )


@pytest.mark.parametrize("max_width", [60, 200, 600])
def test_long_code_is_cut_only_between_lines(max_width):
    snippet = SnippetTrimmer("check_41", max_width).trim_snippet(LONG_CODE)
    assert "def check_41(pier):\n    if pier.depth < 41:\n" in snippet
    assert set(snippet.split("\n")) <= {ELLIPSIS, *LONG_CODE.split("\n")}
    assert measure_width(snippet) <= max_width


def test_repeated_code_lines_are_kept():
    code = "\n".join(f"if (pier{number}) {{\n  stop();\n}}" for number in range(60))
    snippet = SnippetTrimmer("ferry", 100).trim_snippet(code)
    assert snippet.count("  stop();\n}") >= 3
    assert code.startswith(snippet.removesuffix(ELLIPSIS))


@pytest.mark.parametrize("indentation", ["", "   "])
@pytest.mark.parametrize("column_count", [30, 50, 72])
def test_hard_wrap_does_not_end_a_sentence(indentation, column_count):
    sentence = (
        "The ferry that serves the three outer islands and the lighthouse on North Rock"
        " leaves the harbor on every working day of the year at twenty to seven."
    )
    text = textwrap.indent(
        textwrap.fill(f"{FILLER} {sentence} {FILLER}", column_count), indentation
    )
    assert sentence in SnippetTrimmer("ferry", 240).trim_snippet(text)


def test_mcp_output_limit_cuts_code_between_lines():
    sources = tuple(
        Source(url=f"https://a.example/{number}", title="Code", snippet=LONG_CODE)
        for number in range(8)
    )
    result = SearchResult(
        provider="tavily", content=None, sources=sources, shortened_query=None, latency_seconds=0
    )
    text = format_search_result(result, get_output_limit("codex"))
    first_snippet = text.partition("https://a.example/0\n")[2].partition("[…]")[0]
    assert first_snippet.endswith("\n")
    assert LONG_CODE.startswith(first_snippet)
