"""A clock that several processes share through a file. As a script, it runs an MCP server on it."""

import socket
import sys
import time
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from searchdeck.storage.files import read_if_present, write_atomically

# Events keep their order, but the machine's load cannot make a cooldown expire.
_CLOCK_SPEED = 0.002


class SimulatedClock:
    """Returns the time that was last stored in `path`, which then advances very slowly."""

    def __init__(self, path):
        self._path = path

    def set_time(self, now):
        write_atomically(self._path, f"{now.timestamp()} {time.time()}".encode())

    def __call__(self):
        timestamp, set_at = map(float, read_if_present(self._path).split())
        return datetime.fromtimestamp(timestamp + (time.time() - set_at) * _CLOCK_SPEED, UTC)

    def build_mcp_command(self):
        """Return the command of an MCP server on this clock, which resolves hosts to loopback."""
        return [sys.executable, "-P", __file__, str(self._path)]


def _run_mcp_server(clock_path):
    from searchdeck import api
    from searchdeck.__main__ import main
    from searchdeck.routing import hedging

    api.CoreApi = partial(api.CoreApi, clock=SimulatedClock(clock_path))
    # Hedging uses real time, so it would depend on the machine's load.
    hedging.MIN_HEDGE_DELAY_SECONDS = hedging.MIN_FREE_HEDGE_DELAY_SECONDS = 600
    resolve_host = socket.getaddrinfo
    socket.getaddrinfo = lambda _host, *args, **kwargs: resolve_host("127.0.0.1", *args, **kwargs)
    sys.argv[1:] = ["mcp"]
    main()


if __name__ == "__main__":
    _run_mcp_server(Path(sys.argv[1]))
