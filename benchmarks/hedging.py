"""Benchmarks failover from a hanging primary in the real DSH, and the share of hedged calls."""

import random
from itertools import product

from benchmarks.dsh import run_search_timer
from benchmarks.goals import Goal
from benchmarks.measurement import Measurement
from tests.support.drivers.dsh import DshDriver, make_plugin_row, write_profile_patch
from tests.support.factories.ledger import make_request_record
from tests.support.fakes.server import HANG
from tests.support.hedge_simulation import LATENCY_DISTRIBUTIONS, simulate_calls
from tests.support.sandbox import save_key, start_fake_services


def draw_latencies(distribution, median_seconds, count):
    rng = random.Random(1)
    return [median_seconds * LATENCY_DISTRIBUTIONS[distribution](rng) for _ in range(count)]


def measure_hang_recovery(api, home):
    write_profile_patch(home / ".dsh", make_plugin_row("search_timer"))
    api.agents.connect()
    with start_fake_services(api) as services, DshDriver(home / ".dsh", home) as dsh:
        save_key(api, "baidu")

        def time_searches(primary_id, latencies):
            """Return the durations of a search at which `primary_id` hangs, and of the next."""
            save_key(api, primary_id)
            api.settings.configure({"use.search": f"{primary_id}, baidu"})
            for seconds in latencies:
                record = make_request_record(api.now(), primary_id, "k", "ok", seconds)
                api._ledger.requests.insert_request(record)
            services[primary_id].queued_responses.append(HANG)
            return run_search_timer(dsh, rounds=2)

        first, second = time_searches("exa", [])
        yield Measurement("The primary hangs, with no history: time to a result", [first])
        yield Measurement("The search after that", [second])
        for id, median_seconds, goal in (("tavily", 0.5, Goal.HANG_RECOVERY), ("brave", 1, None)):
            first, _second = time_searches(id, draw_latencies("narrow", median_seconds, 200))
            label = f"It hangs after a median of {median_seconds} s, and the fallback is free"
            yield Measurement(label, [first], goal=goal)


def measure_hedged_share():
    percentages = []
    for distribution, median_seconds in product(LATENCY_DISTRIBUTIONS, (0.2, 0.5, 1, 3)):
        durations = draw_latencies(distribution, median_seconds, 3000)
        calls = simulate_calls(durations, is_fallback_free=True)
        percentages.append(100 * sum(is_hedged for _delay, is_hedged in calls) / len(calls))
    label = f"Healthy calls that are hedged, in the worst of {len(percentages)} simulations"
    return Measurement(label, [max(percentages)], unit="%", goal=Goal.HEDGED_SHARE)


def run_benchmarks(api, home):
    yield from measure_hang_recovery(api, home)
    yield measure_hedged_share()
