"""Benchmarks a whole `web_fetch` in the real DSH, through Direct and through DSH's own fetch.

DSH converts HTML in its tool and not in its provider, so the tool call is timed.
"""

import os
import sys
from itertools import batched
from statistics import quantiles
from urllib.parse import urljoin

from benchmarks.dsh import PAGE_URL, start_both_harnesses
from benchmarks.goals import Goal
from benchmarks.measurement import Measurement
from benchmarks.page_conversion import ARCHIVE_PATH, load_pages
from tests.support.fakes.site import FakeSite, make_article, make_page

_BASELINE_LABEL = "DSH's own fetch"
_TINY_PAGE_URL = urljoin(PAGE_URL, "/tiny")
# A longer turn would make DSH compact its context.
_CALLS_PER_TURN = 10


def time_fetches(drivers, urls):
    """Return a tuple for each of `urls`, with its duration in each of `drivers`, or None."""
    durations = []
    for batch in batched(urls, _CALLS_PER_TURN, strict=False):
        calls = [("web_fetch", {"url": url}) for url in batch]
        durations += zip(*(dsh.time_tool_calls(calls) for dsh in drivers), strict=True)
    return durations


def run_benchmarks(api, home):
    if not ARCHIVE_PATH.is_file():
        print(f"{ARCHIVE_PATH} is absent, so Direct is not compared with DSH.", file=sys.stderr)
        return
    (home / "plain").mkdir()
    api.settings.configure({"use.fetch": "direct"})
    api.agents.connect()
    pages = {f"{PAGE_URL}/{page['id']}": make_page(page["html"]) for page in load_pages()}
    with FakeSite() as proxy:
        os.environ |= {"HTTP_PROXY": proxy.url, "NO_PROXY": "127.0.0.1"}
        proxy.pages = pages | {"/tiny": make_article("High water is at noon.")}
        with start_both_harnesses(home) as drivers:
            # This host cannot resolve, so its requests prove that both sides use the proxy.
            time_fetches(drivers, ["http://tides.invalid/tiny"])
            assert len(proxy.requests) == len(drivers), proxy.paths
            pairs = [pair for pair in time_fetches(drivers, pages) if None not in pair]
            tiny_urls = [f"{_TINY_PAGE_URL}?{number}" for number in range(_CALLS_PER_TURN)]
            tiny_samples, tiny_baseline_samples = zip(
                *time_fetches(drivers, tiny_urls), strict=True
            )
    samples, baseline_samples = zip(*pairs, strict=True)
    label = f"A whole `direct` fetch in DSH: median of the {len(pairs)} pages that both read"
    yield Measurement(label, samples, _BASELINE_LABEL, baseline_samples, goal=Goal.DIRECT_FETCH)
    yield Measurement(
        "The same: 90th percentile",
        quantiles(samples, n=10)[-1:],
        _BASELINE_LABEL,
        quantiles(baseline_samples, n=10)[-1:],
    )
    label = "The same for a page of one sentence, which shows the fixed cost"
    yield Measurement(label, tiny_samples, _BASELINE_LABEL, tiny_baseline_samples)
