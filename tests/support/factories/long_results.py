"""Eight search results of 2,000 characters, each with the answer to `QUERY` at a
different offset.
"""

QUERY = "when does the island ferry leave"
_TEXT_LENGTH = 2000


def make_answer_sentence(number):
    return f"The ferry to the island leaves pier {number} at six."


def make_long_pages():
    return [
        (
            f"https://harbour{number}.example/visitors/getting-here",
            f"Getting here and around | Harbour {number}",
            _make_page_text(number),
            "2026-03-03T09:00:00Z",
        )
        for number in range(8)
    ]


def _make_page_text(number):
    sentences = [
        f"Stall {stall} sells {'old ' * (stall % 7)}maps of the coast." for stall in range(60)
    ]
    sentences.insert(number * 5, make_answer_sentence(number))
    return " ".join(sentences)[:_TEXT_LENGTH]
