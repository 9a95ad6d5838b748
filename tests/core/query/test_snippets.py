"""Tests for selecting the passages of a snippet that match the query."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchdeck.query.snippets import ELLIPSIS, MAX_INPUT_LENGTH, SnippetTrimmer, measure_width
from tests.support.fixtures import xquad


def make_page_text(filler, answer):
    sentences = [filler.format(number) for number in range(100, 160)]
    return " ".join([*sentences[:40], answer, *sentences[40:]])


@pytest.mark.parametrize(
    ("query", "filler", "answer"),
    [
        ("when does the ferry leave", "The shop {} sells maps.", "Ferries leave at six."),
        ("go", "A good shop {} is going.", "Go has channels."),
        ("渡轮几点出发", "第{}家商店出售地图。", "渡轮每天六点出发。"),
        ("asyncio超时", "第{}家商店出售地图。", "用asyncio.timeout设置超时。"),
        ("フェリーの出発", "店{}は地図を売る。", "フェリーは六時に出発する。"),
        ("여객선 출발", "가게 {}에서 지도를 판다.", "여객선은 여섯 시에 출발한다."),
        ("отправление парома", "Магазин {} продаёт карты.", "Паром отправляется в шесть."),
        ("موعد عبارة", "المتجر {} يبيع الخرائط.", "تغادر العبارة في السادسة."),
        ("नौका कब", "दुकान {} नक्शे बेचती है।", "नौका छह बजे जाती है।"),
        ("เรือออกกี่โมง", "ร้าน{}ขายแผนที่", "เรือออกหกโมง"),
    ],
)
def test_matching_sentence_is_selected_in_any_script(query, filler, answer):
    snippet = SnippetTrimmer(query, 200).trim_snippet(make_page_text(filler, answer))
    assert answer in snippet
    assert measure_width(snippet) <= 200


def test_sentences_keep_order_with_ellipsis_at_each_gap():
    filler = "The shop by the harbour sells maps and old postcards."
    text = f"{filler} Tickets cost five. {filler} {filler} Ferry tickets are blue. {filler}"
    snippet = SnippetTrimmer("ferry tickets cost", 60).trim_snippet(text)
    assert snippet == "… Tickets cost five. … Ferry tickets are blue. …"


def test_start_of_text_is_selected_without_match():
    snippet = SnippetTrimmer("ferry", 60).trim_snippet(make_page_text("Shop {} sells maps.", ""))
    assert snippet == "Shop 100 sells maps. Shop 101 sells maps. …"


@pytest.mark.parametrize(("filler", "answer"), [("word ", "ferry at six "), ("字", "渡轮六点")])
def test_text_without_sentences_is_truncated_around_match(filler, answer):
    assert answer in SnippetTrimmer("ferry 渡轮", 600).trim_snippet(
        filler * 1003 + answer + filler * 1000
    )


def test_chinese_character_has_width_two_and_zero_limit_disables_truncation():
    assert SnippetTrimmer("潮", 600).trim_snippet("潮" * 300) == "潮" * 300
    assert ELLIPSIS in SnippetTrimmer("潮", 600).trim_snippet("潮" * 301)
    assert SnippetTrimmer("潮", 0).trim_snippet("潮\n" * 50_000) == "\n".join("潮" * 50_000)


@given(
    st.text("ab 潮", max_size=8),
    st.lists(
        st.sampled_from(["ab", "b ", "潮", "。", ". ", "B", "\n", "a" * 30, "，"]), max_size=80
    ),
    st.integers(1, 90),
)
def test_snippet_fits_limit_and_is_ordered_subset_of_text(query, parts, max_width):
    text = "".join(parts)
    snippet = SnippetTrimmer(query, max_width).trim_snippet(text)
    assert measure_width(snippet) <= max_width
    remaining_text = "".join(text.split())
    for passage in "".join(snippet.split()).split(ELLIPSIS):
        remaining_text = remaining_text[remaining_text.index(passage) + len(passage) :]


@pytest.mark.parametrize("unit", [". A", "。", "a", " ", "a\n", ".", "潮", "…", ". " + " " * 999])
@pytest.mark.parametrize("max_width", [1, 600, 20_000])
def test_huge_snippet_is_processed_within_time_limit(unit, max_width):
    snippets = SnippetTrimmer(" ".join(f"a{n} 潮{n}" for n in range(1000)), max_width)
    text = unit * (100 * MAX_INPUT_LENGTH // len(unit))
    started = time.process_time()
    snippet = snippets.trim_snippet(text)
    assert time.process_time() - started < 0.5
    assert measure_width(snippet) <= max_width
    assert snippet.endswith(ELLIPSIS)


@pytest.mark.skipif(not xquad.DATA_DIRECTORY.is_dir(), reason="no XQuAD beside this checkout")
@pytest.mark.parametrize("language", xquad.LANGUAGES)
def test_snippets_contain_answer_for_92_percent_of_xquad(language):
    questions = xquad.load_held_out_questions(language)
    match_count = sum(
        question.answer in SnippetTrimmer(question.query, 600).trim_snippet(question.page)
        for question in questions
    )
    assert match_count / len(questions) >= 0.92
