"""Matches hosts against NO_PROXY entries: names, IP addresses, CIDR ranges and wildcards."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit


def is_proxy_bypassed(host_and_port: str, no_proxy: str) -> bool:
    host = urlsplit(f"//{host_and_port}").hostname or ""
    entries = re.findall(r"[^\s,;，；]+", no_proxy.lower())
    return any(_is_entry_match(entry, host, host_and_port.lower()) for entry in entries)


def _is_entry_match(entry: str, host: str, host_and_port: str) -> bool:
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    if entry == "<local>":
        return "." not in host and ":" not in host
    names = (host, host_and_port)
    if "*" not in entry:
        return any(f".{name}".endswith(f".{entry.lstrip('.')}") for name in names)
    # 192.168.* matches only IP addresses, not host names with that prefix.
    if re.fullmatch(r"\d[\d.*:]+", entry) and not re.fullmatch(r"[\d.]+", host):
        return False
    return any(fnmatchcase(name, entry) for name in names)
