"""Runs ruff on all code, and mypy and import-linter on the source."""

import os
import sys

from environment import ROOT, run_in_environment

CHECKS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy", "--strict"], ["lint-imports"])

if __name__ == "__main__":
    os.chdir(ROOT)
    sys.exit(max(run_in_environment(*check, for_development=True) for check in CHECKS))
