"""Runs a command in the project's own environment, which it sets up on first use without root."""

import hashlib
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RUNTIME_REQUIREMENTS = ROOT / "requirements/run.txt"
DEV_REQUIREMENTS = ROOT / "requirements/dev.txt"
# The tests mostly wait, so there are more workers than cores. pytest uses the last -n. Slow tests
# are adjacent, so idle workers steal from busy ones.
PYTEST_COMMAND = ("pytest", "--dist=worksteal", "-n", str(min(2 * (os.cpu_count() or 1), 8)))

_TOOLS_DIRECTORY = ROOT / ".tools"
_UV_REQUIREMENT = "uv==0.14.0"


def run_in_environment(*command: str, for_development: bool) -> int:
    if sys.version_info < (3, 14):  # noqa: UP036 - this runs before the project is installed
        sys.exit("Searchdeck needs Python 3.14 or newer.")
    try:
        directory = ROOT / ".venv"
        prepare_venv(
            directory, sys.executable, DEV_REQUIREMENTS if for_development else RUNTIME_REQUIREMENTS
        )
        return run_in_venv(directory, *command)
    except KeyboardInterrupt:
        return 130


def prepare_venv(directory: Path, python: str, requirements: Path) -> None:
    """Create or update a virtual environment in `directory` with `requirements` and this
    checkout.
    """
    identity = os.fsencode(os.path.realpath(python))
    if _has_changed(interpreter := directory / "interpreter.done", identity):
        run_uv("venv", "--clear", "--python", python, directory)
        _write_stamp(interpreter, identity)
    sources = (requirements, ROOT / "pyproject.toml", ROOT / "core/searchdeck/__init__.py")
    fingerprint = b"".join(path.read_bytes() for path in sources)
    if _has_changed(packages := directory / f"{requirements.stem}.done", fingerprint):
        run_uv("pip", "install", "--python", directory, "--require-hashes", "-r", requirements)
        run_uv(
            "pip", "install", "--python", directory, "--no-deps", "--reinstall", "--editable", ROOT
        )
        _write_stamp(packages, fingerprint)


def run_in_venv(directory: Path, *command: str) -> int:
    programs = directory / ("Scripts" if sys.platform == "win32" else "bin")
    path = f"{programs}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    program = shutil.which(command[0], path=path) or sys.exit(f"{command[0]} was not found.")
    variables = os.environ | {"PATH": path, "VIRTUAL_ENV": str(directory)}
    # Containers often set it, and then each process that a test starts compiles every module anew.
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    return subprocess.call([program, *command[1:]], env=variables)


def run_uv(*arguments: str | Path, **variables: str) -> None:
    command = [ensure_uv(), "--quiet", *map(str, arguments)]
    if subprocess.call(command, cwd=ROOT, env=_get_pip_index_env() | os.environ | variables):
        sys.exit("uv failed; see above.")


def ensure_uv() -> str:
    search_path = os.pathsep.join(str(_TOOLS_DIRECTORY / name) for name in ("bin", "Scripts"))
    if not shutil.which("uv", path=search_path):
        # Into a folder of our own, which works where the system's Python refuses installs.
        install = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--quiet",
            "--target",
            str(_TOOLS_DIRECTORY),
            _UV_REQUIREMENT,
        ]
        subprocess.call(install)
    return shutil.which("uv", path=search_path) or sys.exit("pip could not install uv; see above.")


@cache
def _get_pip_index_env() -> dict[str, str]:
    """Return pip's index URL as an environment variable for uv, which does not read pip's
    configuration.
    """
    command = [sys.executable, "-m", "pip", "config", "list"]
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    settings = dict(line.split("=", 1) for line in lines if "=" in line)
    for section in (":env:", "install", "global"):
        if index_url := settings.get(f"{section}.index-url"):
            return {"UV_INDEX_URL": index_url.strip("'")}
    return {}


def _has_changed(stamp: Path, content: bytes) -> bool:
    return not stamp.exists() or stamp.read_text() != _compute_digest(content)


def _write_stamp(stamp: Path, content: bytes) -> None:
    stamp.write_text(_compute_digest(content))


def _compute_digest(content: bytes) -> str:
    # An environment holds the checkout's path, so it does not survive a move.
    return hashlib.sha256(os.fsencode(ROOT) + content).hexdigest()
