"""Benchmarks the converter beside trafilatura, on real pages and on worst-case markup."""

import json
import sys
import tarfile
import time
import zlib
from importlib.util import find_spec
from pathlib import Path

from benchmarks.measurement import Measurement
from benchmarks.page_scores import compute_mean, score_markdown
from searchdeck.pages.conversion import convert_document
from searchdeck.pages.document import ConversionError
from tests.support.factories.worst_case_html import WORST_CASE_NAMES, make_worst_case_html

ARCHIVE_PATH = Path(__file__).parents[2] / "shared/pages/development.tar.xz"
_METRICS = {
    "pages that lose half their content": ("%", lambda score: 100 * (score.recall < 0.5)),
    "recall": ("%", lambda score: 100 * score.recall),
    "F1": ("%", lambda score: 100 * score.f1),
    "code blocks kept verbatim": ("%", lambda score: score.code and 100 * score.code),
    "table rows kept": ("%", lambda score: score.table and 100 * score.table),
    "mean length": ("characters", lambda score: score.length),
}


def load_pages():
    """Return the ground truth records of the archive, each with its page under "html"."""
    with tarfile.open(ARCHIVE_PATH) as archive:
        files = {
            Path(member.name).name: archive.extractfile(member).read()
            for member in archive
            if member.isfile()
        }
    records = map(json.loads, files["truth.jsonl"].splitlines())
    return [record | {"html": files[f"{record['id']}.html"]} for record in records]


def is_held_out(page):
    """Return whether `page` is in the third of the set on which no rule was tuned."""
    return zlib.crc32(page["id"].encode()) % 3 == 0


def convert_with_searchdeck(content, url):
    try:
        return convert_document(content, "text/html; charset=utf-8", url).markdown
    except ConversionError:
        return ""


def convert_with_trafilatura(content, url):
    import trafilatura

    options = {"output_format": "markdown", "favor_recall": True, "include_links": True}
    return trafilatura.extract(content, url=url, **options) or ""


def time_conversion(convert, content, url):
    """Return the result of `convert(content, url)`, and its process time in milliseconds."""
    started = time.process_time()
    markdown = convert(content, url)
    return markdown, (time.process_time() - started) * 1000


def make_measurement(label, series, unit, decimal_count=None):
    """Return a row for `series`: Searchdeck's samples, then trafilatura's if it is installed."""
    baseline = ("trafilatura", series[1]) if len(series) > 1 else ("", None)
    return Measurement(label, series[0], *baseline, unit, decimal_count)


def measure_real_pages():
    pages = load_pages()
    converters = [convert_with_searchdeck]
    if find_spec("trafilatura"):
        converters.append(convert_with_trafilatura)
    else:
        print("trafilatura is not installed, so there is no baseline.", file=sys.stderr)
    scores, times = [], []
    for convert in converters:
        results = [time_conversion(convert, page["html"], page["url"]) for page in pages]
        pairs = zip(pages, results, strict=True)
        scores.append({page["id"]: score_markdown(text, page) for page, (text, _time) in pairs})
        times.append([duration for _markdown, duration in results])
    subsets = [
        ("All pages", pages, _METRICS),
        ("Held-out pages", list(filter(is_held_out, pages)), _METRICS),
        ("Chinese pages", [page for page in pages if page["kind"] == "chinese"], ["F1"]),
        ("Forums", [page for page in pages if page["kind"] == "forum"], ["F1"]),
    ]
    for subset_name, subset, metric_names in subsets:
        for name in metric_names:
            unit, get_value = _METRICS[name]
            means = [
                [compute_mean([get_value(scores_by_id[page["id"]]) for page in subset])]
                for scores_by_id in scores
            ]
            label = f"{subset_name} ({len(subset)}): {name}"
            yield make_measurement(label, means, unit, 1 if unit == "%" else 0)
    yield make_measurement("CPU time for a median page", times, "ms")


def run_benchmarks(api, home):
    if ARCHIVE_PATH.is_file():
        yield from measure_real_pages()
    else:
        print(f"{ARCHIVE_PATH} is absent, so real pages are not scored.", file=sys.stderr)
    times = [
        time_conversion(convert_with_searchdeck, make_worst_case_html(name), "https://a.test/")[1]
        for name in WORST_CASE_NAMES
    ]
    yield Measurement(f"CPU time for the slowest of {len(times)} worst-case pages", [max(times)])
