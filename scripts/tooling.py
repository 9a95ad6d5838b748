"""Downloads for the build and test scripts, cached so that each is fetched once."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

CACHE_DIRECTORY = (
    Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "searchdeck-build"
)

_MAX_ATTEMPTS = 3


def run_command(*command: str | Path, **variables: str) -> None:
    subprocess.run(command, env=os.environ | variables, stdin=subprocess.DEVNULL, check=True)


def capture_output(*command: str | Path) -> str:
    return subprocess.check_output(command, encoding="utf-8")


def hash_files(*files: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


def ensure_cached(name: str, make: Callable[[Path], None]) -> Path:
    """Return the cache directory `name`, calling `make` to create it if needed.

    A failed attempt is retried from scratch.
    """
    import fcntl

    directory, done = CACHE_DIRECTORY / name, CACHE_DIRECTORY / f"{name}.done"
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    with (CACHE_DIRECTORY / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        attempts_left = _MAX_ATTEMPTS
        while not (done.exists() and directory.exists()):
            print(f"Preparing {directory}", file=sys.stderr, flush=True)
            done.unlink(missing_ok=True)
            shutil.rmtree(directory, ignore_errors=True)
            try:
                make(directory)
                done.touch()
            except subprocess.CalledProcessError, SystemExit:
                if not (attempts_left := attempts_left - 1):
                    raise
    return directory


def ensure_conda_environment(platform: str, *packages: str) -> Path:
    """Return a cached conda-forge environment with `packages`.

    Any `platform` can be extracted on Linux.
    """
    if not shutil.which("micromamba"):
        sys.exit("This needs micromamba on the PATH.")

    def make(directory: Path) -> None:
        create = (
            "micromamba",
            "create",
            "--quiet",
            "--yes",
            "--root-prefix",
            CACHE_DIRECTORY / "conda",
        )
        target_options = ("--platform", platform, "--channel", "conda-forge", "--prefix", directory)
        run_command(*create, *target_options, *packages, CONDA_OVERRIDE_OSX="15.0")

    return ensure_cached("-".join((platform, *packages)).replace("=", ""), make)


def ensure_linux_program(name: str, version: str) -> Path:
    platform = "linux-64" if os.uname().machine == "x86_64" else "linux-aarch64"
    return ensure_conda_environment(platform, f"{name}={version}") / "bin" / name


def require_programs(packages: Mapping[str, str]) -> None:
    """`packages` gives each program's Debian package, which is installed if it is missing."""
    missing = [package for program, package in packages.items() if not shutil.which(program)]
    if missing and not (shutil.which("apt-get") and install_debian_packages(missing) == 0):
        sys.exit(f"This needs the Debian packages {' '.join(missing)}, or their like.")


def install_debian_packages(packages: list[str]) -> int:
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    apt += ["-o", f"Acquire::Retries={_MAX_ATTEMPTS}", "-o", "DPkg::Lock::Timeout=300"]
    subprocess.call([*apt, "update"])
    return subprocess.call([*apt, "install", "--yes", "--no-install-recommends", *packages])
