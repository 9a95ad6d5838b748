"""Benchmarks how much an agent reads to reach a section, and how often `find` returns it."""

import json
import re
import tarfile
from functools import partial
from pathlib import Path

from benchmarks.goals import Goal
from benchmarks.measurement import Measurement, time_call
from searchdeck.pages.fragments import parse_fragment
from searchdeck.pages.selection import FIND_CHARACTERS, PageIndex
from searchdeck.results import Kind, Page, PageRequest
from tests.support.drivers.mcp_client import McpClient
from tests.support.factories.manuals import make_manual
from tests.support.fixtures import xquad
from tests.support.sandbox import save_key, start_fake_services

ARCHIVE_PATH = Path(__file__).parents[2] / "shared/pages/development.tar.xz"
_MANUAL_URL = "https://93.184.216.34/manual"
# The data set's definition of a hit.
_HIT_FRACTION = 0.8
_HIT_CHARACTERS = 2_000


def count_characters_until(client, expected_text):
    """Return the characters that `client` reads, part by part, until `expected_text` appears."""
    texts = [client.call("web_fetch", url=_MANUAL_URL)]
    while expected_text not in texts[-1]:
        texts.append(client.call("web_fetch", url=_MANUAL_URL, part=len(texts) + 1))
    return sum(map(len, texts))


def measure_manual(api):
    manual, numbers = make_manual(), range(5, 300, 10)
    with start_fake_services(api) as services, McpClient() as client:
        save_key(api, "tavily", use_for=[Kind.FETCH])
        api.settings.configure({"cache.seconds": 300})
        services["tavily"].page_text = manual
        client.open("codex-mcp-client")
        fetch_page = partial(client.call, "web_fetch", url=_MANUAL_URL)
        urls = [f"{_MANUAL_URL}#fsoperation{number}path-options" for number in numbers]
        markers = [f"marker{number}x" for number in numbers]
        sections = [fetch_page(url=url) for url in urls]
        assert all(marker in text for marker, text in zip(markers, sections, strict=True))
        yield Measurement(
            f"Reaching an anchored section of a manual of {len(manual):,} characters",
            list(map(len, sections)),
            "reading part by part",
            [count_characters_until(client, marker) for marker in markers],
            "characters",
        )
        times = [time_call(partial(fetch_page, url=url)) for url in urls]
        yield Measurement(
            "Another section of that page, through MCP", times, goal=Goal.CACHED_SECTION
        )
        times = [time_call(partial(fetch_page, find=f"errors of {marker}")) for marker in markers]
        yield Measurement("`find` in that page, through MCP", times)
        assert len(services["tavily"].extracts) == 1


def create_finder(text):
    """Return a function that gives the result of `find` in `text`, without the outline."""
    page = Page(provider="direct", url=_MANUAL_URL, content=text, latency_seconds=0)
    page_index, fragment = PageIndex(page), parse_fragment(page.url)

    def find_sections(query):
        result = page_index.select_content(page, fragment, PageRequest(find=query))
        assert len(result.format_body()) <= FIND_CHARACTERS
        return result.content

    return find_sections


def is_hit(text, question, excerpt):
    """Return whether `excerpt` of `text` contains enough of the section that answers `question`."""
    covered_length = offset = 0
    # Each run between gap markers is verbatim, except for a fence line added at either end.
    for run in map(str.strip, excerpt.split("[…]")):
        if run not in text:
            run = re.sub(r"\A\s*[`~]{3}.*\n|\n\s*[`~]{3,}\Z", "", run)
        start = text.index(run, offset)
        offset = start + len(run)
        covered_length += max(min(offset, question["end"]) - max(start, question["start"]), 0)
    section_length = question["end"] - question["start"]
    return covered_length >= min(_HIT_FRACTION * section_length, _HIT_CHARACTERS)


def compute_percent(flags):
    return [100 * sum(flags) / len(flags)]


def measure_real_questions():
    with tarfile.open(ARCHIVE_PATH) as archive:
        pages = list(map(json.loads, archive.extractfile("development/queries.jsonl")))
    # The parameters in pages/ranking.py and pages/excerpts.py were tuned on the even indexes.
    for name, subset in (("tuning", pages[::2]), ("held out", pages[1::2]), ("all", pages)):
        hits, baseline_hits = [], []
        for page in subset:
            text = page["text"]
            find_sections = create_finder(text)
            for question in page["questions"]:
                hits.append(is_hit(text, question, find_sections(question["query"])))
                baseline_hits.append(is_hit(text, question, text[:FIND_CHARACTERS]))
        yield Measurement(
            f"Real questions whose section `find` returns, {name} ({sum(hits)} of {len(hits)})",
            compute_percent(hits),
            "the start of the page",
            compute_percent(baseline_hits),
            "%",
        )


def measure_xquad():
    for language, name in xquad.LANGUAGES.items():
        questions = xquad.load_questions(language)
        articles = dict.fromkeys(question.page for question in questions)
        text = "".join(f"## {number}\n\n{article}\n\n" for number, article in enumerate(articles))
        find_sections = create_finder(text)
        yield Measurement(
            f"XQuAD {name} as one page of {len(text):,} characters: `find` returns the answer",
            compute_percent([entry.answer in find_sections(entry.query) for entry in questions]),
            "the start of the page",
            compute_percent([entry.answer in text[:FIND_CHARACTERS] for entry in questions]),
            "%",
        )


def run_benchmarks(api, home):
    yield from measure_manual(api)
    if ARCHIVE_PATH.is_file():
        yield from measure_real_questions()
    if xquad.DATA_DIRECTORY.is_dir():
        yield from measure_xquad()
