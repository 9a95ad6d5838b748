"""Tests for which modules the core package and the `status` command import."""

import subprocess
import sys

IMPORT_ALL_SCRIPT = """
import importlib, pkgutil, sys, searchdeck
for module in pkgutil.walk_packages(searchdeck.__path__, "searchdeck."):
    if module.name != "searchdeck.desktop.shell_link" or sys.platform == "win32":
        importlib.import_module(module.name)
"""


def get_loaded_modules(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_importing_core_loads_no_qt_and_writes_no_files(home):
    loaded = get_loaded_modules(IMPORT_ALL_SCRIPT)
    assert "searchdeck.worker.server" in loaded
    assert not loaded & {"PySide6", "qasync", "searchdeck_gui"}
    assert not (home / "searchdeck").exists()


def test_status_imports_no_network_or_keyring_modules():
    loaded = get_loaded_modules(
        "from contextlib import suppress; from searchdeck.cli.app import run_cli\n"
        "with suppress(SystemExit): run_cli(['status'])"
    )
    assert "searchdeck.status.overview" in loaded
    assert not loaded & {"asyncio", "email", "httpx", "keyring", "PySide6", "searchdeck.cli.help"}
