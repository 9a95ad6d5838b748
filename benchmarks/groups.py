"""Lists the benchmark groups, and runs one of them in a sandbox."""

import os
import sys
import tempfile
import time
import traceback
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name

from searchdeck.api import CoreApi
from tests.support.sandbox import enter_sandbox

GROUPS = {
    "latency": "dsh:measure_distant_service",
    "hang": "hedging:run_benchmarks",
    "idle": "idle:measure_wake_ups",
    "memory": "idle:measure_idle_memory",
    "dsh": "dsh:measure_loopback_service",
    "direct": "direct_fetch:run_benchmarks",
    "features": "features:run_benchmarks",
    "backup": "backup:run_benchmarks",
    "ledger": "large_ledger:run_benchmarks",
    "core": "in_process:run_benchmarks",
    "desktop": "desktop:run_benchmarks",
    "commands": "commands:run_benchmarks",
    "mcp": "mcp_server:run_benchmarks",
    "activity": "activity:run_benchmarks",
    "sizes": "input_sizes:run_benchmarks",
    "snippets": "snippets:run_benchmarks",
    "sections": "sections:run_benchmarks",
    "pages": "page_conversion:run_benchmarks",
}
WAITING_GROUPS = ("latency", "hang", "idle")
"""These groups mostly sleep, so they run concurrently, before the others."""


@dataclass
class GroupResult:
    """The measurements of one group, which are incomplete if it `has_failed`."""

    measurements: list = field(default_factory=list)
    has_failed: bool = False


def run_group(name):
    """Return the `GroupResult` of the group `name`, and print its duration to standard error."""
    # An installed program starts from cached bytecode, which the warm-up round writes for both
    # sides.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    result, started = GroupResult(), time.monotonic()
    try:
        run_benchmarks = resolve_name(f"benchmarks.{GROUPS[name]}")
        with (
            tempfile.TemporaryDirectory() as temp_directory,
            enter_sandbox(Path(temp_directory)) as home,
            closing(CoreApi()) as api,
        ):
            result.measurements.extend(run_benchmarks(api, home))
    except Exception:  # noqa: BLE001 - the other groups still run
        traceback.print_exc()
        result.has_failed = True
    outcome = "failed after" if result.has_failed else "took"
    print(f"Group {name} {outcome} {time.monotonic() - started:.0f} s.", file=sys.stderr)
    return result
