"""Reads the proxy from the system settings of Windows and macOS."""

import subprocess
import sys
from contextlib import suppress
from urllib import request

from searchdeck.i18n import _

# Suffixes of urllib's function names. Each pair of functions exists only on its platform.
_SOURCES = {"win32": "registry", "darwin": "macosx_sysconf"}
_INTERNET_SETTINGS = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings"


def read_os_proxy(scheme: str, host: str) -> str | None:
    # Not `getproxies`, which skips these settings as soon as NO_PROXY is set.
    if (source := _SOURCES.get(sys.platform)) is None:
        return None
    proxies = getattr(request, f"getproxies_{source}")()
    if not proxies or getattr(request, f"proxy_bypass_{source}")(host):
        return None
    return _select_proxy(proxies, scheme)


def _select_proxy(proxies: dict[str, str], scheme: str) -> str | None:
    scheme_proxy = proxies.get(scheme)
    if scheme_proxy and not scheme_proxy.startswith("socks4:"):
        return scheme_proxy
    # Python reports a SOCKS proxy as socks4:// on Windows and http:// on macOS. Current ones use
    # SOCKS5.
    socks = scheme_proxy or proxies.get("socks")
    return f"socks5://{socks.rpartition('://')[2]}" if socks else None


def get_proxy_script_advice() -> str | None:
    """Return advice if the system uses a PAC script, which Searchdeck cannot run;
    otherwise None.
    """
    if not _has_proxy_script():
        return None
    return _(
        "This computer uses a proxy auto-config (PAC) script, which Searchdeck does not support."
        " Enter the proxy URL under Settings."
    )


def _has_proxy_script() -> bool:
    with suppress(OSError, subprocess.SubprocessError):
        if sys.platform == "win32":
            import winreg

            with winreg.OpenKey(winreg.HKEY_CURRENT_USER, _INTERNET_SETTINGS) as key:
                return bool(winreg.QueryValueEx(key, "AutoConfigURL")[0])
        if sys.platform == "darwin":
            settings = subprocess.check_output(["/usr/sbin/scutil", "--proxy"], timeout=2)
            return b"ProxyAutoConfigEnable : 1" in settings
    return False
