"""Assembles what every package contains: Python, the pinned wheels, Searchdeck and their
licenses.
"""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from environment import ROOT, RUNTIME_REQUIREMENTS, run_uv
from packages import qt
from packages.target import MINIMUM_MACOS, Target
from packages.tree import normalize_tree, remove_matching
from tooling import ensure_conda_environment, ensure_linux_program, run_command

# Tools, terminal libraries, and what each system has of its own.
_UNUSED_PACKAGES = {
    *("pip", "tk", "ncurses", "readline", "tzdata", "zstd", "ca-certificates", "ld_impl_linux-64"),
    *("ucrt", "vcomp14", "libgcc", "libgomp", "_openmp_mutex", "libedit"),
}
_UNUSED_FILES = (
    *("include", "libs", "Tools", "Scripts", "share", "man", "etc", "ssl", "compiler_compat"),
    *("*-conda*", "**/*.pdb", "**/*.a", "**/*.lib", "**/pkgconfig", "**/cmake", "**/__pycache__"),
    # Python's executable has the whole interpreter linked in.
    *("lib/libpython*", "lib/python3.1"),
)
_UNUSED_IN_LIBRARY = (
    *("test", "idlelib", "tkinter", "turtledemo", "ensurepip", "venv", "pydoc_data", "config-*"),
    *("profiling/sampling", "site-packages/*"),
)
_UNUSED_EXTENSIONS = (
    *("_test*", "_ctypes_test*", "xx*", "_xxtestfuzz*", "_tkinter*", "_curses*", "readline*"),
    # These link to the zstd package, which is omitted.
    *("_zstd*", "_remote_debugging*"),
)
# These link other projects' code statically, so their notices go beside those of Python and Qt.
_WHEELS_WITH_BUNDLED_CODE = ("pynacl", "pypdfium2", "turbohtml")


def assemble_contents(target: Target, root: Path, licenses: Path) -> None:
    _add_python(target, root, licenses)
    _add_wheels(target, packages := target.get_site_packages(root))
    qt.trim_pyside(packages)
    qt.add_licenses(packages, licenses)
    for name in _WHEELS_WITH_BUNDLED_CODE:
        (wheel_licenses,) = packages.glob(f"{name}-*.dist-info/licenses")
        shutil.copytree(wheel_licenses, licenses / name)
    shutil.copyfile(ROOT / "LICENSE", licenses / "Searchdeck.txt")
    normalize_tree(root)


def compile_sources(target: Target, root: Path) -> None:
    """Precompile the library in `root`.

    Otherwise each start would compile it or write into the installation.
    """
    compiler = (
        ensure_linux_program("python", target.python_version),
        "-m",
        "compileall",
        "-q",
        "-j0",
        "-s",
        root,
    )
    # Installers do not keep the times that bytecode is usually checked against.
    run_command(*compiler, "--invalidation-mode", "unchecked-hash", root / target.library)


def iter_extracted_packages(platform: str, spec: str) -> Iterator[tuple[str, Path]]:
    """Yield the name and cache directory of each conda package for `spec`.

    An environment's own copies have its path patched in, which breaks signatures.
    """
    for path in sorted(ensure_conda_environment(platform, spec).glob("conda-meta/*.json")):
        record = json.loads(path.read_bytes())
        yield record["name"], Path(record["extracted_package_dir"])


def _add_python(target: Target, root: Path, licenses: Path) -> None:
    for name, source in iter_extracted_packages(
        target.conda_platform, f"python={target.python_version}"
    ):
        if name not in _UNUSED_PACKAGES:
            not_info = shutil.ignore_patterns("info")
            shutil.copytree(source, root, symlinks=True, dirs_exist_ok=True, ignore=not_info)
            if (source / "info/licenses").exists():
                shutil.copytree(source / "info/licenses", licenses / name)
    remove_matching(root, _UNUSED_FILES)
    remove_matching(root / target.library, _UNUSED_IN_LIBRARY)
    for extensions in (root / "DLLs", root / target.library / "lib-dynload"):
        remove_matching(extensions, _UNUSED_EXTENSIONS)
    for program in root.glob("bin/*"):
        if program.name != f"python{target.python_version}":
            program.unlink()
    # What agents are connected to must keep its name when Python's version changes.
    for program in root.glob(f"bin/python{target.python_version}"):
        program.rename(program.with_name("python3"))


def _add_wheels(target: Target, packages: Path) -> None:
    install = ("pip", "install", "--link-mode", "copy", "--target", packages)
    system = ("--python-platform", target.wheel_platform, "--python-version", target.python_version)
    pins = ("--only-binary", ":all:", "--require-hashes", "-r", RUNTIME_REQUIREMENTS)
    run_uv(*install, *system, *pins, MACOSX_DEPLOYMENT_TARGET=MINIMUM_MACOS)
    run_uv(*install, "--no-deps", "--reinstall-package", "searchdeck", ROOT)
    # The first two name folders of the machine that builds.
    remove_matching(
        packages, ("bin", "searchdeck-*/direct_url.json", ".lock", "comtypes/test", "**/*.pyi")
    )
