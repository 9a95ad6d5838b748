"""Benchmarks the window's startup against bare Qt, and how long each click blocks the UI thread."""

import asyncio
import gc
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from itertools import pairwise
from multiprocessing import get_context

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog

from benchmarks.goals import Goal
from benchmarks.history import add_history
from benchmarks.measurement import Measurement, sample_interleaved
from searchdeck.api import CoreApi
from searchdeck.results import Kind
from searchdeck_gui.app import create_event_loop
from searchdeck_gui.controller import AppController
from searchdeck_gui.store import AppStore
from tests.support.drivers.desktop import Desktop
from tests.support.drivers.gui import GuiDriver
from tests.support.sandbox import save_key, start_fake_services
from tests.support.waiting import wait_until

_CLICK_TIMEOUT_SECONDS = 30
# Both programs report the end of their first paint through this hook.
_PAINT_HOOK_SCRIPT = """
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QWidget
class Painted(QObject):
    def eventFilter(self, widget, event):
        if event.type() == QEvent.Type.Paint:
            widget.removeEventFilter(self)
            QTimer.singleShot(0, lambda: print(flush=True))
        return False
show = QWidget.show
def show_and_watch(widget):
    if widget.isWindow():
        widget.installEventFilter(Painted(widget))
    show(widget)
QWidget.show = show_and_watch
"""
_BASELINE_WINDOW_SCRIPT = f"""
{_PAINT_HOOK_SCRIPT}
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit, QPushButton, QVBoxLayout
app = QApplication([])
layout = QVBoxLayout(window := QWidget())
for widget in (QLabel("Key"), QLineEdit(), QPushButton("Test")):
    layout.addWidget(widget)
window.show()
app.exec()
"""
# The hook is installed where Searchdeck imports Qt, so that the startup order is the same as for
# users.
_SEARCHDECK_WINDOW_SCRIPT = f"""
import searchdeck_gui
import_qt = searchdeck_gui._import_qt
searchdeck_gui._import_qt = lambda: (import_qt(), exec({_PAINT_HOOK_SCRIPT!r}, {{}}))
from searchdeck.__main__ import main
main()
"""


@contextmanager
def start_desktop(home):
    """Start a private X display with a tray, whose files go beside `home`."""
    with Desktop(home.parent) as desktop:
        desktop.start_display()
        desktop.start_tray()
        yield


def start_python(*arguments, **variables):
    return subprocess.Popen(
        [sys.executable, *arguments],
        env=os.environ | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def time_first_paint(program):
    started = time.perf_counter()
    with start_python("-c", program) as process:
        assert process.stdout.readline()
        elapsed = time.perf_counter() - started
        process.terminate()
    return elapsed * 1000


async def measure_longest_stall(action, is_done):
    """Return the longest event loop stall in milliseconds, as a one-sample list, from calling
    `action` until `is_done()`.
    """
    timestamps = [time.perf_counter()]
    action()
    while not is_done() or timestamps[-1] - timestamps[0] < 0.3:
        assert timestamps[-1] - timestamps[0] < _CLICK_TIMEOUT_SECONDS, "is_done() stayed false"
        await asyncio.sleep(0.001)
        timestamps.append(time.perf_counter())
    return [max(later - earlier for earlier, later in pairwise(timestamps)) * 1000]


async def measure_ui_blocking(name, action, is_done=lambda: True):
    samples = await measure_longest_stall(action, is_done)
    return Measurement(f"UI thread held by {name}", samples, goal=Goal.UI_STALL)


async def wait_for_startup():
    await asyncio.sleep(2)
    # The application also freezes the garbage collector after startup.
    gc.freeze()


async def measure_first_run_clicks(api, loop, app):
    driver = GuiDriver(api, loop, app, QTest, show_first_run=True)
    await wait_for_startup()
    page = driver.window.overlay_page
    key = "tvly-" + "a" * 32
    measurements = [
        await measure_ui_blocking(
            "pasting a key in the first run", lambda: driver.paste(page.paste_card.field, key)
        )
    ]
    page.paste_card.field.clear()
    measurements.append(
        await measure_ui_blocking("leaving the first run", lambda: driver.click(page.skip_button))
    )
    await driver.close_app()
    return measurements


async def measure_tray_clicks(api, loop, app):
    store = AppStore(api, loop, app)
    tray = AppController(app, store).tray
    await wait_for_startup()
    measurement = await measure_ui_blocking(
        "opening the tray panel, before any window", lambda: tray.show_panel(QPoint(600, 0))
    )
    await store.close()
    tray.dispose()
    return [measurement]


async def measure_window_clicks(api, loop, app):
    driver = GuiDriver(api, loop, app, QTest)
    await wait_until(driver.window.isActiveWindow)
    await wait_for_startup()
    page = driver.window.providers_page
    measurements = [
        await measure_ui_blocking(
            "showing a provider for the first time", lambda: driver.click_row("baidu")
        ),
        await measure_ui_blocking(
            "Test",
            lambda: driver.click(driver.card.test_button),
            lambda: "Test passed" in driver.card.status_message.text(),
        ),
        await measure_ui_blocking(
            "Limits and options", lambda: driver.click(driver.card.advanced_button)
        ),
        await measure_ui_blocking(
            "a switch in the tray",
            driver.tray.provider_actions[Kind.SEARCH]["baidu"].trigger,
            lambda: driver.get_provider_row("baidu").is_primary,
        ),
        await measure_ui_blocking(
            "all providers' history",
            lambda: driver.press(page.usage_panel.history.scope, Qt.Key.Key_Down),
        ),
        await measure_ui_blocking(
            "opening Add provider", lambda: driver.click(page.sidebar.add_button)
        ),
        await measure_ui_blocking(
            "finding GLM there", lambda: driver.paste(page.add_dialog.search, "glm")
        ),
        await measure_ui_blocking("choosing it", lambda: driver.click(page.add_dialog.add_button)),
    ]
    await driver.close_app()
    return measurements


async def measure_dialog_clicks(api, loop, app):
    driver = GuiDriver(api, loop, app, QTest)
    await wait_until(driver.window.isActiveWindow)
    await wait_for_startup()
    window, measurements = driver.window, []

    async def measure_click(name, button, is_done=lambda: True):
        measurements.append(await measure_ui_blocking(name, lambda: driver.click(button), is_done))

    async def measure_dialog(name, button, is_done=lambda: True):
        await measure_click(f"opening {name}", button, is_done)
        dialog = QApplication.activeModalWidget()
        assert isinstance(dialog, QDialog), f"{name} did not open"
        dialog.reject()
        await asyncio.sleep(0.1)

    await measure_dialog("the locale rule", window.providers_page.sidebar.rules.locale_button)
    await measure_click("opening Agents", window.tab_bar.buttons["agents"])
    await measure_dialog(
        "the doctor",
        window.show_tab("agents").doctor_button,
        lambda: window.doctor_dialog.copy_button.isEnabled(),
    )
    await measure_dialog("About", window.tab_bar.about_button)
    await measure_click("opening Settings", window.header.settings_button)
    settings = window.settings_dialog
    await measure_dialog("Create backup", settings.backup_button)
    await measure_dialog("Restore backup", settings.restore_button)
    for button in settings.tabs.buttons[1:]:
        await measure_click(f"the {button.text()} page of Settings", button)
    await driver.close_app()
    return measurements


def run_in_new_process(scenario):
    """Run `scenario` in a new process.

    A first click includes import time, which earlier work in this process would hide.
    """
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_run_scenario, scenario).result()


def _run_scenario(scenario):
    app = QApplication([])
    app.setStyle("Fusion")
    with (
        closing(CoreApi()) as api,
        asyncio.Runner(loop_factory=lambda: create_event_loop(app)) as runner,
    ):
        return runner.run(scenario(api, runner.get_loop(), app))


def measure_launch(label):
    samples, baseline_samples = sample_interleaved(
        lambda: time_first_paint(_SEARCHDECK_WINDOW_SCRIPT),
        lambda: time_first_paint(_BASELINE_WINDOW_SCRIPT),
    )
    return Measurement(label, samples, "three widgets", baseline_samples, goal=Goal.LAUNCH)


def run_benchmarks(api, home):
    with start_desktop(home):
        yield measure_launch("Launch to the painted page of the first run")
        yield from run_in_new_process(measure_first_run_clicks)
        yield from measure_configured_window(api)


def measure_configured_window(api):
    with start_fake_services(api):
        save_key(api, "tavily", use_for=[Kind.SEARCH])
        save_key(api, "baidu")
        api.agents.connect()
        add_history(api.paths, range(60))
        yield measure_launch("Launch to a painted window, 300,000 calls stored")
        yield from run_in_new_process(measure_tray_clicks)
        yield from run_in_new_process(measure_window_clicks)
        yield from run_in_new_process(measure_dialog_clicks)
