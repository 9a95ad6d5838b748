"""Writes requirements/ from pyproject.toml. Pins that still fit are kept.

With --check it changes nothing, and fails if they do not match. Other arguments go to uv:
--upgrade, or --upgrade-package NAME.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from environment import DEV_REQUIREMENTS, RUNTIME_REQUIREMENTS, run_uv

_COMPILE = (
    *("pip", "compile", "pyproject.toml", "--universal", "--python-version", "3.14"),
    *("--generate-hashes", "--no-annotate", "--custom-compile-command", "python3 scripts/pins.py"),
)
_PIN = re.compile(r"^[\w.-]+==[^\s;]+", re.MULTILINE)


def compile_requirements(directory: Path, *options: str) -> None:
    """Write both requirements files in `directory`. uv prefers the versions already there, so a new
    release changes nothing.
    """
    run, dev = directory / RUNTIME_REQUIREMENTS.name, directory / DEV_REQUIREMENTS.name
    run_uv(*_COMPILE, "--output-file", run, *options)
    run_uv(*_COMPILE, "--output-file", dev, "--group", "dev", "--constraints", run, *options)


def find_differences() -> list[str]:
    mismatches = []
    with tempfile.TemporaryDirectory() as directory:
        shutil.copytree(RUNTIME_REQUIREMENTS.parent, directory, dirs_exist_ok=True)
        compile_requirements(Path(directory))
        for path in (RUNTIME_REQUIREMENTS, DEV_REQUIREMENTS):
            actual, expected = _read_pins(path), _read_pins(Path(directory, path.name))
            mismatches += [f"{path.name} lacks {pin}" for pin in sorted(expected - actual)]
            mismatches += [
                f"{path.name} should not have {pin}" for pin in sorted(actual - expected)
            ]
    return mismatches


def _read_pins(path: Path) -> set[str]:
    return set(_PIN.findall(path.read_text("utf-8")))


if __name__ == "__main__":
    if sys.argv[1:] != ["--check"]:
        compile_requirements(RUNTIME_REQUIREMENTS.parent, *sys.argv[1:])
    elif problems := find_differences():
        sys.exit("\n".join([*problems, "Run: python3 scripts/pins.py"]))
