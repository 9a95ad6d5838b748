"""Drives a worker process over its pipes."""

import json
import subprocess
from contextlib import contextmanager


class FakeBridge:
    """Exchanges JSON-line messages with a worker process, as the DSH bridge does."""

    def __init__(self, process):
        self.process = process

    def send(self, method, id=None, **params):
        line = json.dumps({"id": id, "method": method, "params": params})
        self.process.stdin.write(f"{line}\n".encode())
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def send_and_receive(self, method, **params):
        self.send(method, 1, **params)
        return self.receive()


@contextmanager
def run_worker(command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        fake_bridge = FakeBridge(process)
        fake_bridge.send("host", profile="web", defaults={"search": "exa", "fetch": None})
        assert fake_bridge.receive()["type"] == "ready"
        yield fake_bridge
