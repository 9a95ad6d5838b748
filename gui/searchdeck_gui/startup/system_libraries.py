"""Names the Linux packages that Qt needs and this machine lacks. It imports no Qt."""

import ctypes
import os
import sys
from collections.abc import Mapping

from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _

# Each library with its Debian and Ubuntu package.
BASE_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libX11.so.6": "libx11-6",
    "libgssapi_krb5.so.2": "libgssapi-krb5-2",
}
WAYLAND_LIBRARIES = {
    "libwayland-client.so.0": "libwayland-client0",
    "libwayland-cursor.so.0": "libwayland-cursor0",
}
X11_LIBRARIES = {
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-render.so.0": "libxcb-render0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-shm.so.0": "libxcb-shm0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-util.so.1": "libxcb-util1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libX11-xcb.so.1": "libx11-xcb1",
}


def check_qt_requirements() -> None:
    if sys.platform != "linux":
        return
    default_platform = "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    platform = os.environ.get("QT_QPA_PLATFORM") or default_platform
    on_x11 = platform.startswith("xcb")
    required = BASE_LIBRARIES | (X11_LIBRARIES if on_x11 else {})
    required |= WAYLAND_LIBRARIES if platform.startswith("wayland") else {}
    if missing := find_missing_libraries(required):
        raise SearchdeckError(
            _("Required system libraries are missing: {names}.").format(names=", ".join(missing)),
            _("On Debian or Ubuntu, run: sudo apt install {packages}").format(
                packages=" ".join(missing.values())
            ),
        )
    if on_x11 and not os.environ.get("DISPLAY"):
        raise SearchdeckError(
            _("No graphical display is available."),
            _("Start Searchdeck in a desktop session, or use the commands in “searchdeck --help”."),
        )


def find_missing_libraries(packages: Mapping[str, str]) -> dict[str, str]:
    missing = {}
    for library, package in packages.items():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing[library] = package
    return missing
