"""Checks the GitHub Actions workflows with conda-forge's actionlint."""

import subprocess
import sys

from environment import ROOT
from tooling import ensure_linux_program

if __name__ == "__main__":
    workflows = sorted(ROOT.glob(".github/workflows/*.yml"))
    sys.exit(subprocess.call([ensure_linux_program("actionlint", "1.7"), *workflows]))
