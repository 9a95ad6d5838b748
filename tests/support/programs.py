"""Helpers for the external programs that some tests run."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest

LONG_TESTS_ENABLED = bool(os.environ.get("SEARCHDECK_LONG_TESTS"))
# The environment at import time. A sandbox's environment cannot reach a package registry.
ORIGINAL_ENVIRONMENT = dict(os.environ)

long_test = pytest.mark.skipif(not LONG_TESTS_ENABLED, reason="set SEARCHDECK_LONG_TESTS=1")


def require_programs(*names):
    if missing := [name for name in names if not shutil.which(name)]:
        skip_or_fail = pytest.fail if os.environ.get("SEARCHDECK_ALL_TESTS") else pytest.skip
        skip_or_fail(f"needs {', '.join(missing)}")


@contextmanager
def run_in_background(*command, **options):
    require_programs(command[0])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def parse_memory_megabytes(status, field):
    """Return `field` in megabytes. `status` is the text of /proc/PID/status."""
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024
