"""Benchmarks `status` and `usage` with three million calls in 30 days, against an empty ledger."""

import asyncio
import os
import shutil
from unittest import mock

from benchmarks.commands import make_command_timer
from benchmarks.goals import Goal
from benchmarks.history import add_history
from benchmarks.measurement import Measurement, sample_interleaved
from searchdeck.agents.registry import AGENTS
from searchdeck.ledger.observations import MISS_THRESHOLD
from searchdeck.results import Caller
from tests.support.fakes.server import Response
from tests.support.sandbox import save_key, start_fake_services


def run_benchmarks(api, home):
    with start_fake_services(api) as services, asyncio.Runner() as runner:
        for id in ("tavily", "baidu"):
            save_key(api, id)
        # With caps, a budget and a quota reading, the status computes every total.
        api.settings.configure(
            {
                "use.search": "tavily, baidu",
                "providers.tavily.monthly_cap": 10_000_000,
                "providers.baidu.daily_cap": 10_000_000,
                "spending.monthly_usd": 100_000,
            }
        )
        runner.run(api.calls.refresh_quotas(in_background=False))
        api.close()
        shutil.copytree(api.paths.data, home / "empty")
        # Five agents with observed misses make the status evaluate each of them.
        for agent in AGENTS.values():
            caller = Caller(name=agent.client_name, may_prompt=False)
            for _ in range(MISS_THRESHOLD):
                services["tavily"].queued_responses.append(Response(b"{}", 400))
                runner.run(api.calls.search("tides", caller=caller))
        runner.run(api.calls.close())
    api.close()
    add_history(api.paths, range(1), calls_per_month=3_000_000)

    def make_empty_ledger_timer(*arguments):
        def run():
            with mock.patch.dict(os.environ, SEARCHDECK_HOME=str(home / "empty")):
                return make_command_timer(*arguments)()

        return run

    for name, rounds, goal in (("status", 11, Goal.LARGE_LEDGER_STATUS), ("usage", 5, None)):
        full, empty = sample_interleaved(
            make_command_timer(name), make_empty_ledger_timer(name), rounds=rounds
        )
        yield Measurement(
            f"`searchdeck {name}`, three million calls in 30 days", full, "none", empty, goal=goal
        )
