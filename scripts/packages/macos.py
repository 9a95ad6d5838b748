"""Builds an archived app for Apple silicon.

It cannot run on Linux, so its binaries are checked statically.
"""

import plistlib
import sys
from collections.abc import Iterator
from pathlib import Path

from packages import contents
from packages.mach_o import MachO, extract_arm64_slice
from packages.target import MACOS, MINIMUM_MACOS
from packages.tree import (
    EXECUTABLE_MODE,
    format_launcher_script,
    list_files,
    normalize_tree,
    write_file,
)
from searchdeck import __version__
from searchdeck.desktop.entry import APP_NAME
from searchdeck.desktop.macos import BUNDLE_INFO, ICON
from tooling import run_command

_SYSTEM_LIBRARY_PREFIXES = ("/usr/lib/", "/System/Library/")


def build_package(work_directory: Path) -> Path:
    app = work_directory / "Searchdeck.app"
    root = app / "Contents"
    contents.assemble_contents(MACOS, root, root / "Resources/licenses")
    contents.compile_sources(MACOS, root)
    # macOS gives a process the name and icon of the bundle whose MacOS folder it runs from.
    (root / "bin").rename(root / "MacOS")
    write_file(root / "MacOS" / APP_NAME, format_launcher_script("python3"), EXECUTABLE_MODE)
    write_file(root / "Resources" / ICON.name, ICON.read_bytes())
    description = BUNDLE_INFO | {
        "CFBundleVersion": __version__,
        "CFBundleLocalizations": ["en", "zh-Hans"],
        "LSMinimumSystemVersion": MINIMUM_MACOS,
        # macOS cannot tell a script's processor, and would ask for Rosetta.
        "LSArchitecturePriority": [MACOS.processor],
    }
    write_file(root / "Info.plist", plistlib.dumps(description))
    for path in list_files(app):
        if arm64_slice := extract_arm64_slice(path.read_bytes()):
            write_file(path, arm64_slice, EXECUTABLE_MODE)
    normalize_tree(app)
    if errors := list(iter_bundle_errors(app)):
        sys.exit("\n".join(errors))
    package = work_directory / f"Searchdeck-{__version__}-macos-{MACOS.processor}.tar.gz"
    run_command(
        "tar",
        "--owner=0",
        "--group=0",
        "--numeric-owner",
        "-C",
        work_directory,
        "-czf",
        package,
        app.name,
    )
    return package


def iter_bundle_errors(app: Path) -> Iterator[str]:
    minimum_version = tuple(map(int, MINIMUM_MACOS.split(".")))
    for path in list_files(app):
        if arm64_slice := extract_arm64_slice(path.read_bytes()):
            binary, name = MachO(arm64_slice), path.relative_to(app)
            if not binary.has_valid_signature():
                yield f"{name} has no valid signature"
            if binary.get_minimum_macos() > minimum_version:
                yield f"{name} needs a macOS newer than {MINIMUM_MACOS}"
            for library in binary.get_libraries():
                if not _can_load(library, binary, path.parent):
                    yield f"{name} needs {library}"


def _can_load(library: str, binary: MachO, directory: Path) -> bool:
    if library.startswith(_SYSTEM_LIBRARY_PREFIXES):
        return True
    candidates = [
        library,
        *(library.replace("@rpath", candidate) for candidate in binary.get_search_paths()),
    ]
    relative_paths = (
        candidate.removeprefix("@loader_path/")
        for candidate in candidates
        if candidate.startswith("@loader_path/")
    )
    return any((directory / candidate.lstrip("/")).exists() for candidate in relative_paths)
