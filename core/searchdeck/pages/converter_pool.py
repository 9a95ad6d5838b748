"""Runs conversions in reusable child processes, so that a parser cannot hang or crash a caller."""

import asyncio
import atexit
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.pages import converter_process
from searchdeck.pages.converter_process import CONVERSION_TIMEOUT_SECONDS, IDLE_TIMEOUT_SECONDS
from searchdeck.pages.document import ConversionCause, ConversionError, ConvertedPage
from searchdeck.storage.installation import build_launch_command

MAX_PROCESS_COUNT = 3

# A process this close to its idle timeout could exit while it receives a request.
_MAX_REUSE_SECONDS = IDLE_TIMEOUT_SECONDS - 30


class _Converter:
    """One child process. Its methods block, except `kill`."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            build_launch_command(module=converter_process.__name__, windowless=True),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=Path(sys.executable).anchor,
            # Ctrl-C in an agent's terminal must not reach it.
            start_new_session=True,
        )
        self._used_at = time.time()

    @property
    def is_reusable(self) -> bool:
        idle_seconds = time.time() - self._used_at
        return self._process.poll() is None and idle_seconds < _MAX_REUSE_SECONDS

    def exchange_messages(self, request: bytes) -> bytes:
        """Send `request` and return the response line, which is incomplete if the process ended."""
        assert self._process.stdin and self._process.stdout  # noqa: PT018
        with suppress(OSError):
            self._process.stdin.write(request)
            self._process.stdin.flush()
            response: bytes = self._process.stdout.readline()
            self._used_at = time.time()
            return response
        return b""

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        # Leaving the block closes the pipes and waits for the process.
        with suppress(OSError), self._process:
            self.kill()


class _Conversion:
    """Lets the event loop kill the process that a thread is using for one conversion."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._converter: _Converter | None = None
        self._is_cancelled = False

    def set_converter(self, converter: _Converter | None) -> bool:
        """Set the process that `cancel` kills. Return False if it was already called."""
        with self._lock:
            self._converter = converter
            return not self._is_cancelled

    def cancel(self) -> None:
        with self._lock:
            self._is_cancelled = True
            if self._converter:
                self._converter.kill()


class ConverterPool:
    """Up to `MAX_PROCESS_COUNT` converter processes, started on demand."""

    def __init__(self) -> None:
        # Blocking pipes work on every event loop, including Qt's on Windows.
        self._threads = ThreadPoolExecutor(MAX_PROCESS_COUNT, "converter")
        self._lock = threading.RLock()
        self._idle_converters: list[_Converter] = []

    def prestart_process(self) -> None:
        """Start a process unless one is idle, so that it loads while a page downloads."""
        self._threads.submit(self._ensure_idle_converter)

    async def convert_document(self, content: bytes, content_type: str, url: str) -> ConvertedPage:
        """Return `content` as Markdown, or raise `CallFailure`. Cancellation kills the process."""
        request = json.dumps([content_type, url, len(content)]).encode() + b"\n" + content
        conversion = _Conversion()
        try:
            async with asyncio.timeout(CONVERSION_TIMEOUT_SECONDS):
                return await asyncio.wrap_future(
                    self._threads.submit(self._run_conversion, conversion, request)
                )
        except TimeoutError:
            reason = _("conversion took longer than {seconds} s").format(
                seconds=CONVERSION_TIMEOUT_SECONDS
            )
        except ConversionError as error:
            reason = str(error)
        except OSError as error:
            reason = _("the converter could not start: {error}").format(error=error)
        finally:
            conversion.cancel()
        raise CallFailure(Cause.PAGE_UNREADABLE, reason)

    def close(self) -> None:
        """End the idle processes."""
        with self._lock:
            while self._idle_converters:
                self._idle_converters.pop().close()

    def _run_conversion(self, conversion: _Conversion, request: bytes) -> ConvertedPage:
        converter, response = self._acquire_converter(), b""
        if conversion.set_converter(converter):
            response = converter.exchange_messages(request)
        if not (conversion.set_converter(None) and response.endswith(b"\n")):
            converter.close()
            raise CallFailure(Cause.PAGE_UNREADABLE, _("the converter crashed"))
        self._release_converter(converter)
        result = json.loads(response)
        if isinstance(result, str):
            raise ConversionError(ConversionCause(result))
        return ConvertedPage(*result)

    def _ensure_idle_converter(self) -> None:
        with self._lock:
            while self._idle_converters and not self._idle_converters[-1].is_reusable:
                self._idle_converters.pop().close()
            if not self._idle_converters:
                self._idle_converters.append(_Converter())

    def _acquire_converter(self) -> _Converter:
        with self._lock:
            self._ensure_idle_converter()
            return self._idle_converters.pop()

    def _release_converter(self, converter: _Converter) -> None:
        with self._lock:
            self._idle_converters.append(converter)


@cache
def get_converter_pool() -> ConverterPool:
    """Return this process's pool. If the process is killed, its children exit at end of input."""
    pool = ConverterPool()
    atexit.register(pool.close)
    return pool
