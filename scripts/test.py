"""Runs the tests, several at a time. Arguments go to pytest; `-n 0` runs them one by one."""

import os
import sys

from environment import PYTEST_COMMAND, ROOT, run_in_environment

if __name__ == "__main__":
    os.chdir(ROOT)
    os.environ["PYTHONUTF8"] = "1"
    sys.exit(
        run_in_environment("python", "scripts/system_packages.py", for_development=True)
        or run_in_environment(*PYTEST_COMMAND, *sys.argv[1:], for_development=True)
    )
