"""Tests Compare's agent view against the real DSH."""

from searchdeck.results import Kind


def test_compare_agent_text_matches_dsh_tool_output(api, tavily, start_dsh, run, dns):
    dns["tides.example"] = "93.184.216.34"
    api.agents.connect()
    dsh = start_dsh()

    def get_agent_text(kind, subject):
        (column,) = run(api.calls.compare_providers(kind, subject, ["tavily"]))
        return column.format_agent_text()

    tavily.pages = [
        ("https://a.example/1", "Tides [1]", "Six <b>o'clock</b>. 潮汐", "2027-01-02"),
        ("https://Bücher.example:8443/2", "", "", "2027-01-02"),
        *((f"https://c.example/{number}", "Bare", "", None) for number in range(9)),
    ]
    for query in ("tides", "high tide " * 200):
        assert get_agent_text(Kind.SEARCH, query) == dsh.search(query).text
    tavily.pages = []
    assert get_agent_text(Kind.SEARCH, "nothing") == dsh.search("nothing").text

    url, line = "https://tides.example/", "High water 🌊 at {:05}.\n"
    for text in (line * 3, "x" * 45_001, "".join(map(line.format, range(20_000)))):
        tavily.page_text = text
        assert get_agent_text(Kind.FETCH, url) == dsh.fetch(url).text

    api.settings.configure({"results.snippet_length": 0})

    def set_snippet(length):
        tavily.pages = [("https://a.example/1", "Tides", "x" * length, None)]

    set_snippet(1)
    wrapper_length = len(get_agent_text(Kind.SEARCH, "tides")) - 1
    set_snippet(49_984 - wrapper_length)
    assert get_agent_text(Kind.SEARCH, "tides") == dsh.search("tides").text
    for length in (49_985 - wrapper_length, 90_000):
        set_snippet(length)
        head, tail = get_agent_text(Kind.SEARCH, "tides").split("\n\n[...]\n\n")
        real_head, remainder = dsh.search("tides").text.split("\n\n[...]\n\n")
        real_tail = remainder.rpartition("\n\n(")[0]
        assert real_head.startswith(head)
        assert real_tail.endswith(tail)
        assert len(real_head + real_tail) - len(head + tail) < 1_000
