"""Decides, at each request, whether it goes direct or through a proxy."""

import ipaddress
from collections.abc import Mapping
from urllib import request
from urllib.parse import urlsplit

from searchdeck.i18n import _
from searchdeck.net.no_proxy import is_proxy_bypassed
from searchdeck.net.system_proxy import get_proxy_script_advice, read_os_proxy
from searchdeck.settings.proxy import DIRECT, SYSTEM, to_proxy_url

SAMPLE_SERVICE_URL = "https://service.example/"


def resolve_proxy(
    url: str, setting: str = SYSTEM, env_file: Mapping[str, str | None] | None = None
) -> str | None:
    """Return the proxy URL for `url`, or None for direct.

    `env_file` holds DSH's .env variables, which this process's environment overrides.
    """
    parts = urlsplit(url)
    if setting.lower() == DIRECT or _is_loopback(parts.hostname or ""):
        return None
    proxy = (
        _resolve_system_proxy(parts.scheme, parts.netloc, env_file or {})
        if setting.lower() == SYSTEM
        else setting
    )
    return to_proxy_url(proxy) if proxy else None


def get_pac_advice(url: str, setting: str = SYSTEM) -> str | None:
    """Return advice for a direct request to `url` to which the system's PAC script might have
    applied.
    """
    if setting.lower() != SYSTEM or _is_loopback(urlsplit(url).hostname or ""):
        return None
    return get_proxy_script_advice()


def get_proxy_address(proxy: str | None) -> str:
    """Return the host and port of `proxy`, without credentials. Empty means direct."""
    return (proxy or "").partition("://")[2].rpartition("@")[2].rstrip("/")


def describe_connection(address: str) -> str:
    return (
        _("through the proxy {address}").format(address=address)
        if address
        else _("direct connection")
    )


def _resolve_system_proxy(scheme: str, host: str, env_file: Mapping[str, str | None]) -> str | None:
    from_file = {
        name.lower().removesuffix("_proxy"): value
        for name, value in env_file.items()
        if value and name.lower().endswith("_proxy")
    }
    variables = from_file | request.getproxies_environment()
    if is_proxy_bypassed(host, variables.get("no", "")):
        return None
    if variables.keys() - {"no"}:
        return variables.get(scheme) or variables.get("all")
    return read_os_proxy(scheme, host)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def describe_proxy_mismatch(
    setting: str, dsh_proxy: str | None, env_file: Mapping[str, str | None]
) -> str | None:
    """Return a warning if DSH's proxy, `dsh_proxy`, differs from this process's system proxy."""
    local_proxy = get_proxy_address(resolve_proxy(SAMPLE_SERVICE_URL, SYSTEM, env_file))
    if setting.lower() != SYSTEM or dsh_proxy in {None, local_proxy}:
        return None
    difference = _(
        "Proxy for this process: {here}. For DSH: {there}. Set a proxy under Settings to use the"
        " same one for both."
    )
    return difference.format(
        here=describe_connection(local_proxy), there=describe_connection(dsh_proxy or "")
    )
