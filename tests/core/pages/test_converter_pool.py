"""Tests the converter processes, with a parser that hangs, crashes or allocates on request."""

import asyncio
import os
import subprocess
import sys
from contextlib import closing

import pytest

from searchdeck.errors import Cause
from searchdeck.pages import converter_pool
from tests.support.failures import expect_call_failure

_FAULTY_CONVERTER = """
import os, re
from searchdeck.pages import conversion, converter_process

def convert_document(content, content_type, url):
    if content == b"hang":
        re.match("(a*)*b", "a" * 99)
    if content == b"crash":
        os.abort()
    if content == b"allocate":
        bytearray(3 * 1024**3)
    return "", str(os.getpid()), False

conversion.convert_document = convert_document
converter_process.CONVERSION_TIMEOUT_SECONDS = float(os.environ.get("WATCHDOG_SECONDS", 60))
converter_process.serve_requests()
"""
_FAULTY_COMMAND = (sys.executable, "-c", _FAULTY_CONVERTER)


@pytest.fixture
def convert(monkeypatch):
    """Return a coroutine function that converts its argument and returns the process id."""
    monkeypatch.setattr(converter_pool, "build_launch_command", lambda **_: _FAULTY_COMMAND)
    with closing(converter_pool.ConverterPool()) as pool:

        async def convert_and_get_pid(content=b"page"):
            return int((await pool.convert_document(content, "", "")).markdown)

        yield convert_and_get_pid


async def test_process_is_reused_and_count_is_bounded(convert):
    assert await convert() == await convert() != os.getpid()
    pids = await asyncio.gather(*(convert() for _index in range(20)))
    assert len(set(pids)) <= converter_pool.MAX_PROCESS_COUNT


async def test_crash_fails_only_its_own_conversion(convert):
    failure, _pid = await asyncio.gather(expect_call_failure(convert(b"crash")), convert())
    assert (failure.cause, failure.detail) == (Cause.PAGE_UNREADABLE, "the converter crashed")
    assert await convert()


@pytest.mark.skipif(sys.platform != "linux", reason="macOS and Wine do not enforce the limit")
async def test_allocation_past_the_memory_limit_fails(convert):
    assert "malformed" in (await expect_call_failure(convert(b"allocate"))).detail


async def test_hung_conversions_are_killed_at_the_timeout(convert, monkeypatch):
    monkeypatch.setattr(converter_pool, "CONVERSION_TIMEOUT_SECONDS", 1)
    hung_calls = [convert(b"hang") for _index in range(converter_pool.MAX_PROCESS_COUNT)]
    for failure in await asyncio.gather(*map(expect_call_failure, hung_calls)):
        assert "longer than 1 s" in failure.detail
    monkeypatch.setattr(converter_pool, "CONVERSION_TIMEOUT_SECONDS", 30)
    assert await convert()


async def test_cancellation_kills_the_process(convert):
    first_pid = await convert()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(convert(b"hang"), 0.3)
    pids = await asyncio.gather(*(convert() for _index in range(6)))
    assert first_pid not in pids


def test_hung_process_exits_without_its_parent():
    process = subprocess.run(
        _FAULTY_COMMAND,
        input=b'["", "", 4]\nhang',
        env=os.environ | {"WATCHDOG_SECONDS": "0"},
        capture_output=True,
        timeout=30,
        check=False,
    )
    assert process.returncode == 1
    assert b"Timeout" in process.stderr
