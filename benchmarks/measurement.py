"""The result of a benchmark, and helpers that collect its samples."""

import subprocess
import time
from dataclasses import dataclass
from statistics import median

from benchmarks.goals import Goal


@dataclass
class Measurement:
    """One row of the results table: Searchdeck's samples, and optionally a baseline's."""

    label: str
    samples: list
    baseline_label: str = ""
    baseline_samples: list | None = None
    unit: str = "ms"
    decimal_count: int | None = None
    goal: Goal | None = None

    @property
    def score(self):
        """The ratio of the two medians, or Searchdeck's median if there is no baseline."""
        return median(self.samples) / median(self.baseline_samples or [1])

    def __str__(self):
        cells = [self.label, self._format_median(self.samples), self.baseline_label, "", ""]
        if self.baseline_samples and not median(self.baseline_samples):
            cells[3] = self._format_median(self.baseline_samples)
        elif self.baseline_samples:
            cells[3:] = (
                self._format_median(self.baseline_samples),
                f"{self.score:.3g}×",
            )
        return f"| {' | '.join(cells)} |"

    def _format_median(self, samples):
        decimal_count = self.decimal_count
        if decimal_count is None:
            decimal_count = 2 if median(samples) < 10 else 0
        return f"{median(samples):.{decimal_count}f} {self.unit}"


def time_call(action):
    """Return the duration of `action()` in milliseconds."""
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def time_process(*command):
    """Return the run time of `command` in milliseconds."""
    return time_call(lambda: subprocess.run(command, check=True, capture_output=True))


def sample_interleaved(*samplers, rounds=5):
    """Return `rounds` samples from each of `samplers`, after one warm-up round.

    The samplers alternate, so that drift affects them equally.
    """
    samples = [[sampler() for sampler in samplers] for _ in range(rounds + 1)]
    return [list(series) for series in zip(*samples[1:], strict=True)]
