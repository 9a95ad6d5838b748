"""Run by scripts/package.py, in the project's environment."""

import shutil
import sys
import tempfile
from pathlib import Path

from environment import ROOT
from packages import linux, macos, windows

# Each system's builder, and the megabytes that its package may have.
_SYSTEMS = {
    "windows": (windows.build_package, 40),
    "linux": (linux.build_package, 60),
    "macos": (macos.build_package, 50),
}


def main(arguments: list[str]) -> None:
    if len(arguments) != 1 or arguments[0] not in _SYSTEMS:
        sys.exit(f"Usage: python3 scripts/package.py {'|'.join(_SYSTEMS)}")
    if sys.platform != "linux":
        sys.exit("The packages are built on Linux.")
    build, allowed_megabytes = _SYSTEMS[arguments[0]]
    with tempfile.TemporaryDirectory(prefix="searchdeck-package-") as work_directory:
        package = build(Path(work_directory))
        if (megabytes := package.stat().st_size / 1e6) > allowed_megabytes:
            sys.exit(f"{package.name} has {megabytes:.1f} MB; the limit is {allowed_megabytes}.")
        (dist := ROOT / "dist").mkdir(exist_ok=True)
        shutil.copyfile(package, dist / package.name)
    print(f"{megabytes:.1f} MB", dist / package.name, sep="\n")


main(sys.argv[1:])
