"""Installs the Debian packages that the tests need and this machine lacks. Run by test.py."""

import os
import shutil
import sys

from searchdeck_gui.startup.system_libraries import (
    BASE_LIBRARIES,
    X11_LIBRARIES,
    find_missing_libraries,
)
from tooling import install_debian_packages

# Tests that need one of these programs skip without it.
_PROGRAMS = {
    "dbus-daemon": "dbus",
    "desktop-file-validate": "desktop-file-utils",
    "gio": "libglib2.0-bin",
    "gnome-keyring-daemon": "gnome-keyring",
    "zstd": "zstd",
}
# A whole desktop and network tools are installed only where their tests are required, as in CI.
_HEAVY_PROGRAMS = {
    "Xvfb": "xvfb",
    "dunst": "dunst",
    "ip": "iproute2",
    "microsocks": "microsocks",
    "openbox": "openbox",
    "tinyproxy": "tinyproxy-bin",
    "wmctrl": "wmctrl",
    "xdotool": "xdotool",
    "xfce4-panel": "xfce4-panel",
    "xfconf-query": "xfconf",
}
_FONTS = ("fonts-dejavu-core", "fonts-noto-cjk")


def main() -> int:
    if sys.platform != "linux":
        return 0
    libraries, programs = BASE_LIBRARIES, _PROGRAMS
    if os.environ.get("SEARCHDECK_ALL_TESTS"):
        libraries, programs = libraries | X11_LIBRARIES, programs | _HEAVY_PROGRAMS
    required = list(find_missing_libraries(libraries).values())
    optional = [package for program, package in programs.items() if not shutil.which(program)]
    if not (required or optional):
        return 0
    print("The tests use these Debian packages:", *required, *optional, flush=True)
    # A password is worth asking for only when no test can run otherwise.
    if shutil.which("apt-get") and (os.geteuid() == 0 or (required and shutil.which("sudo"))):
        return install_debian_packages([*required, *optional, *_FONTS])
    return 1 if required else 0


if __name__ == "__main__":
    sys.exit(main())
