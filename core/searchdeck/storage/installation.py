"""Builds the command line with which other programs start this installation."""

import os
import re
import site
import sys
from pathlib import Path, PureWindowsPath

from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _

# Neither option set loads code from the working directory or from PYTHONPATH, which may name it.
ISOLATED_OPTIONS = ("-I", "-X", "utf8")
_USER_SITE_OPTIONS = ("-E", "-P", "-X", "utf8")
_TRANSLOCATED_APP_PATTERN = re.compile(
    r".*/AppTranslocation/|(/private)?/var/folders/.*\.app/Contents/"
)

DIRECTORY_VARIABLES = ("SEARCHDECK_HOME", "DSH_HOME")


def build_launch_command(
    *arguments: str, module: str = "searchdeck", windowless: bool = False
) -> tuple[str, ...]:
    """Return the command that runs `module` with `arguments`.

    `windowless` opens no console on Windows; pipes still work.
    """
    # Isolated mode would hide packages installed with `pip install --user`.
    options = _USER_SITE_OPTIONS if site.ENABLE_USER_SITE else ISOLATED_OPTIONS
    return (_get_python_executable(windowless=windowless), *options, "-m", module, *arguments)


def get_directory_variables() -> dict[str, str]:
    """Return the environment variables that select the data directories.

    A menu or an agent may not forward them.
    """
    return {
        name: str(Path(os.environ[name]).expanduser().resolve())
        for name in DIRECTORY_VARIABLES
        if os.environ.get(name, "").strip()
    }


def reject_translocated_app() -> None:
    """Raise if macOS runs the app from a temporary copy, as it does for a download that was never
    moved.
    """
    if _TRANSLOCATED_APP_PATTERN.match(sys.executable):
        raise SearchdeckError(
            _("Searchdeck is running from a temporary location."),
            _("Quit it, drag it to Applications, and open it from there."),
        )


def is_own_python(python: str) -> bool:
    """Return whether `python` is this installation's interpreter, which has several names in one
    directory.
    """
    try:
        return Path(python).exists() and Path(python).parent.samefile(Path(sys.executable).parent)
    except OSError:
        return False


def _get_python_executable(*, windowless: bool) -> str:
    """Return the interpreter's path.

    Symlinks are not resolved, because they lead out of a virtual environment.
    """
    if sys.platform == "win32":
        name = "pythonw.exe" if windowless else "python.exe"
        return str(PureWindowsPath(sys.executable).with_name(name))
    # An upgrade can remove the versioned executable, but keeps python3.
    unversioned_path = re.sub(r"(?<=/python3)\.\d+$", "", sys.executable)
    is_same = os.path.realpath(unversioned_path) == os.path.realpath(sys.executable)
    return unversioned_path if is_same else sys.executable
