"""Tests SearXNG at a private IP address while a proxy is set. Runs in its own network namespace."""

import json
import os
import subprocess
import sys

from tests.support.fakes.server import FakeServer, Response
from tests.support.fakes.services.rest import FakeSearxng

LAN_IP_ADDRESS = "192.168.50.7"


class LanSearxng(FakeSearxng):
    """A fake SearXNG that listens on `LAN_IP_ADDRESS`."""

    host = LAN_IP_ADDRESS


class ExternalProxy(FakeServer):
    """A fake proxy that cannot reach the LAN and always responds with HTTP 502."""

    def handle_request(self, request):
        return Response(b"", 502)


def run_searchdeck(*arguments, **variables):
    command = [sys.executable, "-m", "searchdeck", *arguments]
    return subprocess.run(
        command, env=os.environ | variables, capture_output=True, encoding="utf-8", check=False
    )


def main(no_proxy):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", LAN_IP_ADDRESS, "dev", "lo"], check=True)
    with LanSearxng() as searxng, ExternalProxy() as proxy:
        run_searchdeck("config", "set", "providers.searxng.base_url", searxng.url)
        completed_process = run_searchdeck(
            "test", "searxng", http_proxy=proxy.url, no_proxy=no_proxy
        )
    result = {
        "status": completed_process.returncode,
        "stderr": completed_process.stderr,
        "proxy": f"127.0.0.1:{proxy.port}",
    }
    json.dump(
        result | {"direct": len(searxng.requests), "proxied": len(proxy.requests)}, sys.stdout
    )


if __name__ == "__main__":
    main(sys.argv[1])
