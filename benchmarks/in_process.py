"""Benchmarks the core in process: a streamed search, large responses and a long history."""

import asyncio
from contextlib import closing

from benchmarks.history import add_history
from benchmarks.measurement import Measurement, sample_interleaved, time_call
from searchdeck.api import CoreApi
from searchdeck.storage.paths import Paths
from tests.support.factories.ledger import search_with_default
from tests.support.fakes.services.messages import make_result_block, make_streamed_response
from tests.support.sandbox import save_key, start_fake_services


def make_pages(count, snippet="High water. "):
    return [(f"https://a.example/{n}", "Tides", snippet, None) for n in range(count)]


def run_benchmarks(api, home):
    with start_fake_services(api) as services, asyncio.Runner() as runner:
        glm = services["glm"]
        save_key(api, "glm")

        def time_search():
            return time_call(lambda: runner.run(api.calls.search("tides", "glm")))

        def time_streamed_search(sources):
            # If there are fewer sources than requested, the whole response is read.
            glm.pages, glm.prose_seconds = make_pages(sources), 0.7
            return time_search()

        early, full_samples = sample_interleaved(
            lambda: time_streamed_search(8), lambda: time_streamed_search(7), rounds=3
        )
        yield Measurement(
            "GLM search whose results come at 30% of 1 s", early, "the whole reply", full_samples
        )

        def time_parsing(rows):
            results = [
                {"link": url, "title": title, "content": text}
                for url, title, text, _ in make_pages(rows, "潮 " * 500)
            ]
            glm.queued_responses.append(
                make_streamed_response(make_result_block(repr([{"text": results}])))
            )
            return time_search()

        large, typical_samples = sample_interleaved(
            lambda: time_parsing(100), lambda: time_parsing(10)
        )
        yield Measurement("GLM result block of 100 rows", large, "10 rows", typical_samples)
        runner.run(api.calls.close())

    with (
        closing(CoreApi(Paths(home / "a", home / "a"))) as years,
        closing(CoreApi(Paths(home / "b", home / "b"))) as month,
    ):
        for history_api, months in ((years, 60), (month, 1)):
            save_key(history_api, "tavily")
            save_key(history_api, "baidu")
            add_history(history_api.paths, range(months))

        def make_usage_timer(target_api):
            return lambda: time_call(
                lambda: (
                    target_api.get_overview(),
                    target_api.usage.list_months(),
                    target_api.usage.get_totals("tavily"),
                )
            )

        def make_recording_timer(target_api):
            return lambda: time_call(lambda: runner.run(search_with_default(target_api.calls)))

        with asyncio.Runner() as runner:
            for label, make_timer in (
                ("Usage panel's data", make_usage_timer),
                ("Recording a call", make_recording_timer),
            ):
                samples, baseline_samples = sample_interleaved(
                    make_timer(years), make_timer(month), rounds=41
                )
                yield Measurement(
                    f"{label}, 300,000 calls stored", samples, "5,000 stored", baseline_samples
                )
