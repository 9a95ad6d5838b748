"""Tests the result text that the model receives in the real DSH."""

from tests.support.factories.long_results import QUERY, make_answer_sentence, make_long_pages


def test_long_results_and_pages_are_shortened_and_filtered(api, tavily, start_dsh):
    tavily.pages = make_long_pages()
    api.agents.connect()
    dsh = start_dsh()

    text = dsh.search(QUERY).text
    assert len(text) <= 6000
    assert [number for number in range(8) if make_answer_sentence(number) not in text] == []
    assert "Refine the query" not in text

    api.settings.configure({"results.blocked_sites": "https://www.harbour1.example/"})
    text = dsh.search(f"{QUERY} -site:harbour2.example").text
    assert [number for number in range(8) if f"harbour{number}." not in text] == [1, 2]

    tavily.page_text = f"![Chart](data:image/png;base64,{'iVBO' * 100_000}) High water at six."
    text = dsh.fetch("https://tides.example/").text
    assert "Chart High water at six." in text
    assert "truncated" not in text

    tavily.page_text = "High water at six. " * 20_000
    assert "Part 1 of 9." in dsh.fetch("https://tides.example/").text
