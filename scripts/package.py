"""Builds one package into dist/: `package.py windows|linux|macos`. All three build on Debian."""

import os
import sys

from environment import ROOT, run_in_environment

if __name__ == "__main__":
    os.chdir(ROOT / "scripts")
    sys.exit(run_in_environment("python", "-m", "packages", *sys.argv[1:], for_development=False))
