"""Runs pytest on the oldest supported Python and Qt, which the macOS package contains.

Arguments go to pytest: `test_oldest.py tests/core tests/gui`. It needs micromamba.
"""

import os
import re
import sys

from environment import (
    DEV_REQUIREMENTS,
    PYTEST_COMMAND,
    ROOT,
    RUNTIME_REQUIREMENTS,
    prepare_venv,
    run_in_venv,
    run_uv,
)
from packages.target import MACOS
from tooling import ensure_linux_program


def get_oldest_qt_pin() -> str:
    """Return the requirement for the lowest PySide6 version in the runtime pins."""
    versions = re.findall(
        r"(?m)^pyside6-essentials==([\d.]+)", RUNTIME_REQUIREMENTS.read_text("utf-8")
    )
    oldest = min(versions, key=lambda version: tuple(map(int, version.split("."))))
    return f"pyside6-essentials=={oldest}"


if __name__ == "__main__":
    os.chdir(ROOT)
    venv_directory = ROOT / f".tools/python-{MACOS.python_version}"
    prepare_venv(
        venv_directory, str(ensure_linux_program("python", MACOS.python_version)), DEV_REQUIREMENTS
    )
    run_uv("pip", "install", "--python", venv_directory, get_oldest_qt_pin())
    sys.exit(run_in_venv(venv_directory, *PYTEST_COMMAND, *sys.argv[1:]))
