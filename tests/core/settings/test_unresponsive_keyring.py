"""Tests against a real GNOME Keyring daemon that is suspended."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.drivers.desktop import Desktop

secretstorage = pytest.importorskip("secretstorage")
jeepney = pytest.importorskip("jeepney")

SEARCH_SCRIPT = """
import asyncio, json, time
from searchdeck.api import CoreApi
from searchdeck.errors import SearchdeckError
from searchdeck.results import DSH

async def main(calls):
    async def search(provider):
        started = time.monotonic()
        try:
            outcome = (await calls.search("tides", provider, None, DSH)).provider
        except SearchdeckError as error:
            outcome = str(error)
        return outcome, time.monotonic() - started

    results = await asyncio.gather(*(search("tavily") for _ in range(40)))
    print(json.dumps([results, await search("tavily"), await search("baidu")]), flush=True)
    if input() == "resumed":
        async with asyncio.timeout(10):
            while (await search("tavily"))[0] != "tavily":
                await asyncio.sleep(0.1)
    print((await search("tavily"))[0])

asyncio.run(main(CoreApi().calls))
"""


@pytest.fixture
def suspended_keyring_pid(tmp_path, services, cli):
    """Yield the PID of a suspended keyring daemon that holds Tavily's key.

    Baidu's key is in the key file.
    """
    with Desktop(tmp_path) as desktop:
        bus = desktop.start_keyring().connection
        cli("key", "set", "tavily", stdin=services["tavily"].key)
        cli("config", "set", "keys.store", "file")
        cli("key", "set", "baidu", stdin=services["baidu"].key)
        pid_request = jeepney.message_bus.GetConnectionUnixProcessID("org.freedesktop.secrets")
        (daemon_pid,) = bus.send_and_get_reply(pid_request).body
        os.kill(daemon_pid, signal.SIGSTOP)
        yield daemon_pid
        os.kill(daemon_pid, signal.SIGCONT)


@pytest.mark.parametrize("should_resume", [False, True])
def test_unresponsive_keyring_fails_only_its_keys_and_does_not_block_exit(
    suspended_keyring_pid, should_resume
):
    command = [sys.executable, "-c", SEARCH_SCRIPT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            concurrent_results, later_result, file_key_result = json.loads(
                process.stdout.readline()
            )
            assert file_key_result[0] == "baidu"
            assert all(
                "keyring did not respond" in output
                for output, _seconds in [*concurrent_results, later_result]
            )
            assert max(seconds for _output, seconds in concurrent_results) < 8
            assert later_result[1] < 2
            if should_resume:
                os.kill(suspended_keyring_pid, signal.SIGCONT)
            final_output = process.communicate(
                b"resumed\n" if should_resume else b"\n", timeout=30
            )[0]
            assert (b"did not respond" in final_output) == (not should_resume)
            assert process.returncode == 0
        finally:
            process.kill()
