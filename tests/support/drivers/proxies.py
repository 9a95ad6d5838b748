"""Runs real HTTP and SOCKS5 proxies on loopback."""

import socket
from contextlib import contextmanager

from tests.support.programs import run_in_background
from tests.support.sandbox import reserve_closed_port
from tests.support.waiting import wait_for

# Loopback hosts bypass the proxy, but only the proxy's resolver treats this name as loopback.
PROXY_ONLY_HOST = "127.1"


@contextmanager
def run_proxy_server(scheme, directory, password="hunter2"):
    """Yield the URL of a new proxy. It requires no login if `password` is None."""
    with reserve_closed_port() as address:
        port = address.partition(":")[2]
    (config := directory / "tinyproxy.conf").write_text(
        f"Listen 127.0.0.1\nPort {port}\n" + (f"BasicAuth me {password}\n" if password else "")
    )
    socks = ["microsocks", "-i", "127.0.0.1", "-p", port]
    socks += ["-u", "me", "-P", password] if password else []

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(port))) == 0

    with run_in_background(*(["tinyproxy", "-d", "-c", config] if scheme == "http" else socks)):
        wait_for(is_listening)
        userinfo = f"me:{password}@" if password else ""
        yield f"{scheme}://{userinfo}127.0.0.1:{port}"
