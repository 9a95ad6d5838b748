"""Prepares Wine and a Windows Python, and runs a program there with loopback only."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from environment import DEV_REQUIREMENTS, run_uv
from packages.target import WINDOWS
from tooling import (
    capture_output,
    ensure_cached,
    ensure_conda_environment,
    ensure_linux_program,
    hash_files,
    run_command,
)

USER = "张 三"
PYTHON_VERSION = WINDOWS.python_version
PROGRAMS = {"mmdebstrap": "mmdebstrap", "objdump": "binutils", "ip": "iproute2", "Xvfb": "xvfb"}

# Debian 13's /usr covers this machine's, in namespaces that end with the program and take every
# process along. A Windows program cannot start with a Unix file as a stream, so each is a pipe.
_NAMESPACE_SCRIPT = """
ip link set lo up && mount --bind "$0/usr" /usr || exit 125
true | /usr/lib/wine/wine64 "$@" > >(cat) 2>&1
status=$?
/usr/lib/wine/wineserver64 --kill; /usr/lib/wine/wineserver64 --wait; sleep 0.2
exit $status
"""


def run_in_wine(prefix: Path, *command: str, **variables: str) -> int:
    environment = {
        "PATH": "/usr/sbin:/usr/bin",
        "USER": USER,
        "LANG": "en_US.UTF-8",
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=;mscms=n,b",
        **dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "WINEPREFIX"), str(prefix)),
    }
    unshare_command = ("unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child")
    line = (*unshare_command, "bash", "-c", _NAMESPACE_SCRIPT, str(_ensure_wine()), *command)
    return subprocess.call(line, env=environment | variables, stdin=subprocess.DEVNULL)


def ensure_python() -> Path:
    return ensure_conda_environment("win-64", f"python={PYTHON_VERSION}")


def ensure_wheels() -> Path:
    def make(directory: Path) -> None:
        system = ("--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON_VERSION)
        run_uv(
            "pip",
            "install",
            *system,
            "--require-hashes",
            "--target",
            directory,
            "-r",
            DEV_REQUIREMENTS,
        )
        # Else each run would compile them again. Some packages carry files that do not compile.
        compiler = (
            ensure_linux_program("python", PYTHON_VERSION),
            "-m",
            "compileall",
            "-qq",
            "-j0",
        )
        subprocess.call([*compiler, "-x", "/(mypy|mypyc|babel|PySide6/scripts)/", directory])

    return ensure_cached(f"windows-wheels-{hash_files(DEV_REQUIREMENTS)}", make)


def ensure_empty_prefix() -> Path:
    def make(directory: Path) -> None:
        directory.mkdir()
        if status := run_in_wine(directory, "wineboot", "--init"):
            raise subprocess.CalledProcessError(status, "wineboot")
        _install_qt_system_dlls(directory / "drive_c/windows/system32")

    return ensure_cached("wine-prefix", make)


def _ensure_wine() -> Path:
    """Return the directory of Debian 13's Wine. Debian 12's Wine 8 starts neither Qt nor DSH."""

    def make(directory: Path) -> None:
        packages = "--include=wine64,dash,coreutils,locales-all,fonts-wqy-microhei"
        run_command("mmdebstrap", "--quiet", "--variant=extract", packages, "trixie", directory)
        # The package's install script, which was not run, gives Wine a zlib marked as its own.
        zlib = bytearray((directory / "usr/x86_64-w64-mingw32/lib/zlib1.dll").read_bytes())
        mark = b"Wine builtin DLL\0"
        zlib[64 : 64 + len(mark)] = mark
        (directory / "usr/lib/x86_64-linux-gnu/wine/x86_64-windows/zlib1.dll").write_bytes(zlib)

    return ensure_cached("wine", make)


def _install_qt_system_dlls(system: Path) -> None:
    """Provide icuuc.dll and mscms.dll in `system`.

    Windows 10 has both, so the package ships neither.
    """
    libraries = ensure_conda_environment("win-64", "icu") / "Library/bin"
    for pattern in ("icudt[0-9]*.dll", "icuuc[0-9]*.dll"):
        icu = Path(shutil.copy(next(libraries.glob(pattern)), system))
    # Windows's ICU has no version in its names.
    converters = [name for name in _list_exports(icu) if name.lower().startswith("ucnv_")]
    _write_forwarder(
        system / "icuuc.dll", {name.rpartition("_")[0]: f"{icu.stem}.{name}" for name in converters}
    )
    # Wine aborts when it is asked for the screen's colour profile. This function returns 0.
    color_dll = system / "mscms.dll"
    _write_forwarder(
        color_dll, dict.fromkeys(_list_exports(color_dll), "kernel32.IsDebuggerPresent")
    )


def _list_exports(library: Path) -> list[str]:
    table = capture_output("objdump", "-p", library).partition("[Ordinal/Name Pointer] Table")[2]
    return re.findall(r"(?m)^\s*\[ *\d+\].* (\w+)$", table.partition("\n\n")[0])


def _write_forwarder(library: Path, targets: dict[str, str]) -> None:
    """A DLL with no code, whose every function is another DLL's."""
    listing = library.with_suffix(".def")
    lines = ["EXPORTS", *(f"{name} = {target}" for name, target in targets.items())]
    listing.write_text(os.linesep.join(lines))
    library.unlink(missing_ok=True)
    run_command("ld", "-m", "i386pep", "--shared", "--entry", "0", "--output", library, listing)
