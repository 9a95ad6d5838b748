"""Measures Searchdeck against baselines: python -m benchmarks [GROUP...]"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.goals import format_goal_table
from benchmarks.groups import GROUPS, WAITING_GROUPS, run_group


def run_groups(names):
    """Yield the `GroupResult` of each group in `names`."""
    # Each group gets a new process, so that none inherits another's imports or heap.
    with ProcessPoolExecutor(
        len(WAITING_GROUPS), get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        yield from pool.map(run_group, [name for name in names if name in WAITING_GROUPS])
        for name in names:
            if name not in WAITING_GROUPS:
                yield pool.submit(run_group, name).result()


def main():
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("groups", nargs="*", choices=GROUPS, help="the default is all groups")
    names = parser.parse_args().groups or GROUPS
    print("| Work | Searchdeck | Beside | Its figure | Ratio |\n|---|---|---|---|---|", flush=True)
    measurements, has_failed = [], False
    for result in run_groups(names):
        has_failed |= result.has_failed
        measurements += result.measurements
        print(*result.measurements, sep="\n", flush=True)
    if any(measurement.goal for measurement in measurements):
        print(f"\n{format_goal_table(measurements)}")
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
