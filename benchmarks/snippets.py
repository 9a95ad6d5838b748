"""Benchmarks the length of snippets, and how often they retain the answer."""

from dataclasses import replace
from functools import partial

from benchmarks.measurement import Measurement, time_call
from searchdeck.query.data_urls import clean_text
from searchdeck.query.snippets import MAX_INPUT_LENGTH, SnippetTrimmer, measure_width
from searchdeck.results import Kind
from searchdeck.settings.sections import Results
from tests.support.drivers.dsh import DshDriver
from tests.support.factories.long_results import QUERY, make_answer_sentence, make_long_pages
from tests.support.fixtures import xquad
from tests.support.sandbox import save_key, start_fake_services

_SNIPPET_LENGTH = Results().snippet_length


def extract_snippet(question):
    return SnippetTrimmer(question.query, _SNIPPET_LENGTH).trim_snippet(clean_text(question.page))


def truncate_page(question):
    text = question.page[:_SNIPPET_LENGTH]
    while measure_width(text) > _SNIPPET_LENGTH:
        text = text[: -max((measure_width(text) - _SNIPPET_LENGTH) // 2, 1)]
    return text


def compute_retention_percent(questions, shorten):
    return [
        100 * sum(question.answer in shorten(question) for question in questions) / len(questions)
    ]


def measure_xquad():
    for language, name in xquad.LANGUAGES.items():
        all_questions = xquad.load_questions(language)
        for part, questions in (
            ("held out", xquad.load_held_out_questions(language)),
            ("all", all_questions),
        ):
            label = f"XQuAD {name}, {part} ({len(questions):,}): snippets that keep the answer"
            samples, baseline_samples = (
                compute_retention_percent(questions, extract_snippet),
                compute_retention_percent(questions, truncate_page),
            )
            yield Measurement(label, samples, "a cut at the start", baseline_samples, "%")
        times = [time_call(partial(extract_snippet, question)) for question in all_questions]
        yield Measurement(f"XQuAD {name}: making one snippet", times)
        longest = [
            replace(question, page=(question.page * 50)[:MAX_INPUT_LENGTH])
            for question in all_questions[::10]
        ]
        times = [time_call(partial(extract_snippet, question)) for question in longest]
        yield Measurement(f"XQuAD {name}: the same from {MAX_INPUT_LENGTH:,} characters", times)


def run_benchmarks(api, home):
    with start_fake_services(api) as services:
        save_key(api, "tavily", use_for=[Kind.SEARCH])
        services["tavily"].pages = make_long_pages()
        api.agents.connect()
        with DshDriver(home / ".dsh", home) as dsh:
            fitted = dsh.search(QUERY).text
            api.settings.configure({"results.snippet_length": 0})
            full_text = dsh.search(QUERY).text
    assert all(make_answer_sentence(number) in fitted for number in range(8)), fitted
    label = "Eight long results, as the model reads them in DSH"
    yield Measurement(label, [len(fitted)], "whole snippets", [len(full_text)], "characters")
    if xquad.DATA_DIRECTORY.is_dir():
        yield from measure_xquad()
