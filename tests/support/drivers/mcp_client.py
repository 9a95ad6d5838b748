"""A line-based client for a real MCP server, so that a test can send messages that no SDK would."""

import json
import queue
import subprocess
import threading
from itertools import count

from searchdeck.storage.installation import build_launch_command

_TIMEOUT_SECONDS = 60


class McpClient:
    """Starts an MCP server process and exchanges JSON-RPC messages with it."""

    def __init__(self, command=None, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command or build_launch_command("mcp"), **pipes, **options)
        self._ids = count()
        self._lines = queue.Queue()
        self._reader = threading.Thread(target=self._read_lines, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self._reader.join()
        self.process.__exit__(*exception)

    def _read_lines(self):
        for line in self.process.stdout:
            self._lines.put(line)

    def write(self, message):
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def read(self):
        return json.loads(self._lines.get(timeout=_TIMEOUT_SECONDS))

    def notify(self, method, **params):
        self.write({"jsonrpc": "2.0", "method": method, "params": params})

    def send(self, method, **params):
        id = next(self._ids)
        self.write({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        return id

    def send_and_receive(self, method, **params):
        id = self.send(method, **params)
        response = self.read()
        assert response["id"] == id, response
        return response

    def open(self, name="tester"):
        """Perform the handshake as the client `name`, and return the server's tools."""
        client = {"name": name, "version": "1"}
        self.send_and_receive(
            "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client
        )
        self.notify("notifications/initialized")
        return self.send_and_receive("tools/list")["result"]["tools"]

    def call(self, tool, *, fails=False, **arguments):
        result = self.send_and_receive("tools/call", name=tool, arguments=arguments)["result"]
        assert result.get("isError", False) is fails, result
        return result["content"][0]["text"]
