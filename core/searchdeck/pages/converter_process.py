"""The child process that converts documents for `ConverterPool`.

A request is a JSON line, `[content_type, url, byte_count]`, followed by the document's bytes. The
response is a JSON line: the fields of a `ConvertedPage`, or the value of a `ConversionCause`.
"""

import faulthandler
import json
import sys
from contextlib import suppress

from searchdeck.pages.document import ConversionCause, ConversionError

CONVERSION_TIMEOUT_SECONDS = 15
IDLE_TIMEOUT_SECONDS = 300

_MAX_MEMORY_BYTES = 2 * 1024**3


def serve_requests() -> None:
    """Convert documents from standard input until it ends or a timeout expires."""
    from searchdeck.pages.conversion import convert_document

    _limit_resources()
    while True:
        # This watchdog needs no GIL, so it ends a parser that hangs after its parent was killed.
        faulthandler.dump_traceback_later(IDLE_TIMEOUT_SECONDS, exit=True)
        if not (header := sys.stdin.buffer.readline()):
            return
        faulthandler.dump_traceback_later(CONVERSION_TIMEOUT_SECONDS + 1, exit=True)
        content_type, url, byte_count = json.loads(header)
        response: object
        try:
            response = convert_document(sys.stdin.buffer.read(byte_count), content_type, url)
        except ConversionError as error:
            response = error.cause
        except Exception:  # noqa: BLE001
            response = ConversionCause.MALFORMED
        sys.stdout.buffer.write(json.dumps(response).encode() + b"\n")
        sys.stdout.buffer.flush()


def _limit_resources() -> None:
    """Limit this process's memory, and disable core dumps, which would write a page to disk."""
    if sys.platform == "win32":
        _limit_windows_memory()
    else:
        import resource

        for kind, limit in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_DATA, _MAX_MEMORY_BYTES)):
            # The hard limit may be lower already, and macOS rejects some memory limits.
            with suppress(ValueError, OSError):
                resource.setrlimit(kind, (limit, limit))


if sys.platform == "win32":

    def _limit_windows_memory() -> None:
        import ctypes

        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION of a 64-bit process, as 64-bit words.
        limits = (ctypes.c_uint64 * 18)()
        limits[2] = 0x100 | 0x400  # LimitFlags: PROCESS_MEMORY | DIE_ON_UNHANDLED_EXCEPTION
        limits[14] = _MAX_MEMORY_BYTES  # ProcessMemoryLimit
        extended_limit_class, kernel32 = 9, ctypes.windll.kernel32
        job = kernel32.CreateJobObjectW(None, None)
        kernel32.SetInformationJobObject(job, extended_limit_class, limits, ctypes.sizeof(limits))
        kernel32.AssignProcessToJobObject(job, ctypes.c_void_p(kernel32.GetCurrentProcess()))


if __name__ == "__main__":
    serve_requests()
