"""Benchmarks the memory and wake-ups of the idle tray and worker.

Linux only.
"""

import json
import re
import shutil
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import Popen
from typing import NamedTuple

from benchmarks.desktop import start_desktop, start_python
from benchmarks.goals import Goal
from benchmarks.measurement import Measurement
from searchdeck.results import Kind
from tests.support.programs import parse_memory_megabytes
from tests.support.sandbox import save_key, start_fake_services

_STARTUP_SECONDS = 20
_IDLE_MINUTES = 2
_USED_TRAY_LABEL = "The same, after the window was opened and closed"
_BASELINE_TRAY_SCRIPT = """
from PySide6.QtWidgets import QApplication, QMenu, QStyle, QSystemTrayIcon
app = QApplication([])
tray = QSystemTrayIcon(app.style().standardIcon(QStyle.StandardPixmap.SP_DirIcon), app)
tray.setContextMenu(menu := QMenu())
menu.addAction("Quit")
tray.show()
app.exec()
"""
_OPEN_AND_CLOSE_SCRIPT = """
import searchdeck_gui
import_qt = searchdeck_gui._import_qt
def import_and_hook():
    import_qt()
    from PySide6.QtCore import QTimer
    from searchdeck_gui.controller import AppController
    show_window = AppController.show_window
    def show_and_close_window(controller):
        show_window(controller)
        QTimer.singleShot(5000, controller.window.close)
    AppController.show_window = show_and_close_window
searchdeck_gui._import_qt = import_and_hook
from searchdeck.__main__ import main
main()
"""
_BASELINE_CLIENT_SCRIPT = (
    "import asyncio, httpx; client = httpx.AsyncClient(trust_env=False); input()"
)


def measure_memory(process):
    return [parse_memory_megabytes(Path(f"/proc/{process.pid}/status").read_text(), "VmRSS")]


def count_wake_ups(process):
    threads = Path(f"/proc/{process.pid}/task").glob("*/status")
    return sum(
        int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", status_file.read_text())[1])
        for status_file in threads
    )


class IdleProcesses(NamedTuple):
    """The processes that are measured, and their baselines."""

    tray: Popen
    used_tray: Popen
    """A tray whose window was opened and closed."""
    bare_tray: Popen
    worker: Popen
    bare_client: Popen


@contextmanager
def start_idle_processes(api, home):
    """Yield the `IdleProcesses` after their startup has ended."""
    with start_desktop(home), start_fake_services(api), ExitStack() as stack:

        def start(*arguments, **variables):
            process = stack.enter_context(start_python(*arguments, **variables))
            stack.callback(process.terminate)
            return process

        save_key(api, "tavily", use_for=[Kind.SEARCH])
        api.agents.connect()
        worker = start(
            *json.loads((home / ".dsh/searchdeck/worker.json").read_bytes())["arguments"]
        )
        for method, params in (
            ("host", {"profile": "web", "defaults": {}}),
            ("search", {"query": "a"}),
        ):
            worker.stdin.write(
                json.dumps({"id": 1, "method": method, "params": params}).encode() + b"\n"
            )
        worker.stdin.flush()
        # A second instance requires a separate data directory.
        copy = shutil.copytree(home / "searchdeck", home / "copy")
        processes = IdleProcesses(
            tray=start("-m", "searchdeck", "--tray"),
            used_tray=start("-c", _OPEN_AND_CLOSE_SCRIPT, SEARCHDECK_HOME=str(copy)),
            bare_tray=start("-c", _BASELINE_TRAY_SCRIPT),
            worker=worker,
            bare_client=start("-c", _BASELINE_CLIENT_SCRIPT),
        )
        time.sleep(_STARTUP_SECONDS)
        assert all(process.poll() is None for process in processes), "a process has exited"
        yield processes


def measure_idle_memory(api, home):
    with start_idle_processes(api, home) as processes:
        tray, used_tray, bare_tray, worker, bare_client = map(measure_memory, processes)
    yield Measurement("Memory in the tray, quota read", tray, "a bare Qt tray", bare_tray, "MB")
    yield Measurement(
        _USED_TRAY_LABEL, used_tray, "a bare Qt tray", bare_tray, "MB", goal=Goal.TRAY_MEMORY
    )
    yield Measurement("Memory of the idle worker", worker, "an httpx client", bare_client, "MB")


def measure_wake_ups(api, home):
    with start_idle_processes(api, home) as processes:
        initial_counts = list(map(count_wake_ups, processes))
        time.sleep(_IDLE_MINUTES * 60)
        tray, used_tray, bare_tray, worker, _bare_client = (
            [(count_wake_ups(process) - initial_count) / _IDLE_MINUTES]
            for process, initial_count in zip(processes, initial_counts, strict=True)
        )
    yield Measurement("Wake-ups of the idle tray", tray, "a bare Qt tray", bare_tray, "a minute")
    yield Measurement(_USED_TRAY_LABEL, used_tray, "a bare Qt tray", bare_tray, "a minute")
    yield Measurement("Wake-ups of the idle worker", worker, unit="a minute")
