"""Runs a Windows Python under Wine, on this checkout and the Windows wheels of its pins.

Arguments go to Python: `-m searchdeck status`, `-m pytest tests/windows`. Each run is a new
Windows user, 张 三, on a Chinese Windows with a screen of its own. Variables whose names begin
with SEARCHDECK_ are passed on. It needs root on an x86_64 Debian, and micromamba.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import wine_setup
from environment import ROOT
from tooling import CACHE_DIRECTORY, require_programs, run_command


def run_python(*arguments: str) -> int:
    if sys.platform != "linux" or os.uname().machine != "x86_64" or os.geteuid() != 0:
        sys.exit("Wine is set up for root on x86_64 Linux only.")
    require_programs(wine_setup.PROGRAMS)
    with _create_user_prefix() as prefix, _start_display() as display:
        return wine_setup.run_in_wine(
            prefix,
            rf"C:\users\{wine_setup.USER}\Python\python.exe",
            *arguments,
            DISPLAY=display,
            # Code page 936. Wine also needs it for a shortcut to a Chinese path.
            LANG="zh_CN.UTF-8",
            # For the tests' own files. They do not pass it on to the programs that they start.
            PYTHONUTF8="1",
            **{name: value for name, value in os.environ.items() if name.startswith("SEARCHDECK_")},
        )


@contextmanager
def _create_user_prefix() -> Iterator[Path]:
    empty, python, wheels = (
        wine_setup.ensure_empty_prefix(),
        wine_setup.ensure_python(),
        wine_setup.ensure_wheels(),
    )
    with tempfile.TemporaryDirectory(prefix="user-", dir=CACHE_DIRECTORY) as name:
        prefix = Path(name)
        home = prefix / "drive_c/users" / wine_setup.USER
        # Links stand for gigabytes that nothing changes. The registry is changed, so it is copied.
        run_command("cp", "--archive", "--link", empty / "drive_c", prefix)
        mutable_paths = (*empty.glob("*.reg"), empty / ".update-timestamp", empty / "dosdevices")
        run_command("cp", "--archive", *mutable_paths, prefix)
        run_command("cp", "--archive", "--link", python, home / "Python")
        packages = home / "Python/Lib/site-packages"
        run_command("cp", "--archive", "--link", "--force", f"{wheels}/.", packages)
        sources = (f"Z:{ROOT / part}\n" for part in ("core", "gui", "resources"))
        (packages / "checkout.pth").write_text("".join(sources), encoding="utf-8")
        yield prefix


@contextmanager
def _start_display() -> Iterator[str]:
    command = ("Xvfb", "-displayfd", "1", "-screen", "0", "1440x960x24", "-nolisten", "tcp")
    with subprocess.Popen((*command, "-noreset"), stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


if __name__ == "__main__":
    sys.exit(run_python(*sys.argv[1:]))
