"""Tests for reading a page by section, line range, search and part through the MCP server."""

import json
import re

import pytest

from searchdeck.results import Kind
from tests.support.drivers.mcp_client import McpClient
from tests.support.factories.manuals import make_manual

PAGE_URL = "https://93.184.216.34/manual"


@pytest.fixture
def client(api, tavily):
    api.settings.set_primary("tavily", Kind.FETCH)
    api.settings.configure({"cache.seconds": 300})
    tavily.page_text = make_manual()
    with McpClient() as started:
        started.open("codex-mcp-client")
        yield started


def test_anchor_find_and_parts_share_one_download(api, tavily, client):
    section = client.call("web_fetch", url=f"{PAGE_URL}#fsoperation150path-options")
    assert "Returns marker150x" in section
    assert "marker151x" not in section
    assert len(section) < 6_000
    for arguments in ({"find": "marker77x"}, {"url": f"{PAGE_URL}#:~:text=marker77x"}):
        matches = client.call("web_fetch", **{"url": PAGE_URL} | arguments)
        assert "Returns marker77x" in matches
        assert len(matches) < 6_600
    assert "Part 2 of" in client.call("web_fetch", url=PAGE_URL, part=2)
    assert tavily.extracts == [PAGE_URL]
    outcomes = [call.outcome for call in api.activity.list_calls(9)]
    assert outcomes == ["cached", "cached", "cached", "ok"]


def test_outline_names_the_part_that_contains_each_heading(client):
    first_part = client.call("web_fetch", url=PAGE_URL)
    entries = re.findall(r"- (Group \d+) #group-\d+ \(part (\d+)\)", first_part)
    assert len(entries) == 10
    assert first_part.index("<web-") < first_part.index("Outline") < first_part.index("# Files")
    for title, number in entries:
        part = client.call("web_fetch", url=PAGE_URL, part=number)
        assert f"## {title}\n" in part
        assert part.count("```") % 2 == 0


@pytest.mark.parametrize("unit", ["word ", "潮", "🌊", "\n", '"\\', "# 潮汐\n", "```\n潮\n"])
def test_every_response_fits_the_client_limit(tavily, client, unit):
    tavily.page_text = "# Start\n\n" + unit * 20_000 + "end"
    url = f"{PAGE_URL}/{'潮' * 400}"
    for arguments in ({}, {"part": 2}, {"find": "潮 word"}, {"url": f"{url}#{'潮' * 400}"}):
        text = client.call("web_fetch", **{"url": url} | arguments)
        assert len(json.dumps(text, ensure_ascii=False).encode()) <= 12_000
        assert text.count("\n") < 1_000


def test_invalid_selection_gives_an_error(tavily, client):
    assert "find must be" in client.call("web_fetch", url=PAGE_URL, find=["a"], fails=True)
    assert "part must be" in client.call("web_fetch", url=f"{PAGE_URL}#:~:part=x", fails=True)
    assert tavily.extracts == []
    assert "ends with line" in client.call("web_fetch", url=f"{PAGE_URL}#L999999", fails=True)
    assert "ends with part" in client.call("web_fetch", url=PAGE_URL, part=999, fails=True)
