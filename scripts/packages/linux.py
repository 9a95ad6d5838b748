"""Builds a .deb that installs one directory under /opt."""

import os
import shutil
import sys
from importlib.metadata import metadata
from pathlib import Path

from packages import contents
from packages.target import LINUX, MINIMUM_GLIBC
from packages.tree import (
    EXECUTABLE_MODE,
    format_launcher_script,
    list_files,
    normalize_tree,
    write_file,
)
from searchdeck import __version__
from searchdeck.desktop.entry import APP_NAME
from searchdeck.desktop.freedesktop import PACKAGE_DIRECTORY, PACKAGE_ENTRY, render_desktop_entry
from searchdeck_gui.startup.system_libraries import BASE_LIBRARIES, WAYLAND_LIBRARIES, X11_LIBRARIES
from searchdeck_resources import APP_ICON
from tooling import require_programs, run_command

_CHINESE_COMMENT = "Comment[zh_CN]=选择 DeepSeek Harness 的网页搜索服务\n"


def build_package(work_directory: Path) -> Path:
    if os.uname().machine != "x86_64":
        sys.exit("The Linux package is built on x86_64.")
    require_programs({"dpkg-deb": "dpkg", "strip": "binutils"})
    staging_root = work_directory / "system"
    _populate_directory(staging_root / PACKAGE_DIRECTORY.relative_to("/"))
    _add_desktop_files(staging_root)
    write_file(staging_root / "DEBIAN/control", _format_control_file(staging_root))
    write_file(
        staging_root / "DEBIAN/prerm",
        Path(__file__).with_name("prerm.sh").read_bytes(),
        EXECUTABLE_MODE,
    )
    normalize_tree(staging_root)
    # Created after `normalize_tree`, which would delete it as a dangling symlink.
    (commands := staging_root / "usr/bin").mkdir()
    commands.chmod(EXECUTABLE_MODE)
    (commands / APP_NAME).symlink_to(PACKAGE_DIRECTORY / APP_NAME)
    package = work_directory / f"{APP_NAME}_{__version__}_{LINUX.processor}.deb"
    run_command("dpkg-deb", "--root-owner-group", "-Zxz", "-z4", "--build", staging_root, package)
    return package


def _populate_directory(root: Path) -> None:
    contents.assemble_contents(LINUX, root, root / "licenses")
    # Qt's Linux wheel holds ICU, without its licence.
    icu = dict(contents.iter_extracted_packages(LINUX.conda_platform, "icu"))["icu"]
    shutil.copytree(icu / "info/licenses", root / "licenses/icu")
    contents.compile_sources(LINUX, root)
    run_command("strip", root / "bin/python3", *(root / LINUX.library).glob("lib-dynload/*.so"))
    write_file(root / APP_NAME, format_launcher_script("bin/python3"), EXECUTABLE_MODE)


def _add_desktop_files(staging_root: Path) -> None:
    entry = (
        render_desktop_entry([str(PACKAGE_DIRECTORY / APP_NAME)], APP_NAME)
        + _CHINESE_COMMENT.encode()
    )
    write_file(staging_root / PACKAGE_ENTRY.relative_to("/"), entry)
    write_file(
        staging_root / "usr/share/icons/hicolor/scalable/apps" / APP_ICON.name,
        APP_ICON.read_bytes(),
    )
    notice = f"Searchdeck is under the MIT licence. All licences: {PACKAGE_DIRECTORY}/licenses\n"
    write_file(staging_root / "usr/share/doc" / APP_NAME / "copyright", notice)


def _format_control_file(staging_root: Path) -> str:
    for_qt = sorted((BASE_LIBRARIES | X11_LIBRARIES | WAYLAND_LIBRARIES).values())
    dependencies = [f"libc6 (>= {MINIMUM_GLIBC})", "libstdc++6", "ca-certificates", *for_qt]
    fields = {
        "Package": APP_NAME,
        "Version": __version__,
        "Architecture": LINUX.processor,
        "Maintainer": "The Searchdeck project",
        "Section": "devel",
        "Priority": "optional",
        "Installed-Size": sum(path.stat().st_size for path in list_files(staging_root)) // 1024,
        "Depends": ", ".join(dependencies),
        "Recommends": "fonts-wqy-microhei | fonts-noto-cjk",
        "Description": metadata(APP_NAME)["Summary"].rstrip("."),
    }
    return "".join(f"{name}: {value}\n" for name, value in fields.items())
