"""A private Linux desktop: D-Bus, keyring, X display, tray and notification daemon."""

import os
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from unittest import mock

import pytest

from tests.support.programs import require_programs, run_in_background
from tests.support.waiting import wait_for

_BUS_CONFIG = """<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen>
<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
<allow user="*"/></policy></busconfig>"""
_TRAY_PANEL_SETTINGS = [
    ("/configver", "int", "2"),
    ("/panels", "int", "1", "--force-array"),
    ("/panels/panel-1/plugin-ids", "int", "1", "--force-array"),
    ("/plugins/plugin-1", "string", "systray"),
]
_SCREENSHOT_SCRIPT = """
import sys
from PySide6.QtGui import QGuiApplication
QGuiApplication([]).primaryScreen().grabWindow(0).save(sys.argv[1])
"""
_WATCHER_BUS_NAME = "org.kde.StatusNotifierWatcher"


class Desktop(ExitStack):
    """Starts a session bus on entry and other desktop services on demand, and stops them
    on exit.
    """

    def __init__(self, directory):
        super().__init__()
        self._directory = directory

    def __enter__(self):
        if sys.platform != "linux":
            pytest.skip("requires a Linux desktop")
        from jeepney.io.blocking import open_dbus_connection

        require_programs("dbus-daemon")
        self.enter_context(mock.patch.dict(os.environ))
        (config := self._directory / "bus.conf").write_text(_BUS_CONFIG)
        bus = self._start("dbus-daemon", "--nofork", "--print-address", f"--config-file={config}")
        os.environ["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().decode().strip()
        self._bus = self.enter_context(closing(open_dbus_connection()))
        return self

    def start_keyring(self):
        import secretstorage

        del os.environ["PYTHON_KEYRING_BACKEND"]
        daemon = self._start(
            "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"
        )
        daemon.stdin.write(b"password")
        daemon.stdin.close()
        self._wait_for_name("org.freedesktop.secrets")
        return secretstorage.Collection(self.enter_context(closing(secretstorage.dbus_init())))

    def start_display(self):
        require_programs("xdotool", "gio", "wmctrl")
        server = self._start("Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24", "-noreset")
        os.environ.pop("WAYLAND_DISPLAY", None)
        os.environ |= {"DISPLAY": f":{int(server.stdout.readline())}", "QT_QPA_PLATFORM": "xcb"}
        manager = self._start("openbox", "--startup", "echo ready")
        wait_for(lambda: manager.stdout.readline() == b"ready\n")

    def start_tray(self):
        require_programs("xfconf-query")
        self._start(str(next(Path("/usr/lib").glob("*/xfce4/xfconf/xfconfd"))))
        self._wait_for_name("org.xfce.Xfconf")
        for name, kind, value, *extra_arguments in _TRAY_PANEL_SETTINGS:
            setting = [
                "-c",
                "xfce4-panel",
                "-p",
                name,
                "-n",
                "-t",
                kind,
                "-s",
                value,
                *extra_arguments,
            ]
            subprocess.run(["xfconf-query", *setting], check=True)
        self._start("xfce4-panel", "--disable-wm-check", "--sm-client-disable")
        self._wait_for_name(_WATCHER_BUS_NAME)
        wait_for(
            lambda: self._get_property(
                _WATCHER_BUS_NAME, "/StatusNotifierWatcher", "IsStatusNotifierHostRegistered"
            )
        )

    def start_notifications(self):
        self._start("dunst")
        self._wait_for_name("org.freedesktop.Notifications")

    def get_notifications(self):
        """Return the body of every notification shown so far."""
        endpoint = (
            "org.freedesktop.Notifications",
            "/org/freedesktop/Notifications",
            "org.dunstproject.cmd0",
        )
        self._call(*endpoint, "NotificationCloseAll")
        return [
            notification["body"][1]
            for notification in self._call(*endpoint, "NotificationListHistory")[0]
        ]

    def get_tray_tooltip(self):
        item = self._get_tray_item()
        return (
            self._get_property(
                item, "/StatusNotifierItem", "ToolTip", "org.kde.StatusNotifierItem"
            )[2]
            if item
            else ""
        )

    def wait_for_tooltip(self, text, matches=str.startswith):
        try:
            return wait_for(lambda: matches(tooltip := self.get_tray_tooltip(), text) and tooltip)
        except AssertionError:
            raise AssertionError(f"waited for {text!r}, saw {self.get_tray_tooltip()!r}") from None

    def click_tray_menu_item(self, label_prefix):
        menu = (self._get_tray_item(), "/MenuBar", "com.canonical.dbusmenu")
        _revision, (_root, _properties, entries) = self._call(
            *menu, "GetLayout", "iias", (0, 1, [])
        )
        labels = {
            id: properties.get("label", ("", ""))[1]
            for _type, (id, properties, _children) in entries
        }
        (id,) = (id for id, label in labels.items() if label.startswith(label_prefix))
        self._call(*menu, "Event", "isvu", (id, "clicked", ("s", ""), 0))

    def find_window(self, title="Searchdeck"):
        search = ["xdotool", "search", "--onlyvisible", "--name", f"^{title}$"]
        return subprocess.run(search, capture_output=True, text=True, check=False).stdout.strip()

    def take_screenshot(self):
        from PySide6.QtGui import QImage

        file = self._directory / "screen.png"
        subprocess.run([sys.executable, "-c", _SCREENSHOT_SCRIPT, file], check=True)
        return QImage(str(file))

    def find_primary_buttons(self):
        """Return a point inside each primary button of the light theme, from top to bottom."""
        from searchdeck_gui.widgets.theme import LIGHT

        screen, points = self.take_screenshot(), []
        for y in range(0, screen.height(), 2):
            pixels = "".join(
                "1" if screen.pixelColor(x, y) == LIGHT.accent_fill else "0"
                for x in range(0, screen.width(), 4)
            )
            left = 4 * pixels.find("1" * 12)
            is_new = not points or y > points[-1][1] + 30
            # A thin line, such as a focus ring or a tab's underline, is no button.
            if left >= 0 and is_new and screen.pixelColor(left + 4, y + 5) == LIGHT.accent_fill:
                points.append((left + 24, y + 8))
        return points

    def type_text(self, text):
        subprocess.run(["xdotool", "type", "--", text], check=True)

    def click(self, x, y):
        subprocess.run(["xdotool", "mousemove", str(x), str(y), "click", "1"], check=True)

    def click_tray_icon(self):
        endpoint = (self._get_tray_item(), "/StatusNotifierItem", "org.kde.StatusNotifierItem")
        self._call(*endpoint, "Activate", "ii", (0, 0))

    def close_window(self):
        """Close the window as the title bar's button does.

        A busy window manager can miss a synthetic Alt+F4.
        """
        subprocess.run(["wmctrl", "-i", "-c", self.find_window()], check=True)

    def _start(self, *command):
        return self.enter_context(run_in_background(*command))

    def _get_tray_item(self):
        items = self._get_property(
            _WATCHER_BUS_NAME, "/StatusNotifierWatcher", "RegisteredStatusNotifierItems"
        )
        return items[-1].partition("/")[0] if items else None

    def _wait_for_name(self, name):
        bus = ("org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus")
        wait_for(lambda: self._call(*bus, "NameHasOwner", "s", (name,))[0])

    def _get_property(self, name, path, property_name, interface=_WATCHER_BUS_NAME):
        return self._call(
            name, path, "org.freedesktop.DBus.Properties", "Get", "ss", (interface, property_name)
        )[0][1]

    def _call(self, name, path, interface, method, signature=None, body=()):
        from jeepney import DBusAddress, new_method_call

        message = new_method_call(DBusAddress(path, name, interface), method, signature, body)
        return self._bus.send_and_get_reply(message, timeout=10).body
