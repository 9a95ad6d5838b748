"""Creates a shortcut through the Windows shell's COM API. Importable only on Windows."""

import subprocess
import tempfile
from collections.abc import Sequence
from ctypes import POINTER, Structure, c_ulong, c_ushort, c_void_p, c_wchar_p
from pathlib import Path
from typing import ClassVar

import comtypes
from comtypes.persist import IPersistFile
from comtypes.shelllink import IShellLinkW, ShellLink

from searchdeck.desktop.entry import WINDOWS_APP_ID
from searchdeck_resources import APP_ICON

_TEXT = 31  # VT_LPWSTR


class _PropertyKey(Structure):
    _fields_ = (("format", comtypes.GUID), ("number", c_ulong))


class _TextValue(Structure):
    """A PROPVARIANT."""

    _fields_ = (
        ("type", c_ushort),
        ("reserved", c_ushort * 3),
        ("text", c_wchar_p),
        ("padding", c_void_p),
    )


class _PropertyStore(comtypes.IUnknown):  # type: ignore[misc]
    _iid_ = comtypes.GUID("{886D8EEB-8CF2-4446-8D02-CDBA1DBDCF99}")
    _methods_: ClassVar = [
        comtypes.STDMETHOD(comtypes.HRESULT, "GetCount"),
        comtypes.STDMETHOD(comtypes.HRESULT, "GetAt"),
        comtypes.STDMETHOD(comtypes.HRESULT, "GetValue"),
        comtypes.STDMETHOD(
            comtypes.HRESULT, "SetValue", (POINTER(_PropertyKey), POINTER(_TextValue))
        ),
        comtypes.STDMETHOD(comtypes.HRESULT, "Commit"),
    ]


_APP_ID_KEY = _PropertyKey(format=comtypes.GUID("{9F4C2855-9F79-4B39-A8D0-E1D42DE1D5F3}"), number=5)


def create_shortcut(command: Sequence[str]) -> bytes:
    # COM must be initialized on each thread.
    comtypes.CoInitializeEx()
    try:
        with tempfile.TemporaryDirectory() as directory:
            _save_shortcut(command, path := Path(directory, "Searchdeck.lnk"))
            return path.read_bytes()
    except comtypes.COMError as error:
        raise OSError(None, error.text) from error
    finally:
        comtypes.CoUninitialize()


def _save_shortcut(command: Sequence[str], path: Path) -> None:
    link = comtypes.CoCreateInstance(ShellLink._reg_clsid_, IShellLinkW)
    link.SetPath(command[0])
    link.SetArguments(subprocess.list2cmdline(command[1:]))
    link.SetWorkingDirectory(str(Path.home()))
    link.SetIconLocation(str(APP_ICON.with_suffix(".ico")), 0)
    # This ties the running window to the shortcut's name and icon, and lets it be pinned.
    properties = link.QueryInterface(_PropertyStore)
    properties.SetValue(_APP_ID_KEY, _TextValue(type=_TEXT, text=WINDOWS_APP_ID))
    properties.Commit()
    link.QueryInterface(IPersistFile).Save(str(path), True)
