"""Runs the real app, and reports where its buttons are, so that xdotool can click them.

Usage: python -m tests.support.drivers.button_locator OUTPUT_FILE
"""

import json
import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel

from searchdeck_gui import start_gui
from searchdeck_gui.controller import AppController

_REPORT_INTERVAL_MS = 100


def write_report(path):
    """Write the label texts, and the enabled buttons' centers, of the active window to `path`."""
    window = QApplication.activeWindow()
    if window is None:
        return
    report = {
        "buttons": {
            button.text(): button.mapToGlobal(button.rect().center()).toTuple()
            for button in window.findChildren(QAbstractButton)
            if button.window() is window and button.isEnabled()
            if not button.visibleRegion().isEmpty()
        },
        "text": "\n".join(
            label.text() for label in window.findChildren(QLabel) if label.isVisible()
        ),
    }
    (temp_path := path.with_suffix(".tmp")).write_text(json.dumps(report))
    temp_path.replace(path)


def main(path):
    show_window = AppController.show_window

    def show_window_and_report(controller):
        show_window(controller)
        timer = QTimer(QApplication.instance(), interval=_REPORT_INTERVAL_MS)
        timer.timeout.connect(lambda: write_report(path))
        timer.start()

    AppController.show_window = show_window_and_report
    start_gui(in_tray=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
