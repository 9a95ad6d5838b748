"""Benchmarks searches in the real DSH, through Searchdeck and through DSH's built-in Exa
provider.
"""

import json
import os
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain

import trustme

from benchmarks.goals import Goal
from benchmarks.latency_proxy import start_latency_proxy
from benchmarks.measurement import Measurement, sample_interleaved, time_call
from searchdeck.results import Kind
from tests.support.drivers.dsh import DshDriver, make_plugin_row, write_profile_patch
from tests.support.fakes.server import Response
from tests.support.fakes.services.tavily import FakeTavily
from tests.support.sandbox import save_key

BASELINE_LABEL = "DSH's Exa provider"
PAGE_URL = "http://93.184.216.34/manual"
"""An address needs no DNS lookup. Only a fake service or a fake proxy receives this URL."""
_EXA_MODULE = "/snapshot/node/node_modules/@deepseek-ai/dsh-web-search-exa/lib/index.js"
_ROUND_TRIP_SECONDS = 0.15
_TEN_QUERIES_PATCH = "- {id: tool-web, config: {searchMaxQueries: 10}}\n"


class FakeTavilyAndExa(FakeTavily):
    """Serves the same results in Tavily's and Exa's formats."""

    def __init__(self, tls):
        super().__init__(tls)
        self.pages = [
            (f"https://a.example/{n}", "Tides", "High water. " * 40, None) for n in range(8)
        ]

    def handle_request(self, request):
        if "numResults" not in (request.body or {}):
            return super().handle_request(request)
        rows = [
            {"url": url, "title": title, "highlights": [text]} for url, title, text, _ in self.pages
        ]
        return Response({"results": rows})


def run_search_timer(dsh, **options):
    result = dsh.call("search_timer", **options)
    assert result.error_code is None, result.text
    return json.loads(result.text)


def configure_base_url(api, home, url):
    """Point Searchdeck's providers and the baseline's Exa provider at `url`."""
    api.settings.configure({f"providers.{id}.base_url": url for id in ("tavily", "baidu")})
    exa = {"id": "exa", "name": _EXA_MODULE, "config": {"apiKey": "unused", "baseURL": url}}
    rows = [{"insert": [exa]}, {"id": "web", "config": {"searchProvider": "exa"}}]
    own_rows = "".join(f"- {json.dumps(row)}\n" for row in rows)
    write_profile_patch(home / "plain", make_plugin_row("search_timer") + own_rows)


@contextmanager
def start_both_harnesses(home):
    """Yield a DSH that is connected to Searchdeck, and one that is not."""
    with (
        DshDriver(home / ".dsh", home) as searchdeck_dsh,
        DshDriver(home / "plain", home) as baseline_dsh,
    ):
        yield searchdeck_dsh, baseline_dsh


def time_concurrently(drivers, **options):
    """Time all `drivers` concurrently, since they mostly wait for I/O."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda dsh: run_search_timer(dsh, **options), drivers))


def time_single_turn(drivers, writing_seconds):
    def time_searches(dsh):
        queries = [[f"high water at Dover, day {day}, {writing_seconds}"] for day in range(3)]
        return dsh.time_searches(*queries, thinking_seconds=6, writing_seconds=writing_seconds)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(time_searches, drivers))


def measure_spaced_searches(api, drivers, options):
    """Time searches that pass the rate limiter, and the billing rule for a free fallback."""
    save_key(api, "baidu")
    rate_setting = "providers.tavily.requests_per_second"
    api.settings.configure({"use.search": "tavily, baidu", rate_setting: 10})
    samples, baseline_samples = time_concurrently(drivers, **options)
    api.settings.configure({"use.search": "tavily", rate_setting: 0})
    label = "Searches 6 s apart, with a rate limit and a free fallback"
    return Measurement(label, samples, BASELINE_LABEL, baseline_samples, goal=Goal.SPACED_SEARCHES)


def measure_with_latency(api, home, server):
    first_samples = []
    for _ in range(3):
        with start_both_harnesses(home) as drivers:
            first_samples.append(
                [run_search_timer(dsh, rounds=1, pause_ms=1000)[0] for dsh in drivers]
            )
    samples, baseline_samples = zip(*first_samples, strict=True)
    yield Measurement(
        "First search of a turn that began 1 s earlier", samples, BASELINE_LABEL, baseline_samples
    )
    spaced = {"rounds": 3, "pause_ms": 6000}
    with start_both_harnesses(home) as drivers:
        yield measure_spaced_searches(api, drivers, spaced)
        for label, options in {
            "Four queries at once, 6 s after the last": spaced | {"at_once": 4},
            "A repeated query": {"rounds": 9, "query": "tides"},
        }.items():
            samples, baseline_samples = time_concurrently(drivers, **options)
            yield Measurement(label, samples, BASELINE_LABEL, baseline_samples)
        ten, one = [], []
        for round in range(3):
            for count, times in ((10, ten), (1, one)):
                server.close_connections()
                queries = [f"high water at port {n}, {round}, {count}" for n in range(count)]
                times += drivers[0].time_searches(
                    queries, thinking_seconds=1, writing_seconds=0.4 + 0.2 * count
                )
        yield Measurement("Ten queries at once", ten, "one query", one)
    server.idle_seconds = 3
    with start_both_harnesses(home) as drivers:
        for seconds in (0.6, 0.3):
            samples, baseline_samples = time_single_turn(drivers, writing_seconds=seconds)
            label = "6 s of thinking between searches, idle connections closed after 3 s"
            yield Measurement(
                f"{label}, the call written in {seconds} s",
                samples,
                BASELINE_LABEL,
                baseline_samples,
            )
    server.idle_seconds = None


@contextmanager
def start_tls_service(api, home):
    """Yield a fake service that both DSH homes trust, after configuring them."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(home / "ca.pem")
    os.environ["SSL_CERT_FILE"] = os.environ["NODE_EXTRA_CA_CERTS"] = str(home / "ca.pem")
    os.environ["NO_PROXY"] = "127.0.0.1"
    (home / "plain").mkdir()
    save_key(api, "tavily", use_for=list(Kind))
    api.agents.connect()
    write_profile_patch(home / ".dsh", make_plugin_row("search_timer") + _TEN_QUERIES_PATCH)
    with FakeTavilyAndExa(tls) as server:
        yield server


def measure_distant_service(api, home):
    with (
        start_tls_service(api, home) as server,
        start_latency_proxy(server.port, _ROUND_TRIP_SECONDS) as port,
    ):
        configure_base_url(api, home, f"https://127.0.0.1:{port}")
        yield from measure_with_latency(api, home, server)


def measure_loopback_service(api, home):
    with start_tls_service(api, home) as server:
        configure_base_url(api, home, server.url)
        with start_both_harnesses(home) as drivers:
            for dsh in drivers:
                run_search_timer(dsh, rounds=100)
            batches = sample_interleaved(
                *(partial(run_search_timer, dsh, rounds=80) for dsh in drivers), rounds=4
            )
            samples, baseline_samples = (list(chain(*series)) for series in batches)
            label = "Searches back to back on loopback"
            yield Measurement(
                label, samples, BASELINE_LABEL, baseline_samples, goal=Goal.BACK_TO_BACK
            )
            api.settings.configure({"cache.seconds": 0})
            for size, repeats in (("30 kB", 2_000), ("3 MB", 200_000)):
                server.page_text = "High 潮 water\n" * repeats
                times = run_search_timer(drivers[0], rounds=9, url=PAGE_URL)
                yield Measurement(f"Fetch of a {size} page on loopback", times)

    def time_startup(directory):
        dsh = DshDriver(home / directory, home)
        try:
            return time_call(dsh.__enter__)
        finally:
            dsh.__exit__()

    write_profile_patch(home / "plain", make_plugin_row("search_timer"))
    samples, baseline_samples = sample_interleaved(
        lambda: time_startup(".dsh"), lambda: time_startup("plain"), rounds=3
    )
    yield Measurement("DSH's start", samples, "without the bridge", baseline_samples)
