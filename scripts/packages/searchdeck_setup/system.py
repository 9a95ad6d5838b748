"""The user's PATH, and the processes that run from the installation."""

import ctypes
import os
import sys
import winreg
from collections.abc import Collection
from ctypes import wintypes
from pathlib import Path

assert sys.platform == "win32"

_MAX_PROCESSES = 65536
_MAX_PATH = 32768
_TERMINATE_QUERY_SYNCHRONIZE = 0x0001 | 0x1000 | 0x100000
_WAIT_MS = 10_000


def set_on_path(directory: Path, *, is_present: bool) -> None:
    """Add `directory` to the user's PATH, or remove it.

    NSIS would truncate a PATH longer than 1,024 characters.
    """
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        try:
            text, kind = winreg.QueryValueEx(key, "Path")
        except FileNotFoundError:
            text, kind = "", winreg.REG_EXPAND_SZ
        entries = text.split(";") if text else []
        others = [entry for entry in entries if Path(entry) != directory]
        if is_present and others == entries:
            winreg.SetValueEx(key, "Path", 0, kind, ";".join([*entries, str(directory)]))
        elif not is_present and others != entries:
            winreg.SetValueEx(key, "Path", 0, kind, ";".join(others))


def terminate_processes(programs: Collection[Path]) -> None:
    """Terminate the processes that run one of `programs`.

    Agents keep a worker or MCP server running after a disconnect.
    """
    kernel = ctypes.WinDLL("kernel32")
    kernel.OpenProcess.restype = wintypes.HANDLE
    ids, bytes_returned = (wintypes.DWORD * _MAX_PROCESSES)(), wintypes.DWORD()
    kernel.K32EnumProcesses(ids, ctypes.sizeof(ids), ctypes.byref(bytes_returned))
    for id in set(ids[: bytes_returned.value // ctypes.sizeof(wintypes.DWORD)]) - {os.getpid()}:
        if not (
            process := wintypes.HANDLE(kernel.OpenProcess(_TERMINATE_QUERY_SYNCHRONIZE, False, id))
        ):
            continue
        program, length = ctypes.create_unicode_buffer(_MAX_PATH), wintypes.DWORD(_MAX_PATH)
        kernel.QueryFullProcessImageNameW(process, 0, program, ctypes.byref(length))
        if Path(program.value).resolve() in programs:
            kernel.TerminateProcess(process, 1)
            kernel.WaitForSingleObject(process, _WAIT_MS)
        kernel.CloseHandle(process)
