"""Removes the parts of PySide6 that Searchdeck does not use, and adds its missing licenses."""

import re
import shutil
from pathlib import Path

from packages.tree import list_files, remove_matching, write_file

# Qt and its plugins load these without our importing them.
_LIBRARIES = ("Svg", "DBus", "XcbQpa", "WaylandClient", "WlShellIntegration")
_REQUIRED_FILE_PATTERNS = (
    r"(__init__|_config|_git_pyside_version)\.py",
    r"(lib)?pyside6\.abi3\..*",
    r"(msvcp|vcruntime)140.*\.dll",
    r"lib/libicu.*",
    r"translations/qtbase_zh_CN\.qm",
    r"plugins/platforms/(lib)?q(windows|cocoa|xcb|wayland|offscreen)\.\w+",
    r"plugins/(imageformats|iconengines)/(lib)?q(svg|svgicon|ico)\.\w+",
    r"plugins/platformthemes/libqxdgdesktopportal\.so",
    # Typing Chinese, and accents.
    r"plugins/platforminputcontexts/lib(ibus|compose).*",
    r"plugins/wayland-shell-integration/libxdg-shell\.so",
    r"plugins/wayland-decoration-client/.*",
)
_SYSTEM_LICENSES = Path("/usr/share/common-licenses")
_NOTICE = """\
Searchdeck uses Qt and Qt for Python (PySide6, Shiboken) {version}, unchanged, under the GNU Lesser
General Public License, version 3. Copyright (C) The Qt Company Ltd. and other contributors.

They are the shared libraries in the PySide6 and shiboken6 folders, which you may replace.
Their source: https://download.qt.io/official_releases/
The other projects' code in them: https://doc.qt.io/qt-6/licenses-used-in-qt.html
"""


def trim_pyside(packages: Path) -> None:
    modules = _find_imported_qt_modules(packages / "searchdeck_gui")
    libraries = "|".join((*modules, *_LIBRARIES))
    keep_patterns = (
        rf"Qt({'|'.join(modules)})\.(pyd|abi3\.so)",
        rf"(lib/)?(lib)?Qt6?({libraries})\.(dll|so\.6|framework/.*)",
        *_REQUIRED_FILE_PATTERNS,
    )
    pyside = packages / "PySide6"
    for path in list_files(pyside):
        name = path.relative_to(pyside).as_posix().removeprefix("Qt/")
        if not any(re.fullmatch(pattern, name) for pattern in keep_patterns):
            path.unlink()
    remove_matching(
        packages / "shiboken6", ("include", "lib", "*.lib", "vc[aco]*.dll", "concrt*.dll")
    )


def add_licenses(packages: Path, licenses: Path) -> None:
    (record,) = packages.glob("pyside6_essentials-*.dist-info")
    write_file(licenses / "Qt/NOTICE.txt", _NOTICE.format(version=record.stem.partition("-")[2]))
    # The LGPL is written as additions to the GPL, and demands both texts.
    for name in ("LGPL-3", "GPL-3"):
        shutil.copyfile(_SYSTEM_LICENSES / name, licenses / f"Qt/{name}.txt")


def _find_imported_qt_modules(package: Path) -> set[str]:
    source = "".join(path.read_text("utf-8") for path in package.rglob("*.py"))
    return set(re.findall(r"\bPySide6(?:\.| import )Qt(\w+)", source))
