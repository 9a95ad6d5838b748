"""Starts Qt and asyncio on one thread, and puts the window and the tray together."""

import asyncio
import gc
import signal
import sys
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication
from qasync import QEventLoop

import searchdeck_resources
from searchdeck.api import APP_NAME, CoreApi
from searchdeck_gui.controller import AppController
from searchdeck_gui.exception_handler import ExceptionReporter
from searchdeck_gui.startup.platform_integration import DockClickDetector, set_app_user_model_id
from searchdeck_gui.startup.single_instance import SingleInstance
from searchdeck_gui.store import AppStore


def create_event_loop(app: QApplication) -> asyncio.AbstractEventLoop:
    loop: asyncio.AbstractEventLoop = QEventLoop(app)
    # qasync's own executor starts ten threads at once.
    loop.set_default_executor(ThreadPoolExecutor())

    def finalize_generator(generator: AsyncGenerator[object]) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(loop.create_task, generator.aclose())

    # asyncio's own loops install this hook. httpx needs it when a response is not read to its end.
    sys.set_asyncgen_hooks(finalizer=finalize_generator)
    return loop


def run_app(*, in_tray: bool) -> None:
    set_app_user_model_id()
    app = QApplication([APP_NAME])
    app.setApplicationName(APP_NAME)
    app.setDesktopFileName(APP_NAME)
    app.setWindowIcon(QIcon(str(searchdeck_resources.APP_ICON)))
    app.setQuitOnLastWindowClosed(False)
    app.setStyle("Fusion")
    api = CoreApi()
    # The lock is released last, because a process that waits for it may then delete the ledger.
    with closing(SingleInstance(api.paths, app)) as instance, closing(api):
        if instance.acquire_lock():
            with asyncio.Runner(loop_factory=lambda: create_event_loop(app)) as runner:
                _run_until_quit(app, runner.get_loop(), api, instance, in_tray)
        elif not in_tray:
            instance.activate_existing_instance()


def _run_until_quit(
    app: QApplication,
    loop: asyncio.AbstractEventLoop,
    api: CoreApi,
    instance: SingleInstance,
    in_tray: bool,
) -> None:
    if sys.platform != "win32":
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(signal_number, app.exit)
    api.apply_language()
    store = AppStore(api, loop, app)
    ExceptionReporter(store).install(loop)
    controller = AppController(app, store)
    instance.launched_again.connect(controller.show_window)
    instance.quit_requested.connect(controller.quit)
    DockClickDetector(app).clicked.connect(controller.show_window)
    if not in_tray:
        controller.show_window()
    # These objects live until exit, so exclude them from later garbage collections.
    gc.freeze()
    gc.enable()
    loop.run_forever()
    controller.tray.hide()
    loop.run_until_complete(store.close())
