"""Tests search filters through the real DSH, the MCP server and the command line."""

import json

from searchdeck.results import Kind
from tests.support.drivers.mcp_client import McpClient

PAGES = [
    ("https://a.example/old", "Old", "At five.", "2026-05-31"),
    ("https://a.example/new", "New", "At six.", "2026-06-01"),
    ("https://a.example/undated", "Undated", "At seven.", None),
]


def test_dsh_query_with_date_operator_is_filtered(api, tavily, start_dsh):
    tavily.pages = PAGES
    api.agents.connect()
    dsh = start_dsh()
    text = dsh.search("tides after:2026-06-01").text
    assert {"query": "tides", "start_date": "2026-06-01"}.items() <= tavily.calls[-1].body.items()
    assert [title for url, title, *_fields in PAGES if url in text] == ["New", "Undated"]
    assert "after:2026-02-30 is not a valid date" in dsh.search("tides after:2026-02-30").text
    assert "could not apply" in dsh.search("tides after:2026-06-01 before:2026-06-01").text
    api.settings.set_primary("default", Kind.SEARCH)
    assert "may have ignored" in dsh.search("tides after:2026-06-01").text
    assert "may have ignored" not in dsh.search("tides").text


def test_mcp_arguments_are_applied_or_named(tavily):
    with McpClient() as client:
        tools = client.open()
        assert len(json.dumps(tools, separators=(",", ":"))) < 1100
        assert all(operator in tools[0]["description"] for operator in ("site:", "after:"))
        text = client.call("web_search", query="tides", max_results=3, recency="week")
        assert {"max_results": 3, "time_range": "week"}.items() <= tavily.calls[-1].body.items()
        assert "unknown" not in text
        text = client.call("web_search", query="moon", allowed_domains=["a.example"])
        assert text.startswith('Ignored unknown arguments: "allowed_domains".')
        assert "About moon" in text
        for tool, arguments, expected_message in [
            ("web_search", {"query": "a", "max_results": 0}, "from 1 to 20; got 0."),
            ("web_search", {"query": "a", "max_results": True}, "from 1 to 20; got true."),
            ("web_search", {"query": "a", "recency": "hour"}, 'month, year; got "hour".'),
            ("web_search", {"query": 7}, "query must be a string; got 7."),
            ("web_search", {"q": "a"}, 'unknown arguments: "q"'),
            ("web_fetch", {"link": "a"}, 'unknown arguments: "link"'),
        ]:
            assert expected_message in client.call(tool, fails=True, **arguments)
    assert len(tavily.searches) == 2


def test_command_line_options_are_applied_or_rejected(cli, tavily):
    cli("config", "set", "results.country", "uk")
    result = json.loads(cli("search", "tides", "--limit", "2", "--recency", "day", "--json").stdout)
    expected_fields = {"max_results": 2, "time_range": "day", "country": "united kingdom"}
    assert expected_fields.items() <= tavily.calls[-1].body.items()
    assert result["date_filter"] == "full"
    error_text = cli("search", "tides", "--limit", "21", status=2).stderr
    assert '--limit must be an integer from 1 to 20; got "21"' in error_text
    assert len(tavily.searches) == 1
