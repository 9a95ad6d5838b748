"""Benchmarks `searchdeck mcp` against exa-mcp-server.

The latter's base URL is fixed, so its tools are never called.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.commands import time_httpx_import
from benchmarks.goals import Goal
from benchmarks.measurement import Measurement, sample_interleaved, time_call, time_process
from searchdeck.results import Kind
from searchdeck.storage.installation import build_launch_command
from tests.support.drivers.desktop import Desktop
from tests.support.drivers.mcp_client import McpClient
from tests.support.npm import ensure_installed
from tests.support.programs import parse_memory_megabytes
from tests.support.sandbox import save_key, start_fake_services

PEER = "exa-mcp-server"
# httpx imports these if they are installed, which they are only with the development tools.
_IMPORT_WITHOUT_RICH_SCRIPT = (
    "import sys; sys.modules.update(rich=None, pygments=None); import httpx"
)


def get_resident_megabytes(client):
    return parse_memory_megabytes(Path(f"/proc/{client.process.pid}/status").read_text(), "VmRSS")


def measure_startup(command):
    started = time.perf_counter()
    with McpClient(command, env=os.environ | {"EXA_API_KEY": "unused"}) as client:
        tools = client.open()
        startup_ms = (time.perf_counter() - started) * 1000
        return (
            startup_ms,
            get_resident_megabytes(client),
            len(json.dumps(tools, separators=(",", ":"))),
        )


def measure_first_call():
    with McpClient() as client:
        client.open()
        return time_call(lambda: client.call("web_search", query="tides")), get_resident_megabytes(
            client
        )


def transpose_samples(samples):
    return map(list, zip(*samples, strict=True))


def run_benchmarks(api, home):
    peer = [ensure_installed(PEER)]
    with start_fake_services(api) as services:
        save_key(api, "tavily", use_for=list(Kind))
        samples, peer_samples = sample_interleaved(
            lambda: measure_startup(None), lambda: measure_startup(peer)
        )
        startup_ms, idle, characters = transpose_samples(samples)
        peer_startup_ms, peer_idle, peer_characters = transpose_samples(peer_samples)
        yield Measurement("Start to `tools/list`", startup_ms, PEER, peer_startup_ms)
        yield Measurement("Tool definitions", characters, PEER, peer_characters, "characters")
        yield Measurement("Memory before the first call", idle, PEER, peer_idle, "MiB")

        samples, import_ms, lean_import_ms = sample_interleaved(
            measure_first_call,
            time_httpx_import,
            lambda: time_process(sys.executable, "-c", _IMPORT_WITHOUT_RICH_SCRIPT),
        )
        call_ms, busy = transpose_samples(samples)
        label = "The first search, which loads the rest"
        yield Measurement(label, call_ms, "`import httpx`", import_ms, goal=Goal.FIRST_MCP_SEARCH)
        yield Measurement("The same", call_ms, "`import httpx` without rich", lean_import_ms)
        yield Measurement("Memory after it, key in a file", busy, f"{PEER}, idle", peer_idle, "MiB")
        with Desktop(home) as desktop:
            desktop.start_keyring()
            save_key_in_subprocess(services["tavily"].key)
            _call_ms, busy = transpose_samples(*sample_interleaved(measure_first_call, rounds=3))
        yield Measurement(
            "Memory after it, key in the keyring", busy, f"{PEER}, idle", peer_idle, "MiB"
        )


def save_key_in_subprocess(key):
    """Save `key` from a subprocess, because this process has already detected that there is no
    keyring.
    """
    command = build_launch_command("key", "set", "tavily")
    assert b"system keyring" in subprocess.check_output(command, input=key.encode())
