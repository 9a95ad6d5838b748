"""Benchmarks a command's time and peak memory on a typical input and on one ten times as large."""

import json
import os
import subprocess
import sys

from benchmarks.measurement import Measurement, sample_interleaved, time_call
from searchdeck.results import Kind
from tests.support.factories.images import save_image
from tests.support.fakes.server import Response
from tests.support.fixtures.patch_files import USER_ROW
from tests.support.programs import parse_memory_megabytes
from tests.support.sandbox import save_key, start_fake_services

_REPORT_MEMORY_SCRIPT = """
import atexit, pathlib, sys
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text(), file=sys.stderr))
from searchdeck.__main__ import main
main()
"""


def measure_time_and_memory(*arguments):
    command, processes = [sys.executable, "-c", _REPORT_MEMORY_SCRIPT, *map(str, arguments)], []
    elapsed = time_call(
        lambda: processes.append(
            subprocess.run(command, capture_output=True, text=True, check=False)
        )
    )
    assert processes[0].returncode == 0 or "300,000 values" in processes[0].stderr, processes[
        0
    ].stderr
    return elapsed, parse_memory_megabytes(processes[0].stderr, "VmHWM")


def run_benchmarks(api, home):
    with start_fake_services(api) as services:
        save_key(api, "tavily", use_for=list(Kind))
        save_key(api, "glm")
        (plugin := home / ".dsh/web-search-providers").mkdir()
        patch = home / ".dsh/cordis.patch.yml"

        def prepare_query(characters):
            return "search", ("潮汐 tides " * characters)[:characters]

        def prepare_page(kilobytes):
            services["tavily"].page_text = "High tide " * 100 * kilobytes
            return "fetch", "https://tides.example/"

        def prepare_tiny_objects(kilobytes):
            body = b'{"results":[%s{}]}' % (b"{}," * (kilobytes * 1000 // 3))
            services["tavily"].queued_responses.append(Response(body))
            return "search", "tides", "--json"

        def prepare_image(kilobytes):
            os.truncate(path := save_image(home / "a.png"), kilobytes * 1000)
            return "vision", path

        def prepare_usage_counts(months):
            usage = {f"{2026 - n // 12}-{n % 12 + 1:02}": {"tavily": 9} for n in range(months)}
            (plugin / "usage.json").write_text(json.dumps(usage))
            return "import", "--dry-run"

        def prepare_patch_rows(rows):
            patch.write_text(USER_ROW * rows)
            return "import", "--dry-run"

        for label, prepare, typical_size in (
            ("`search`, query of {:,} characters", prepare_query, 1000),
            ("`fetch`, page of {:,} kB", prepare_page, 300),
            ("`search`, a reply of {:,} kB of tiny objects, refused", prepare_tiny_objects, 1600),
            ("`vision`, image of {:,} kB", prepare_image, 450),
            ("`import`, counts of {:,} months", prepare_usage_counts, 60),
            ("`import`, patch file of {:,} rows", prepare_patch_rows, 50),
        ):
            sizes = (typical_size * 10, typical_size)
            all_series = sample_interleaved(
                *(lambda n=n, p=prepare: measure_time_and_memory(*p(n)) for n in sizes), rounds=1
            )
            for column, unit in enumerate(("ms", "MB")):
                large, small = ([sample[column] for sample in series] for series in all_series)
                yield Measurement(
                    label.format(typical_size * 10), large, "a tenth of it", small, unit
                )
