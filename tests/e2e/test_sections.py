"""Tests reading a long page by section in the real DSH, whose fetch tool takes only a URL."""

import re

from searchdeck.results import Kind
from tests.support.factories.manuals import make_manual

PAGE_URL = "https://93.184.216.34/manual"


def test_fragments_reach_sections_matches_and_parts_from_one_download(api, tavily, start_dsh):
    api.settings.set_primary("tavily", Kind.FETCH)
    api.settings.configure({"cache.seconds": 300})
    api.agents.connect()
    tavily.page_text = make_manual()
    dsh = start_dsh()

    for fragment in ("#fsoperation150path-options", "#:~:text=marker150x"):
        text = dsh.fetch(PAGE_URL + fragment).text
        assert "Returns marker150x" in text
        assert len(text) < 6_000

    parts = [dsh.fetch(PAGE_URL).text]
    assert "- Group 9 #group-9 (part" in parts[0]
    while next_part := re.search(r"To continue, end the URL with `(\S+)`", parts[-1]):
        parts.append(dsh.fetch(PAGE_URL + next_part[1]).text)
    assert re.findall(r"Returns marker(\d+)x", "".join(parts)) == list(map(str, range(300)))
    assert tavily.extracts == [PAGE_URL]
