"""Benchmarks the command line with one month and with five years of history."""

import os
import sys

from benchmarks.history import add_history
from benchmarks.measurement import Measurement, sample_interleaved, time_process
from searchdeck.results import Kind
from tests.support.fixtures.patch_files import USER_ROW
from tests.support.sandbox import save_key, start_fake_services


def make_command_timer(*arguments):
    return lambda: time_process(sys.executable, "-m", "searchdeck", *arguments)


def time_httpx_import():
    return time_process(sys.executable, "-c", "import httpx")


def run_benchmarks(api, home):
    with start_fake_services(api):
        save_key(api, "tavily", use_for=[Kind.SEARCH])
        api.agents.connect()
        del os.environ["HTTPS_PROXY"]
        add_history(api.paths, range(1))
        commands = ("status", "use tavily", "search tides", "doctor", "import --dry-run")
        baseline_samples, *all_series = sample_interleaved(
            time_httpx_import,
            *(make_command_timer(*command.split()) for command in commands),
            rounds=3,
        )
        for command, samples in zip(commands, all_series, strict=True):
            yield Measurement(
                f"`searchdeck {command}`", samples, "`import httpx`", baseline_samples
            )

        (month,) = sample_interleaved(make_command_timer("usage"), rounds=3)
        add_history(api.paths, range(1, 60))
        (years,) = sample_interleaved(make_command_timer("usage"), rounds=3)
        yield Measurement("`searchdeck usage`, 300,000 calls stored", years, "5,000 stored", month)
        (samples,) = sample_interleaved(make_command_timer("usage", "--csv"), rounds=1)
        yield Measurement("`searchdeck usage --csv`, 300,000 calls", samples)

    api.agents.disconnect()
    for rows in (5, 500):
        (home / ".dsh/cordis.patch.yml").write_text(USER_ROW * rows)
        connecting, _disconnecting = sample_interleaved(
            make_command_timer("connect"), make_command_timer("disconnect"), rounds=1
        )
        yield Measurement(f"`searchdeck connect`, patch file of {rows} rows", connecting)
