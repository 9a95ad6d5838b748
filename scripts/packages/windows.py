"""A setup program for one user. `searchdeck_setup` says how it upgrades while Searchdeck runs."""

import io
import shutil
import zipfile
from pathlib import Path

from packages import contents
from packages.target import WINDOWS
from packages.tree import remove_matching, write_file
from searchdeck import __version__
from searchdeck_resources import APP_ICON
from tooling import ensure_conda_environment, require_programs, run_command

_HERE = Path(__file__).parent
# Python needs only vcruntime, and Qt brings its own C++ runtime.
_UNUSED_RUNTIME = ("msvcp*.dll", "concrt*.dll", "vc[aco]*.dll", "vcruntime*_threads.dll")


def build_package(work_directory: Path) -> Path:
    require_programs({"makensis": "nsis"})
    _populate_directory(root := work_directory / "files")
    package = work_directory / f"Searchdeck-{__version__}-windows-{WINDOWS.processor}-setup.exe"
    values = {
        "VERSION": __version__,
        "FILES": root,
        "ICON": APP_ICON.with_suffix(".ico"),
        "OUTPUT": package,
    }
    defined = (f"-D{name}={value}" for name, value in values.items())
    # -WX: a warning, such as a text that one language lacks, stops the build.
    run_command("makensis", "-V2", "-WX", "-INPUTCHARSET", "UTF8", *defined, _HERE / "setup.nsi")
    return package


def _populate_directory(root: Path) -> None:
    contents.assemble_contents(WINDOWS, root, root / "licenses")
    remove_matching(root, _UNUSED_RUNTIME)
    remove_matching(root / "Library/bin", (*_UNUSED_RUNTIME, "vcruntime*.dll"))
    for library in root.glob("Library/bin/*.dll"):
        library.rename(root / "DLLs" / library.name)
    remove_matching(root, ("Library", "LICENSE_PYTHON.txt"))
    # With this file, Python ignores the variables and registry entries of any other Python.
    write_file(
        root / f"python{WINDOWS.python_version.replace('.', '')}._pth",
        "DLLs\nLib\nLib\\site-packages\n",
    )
    steps = WINDOWS.get_site_packages(root) / "searchdeck_setup"
    shutil.copytree(_HERE / steps.name, steps, ignore=shutil.ignore_patterns("__pycache__"))
    contents.compile_sources(WINDOWS, root)
    _add_cli_launcher(root)


def _add_cli_launcher(root: Path) -> None:
    """As pip makes one: distlib's launcher, a line that names Python, and a zipped script."""
    python = ensure_conda_environment(WINDOWS.conda_platform, f"python={WINDOWS.python_version}")
    distlib = next(python.glob("**/pip/_vendor/distlib"))
    script = io.BytesIO()
    with zipfile.ZipFile(script, "w") as archive:
        main = "from searchdeck.__main__ import main\n\nmain()\n"
        archive.writestr(zipfile.ZipInfo("__main__.py"), main)
    line = b"#!<launcher_dir>\\..\\python.exe -I -X utf8\r\n"
    write_file(
        root / "bin/searchdeck.exe", (distlib / "t64.exe").read_bytes() + line + script.getvalue()
    )
    write_file(root / "licenses/distlib/LICENSE.txt", (distlib / "LICENSE.txt").read_bytes())
