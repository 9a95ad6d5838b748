"""Reads and writes the newline-delimited messages of the worker and the MCP server."""

from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple

MAX_MESSAGE_BYTES = 8 * 1024 * 1024
_EXCERPT_BYTES = 256


class OversizedLine(NamedTuple):
    """The first and last bytes of a line over `MAX_MESSAGE_BYTES`, which probably contain
    its id.
    """

    head: bytes
    tail: bytes


def iter_lines(stream: BinaryIO) -> Iterator[bytes | OversizedLine]:
    """Yield the lines of `stream` until EOF or a broken pipe.

    An oversized line is never buffered in full.
    """
    with suppress(OSError):
        while line := stream.readline(MAX_MESSAGE_BYTES):
            if len(line) < MAX_MESSAGE_BYTES or line.endswith(b"\n"):
                yield line
                continue
            head, tail = line[:_EXCERPT_BYTES], line[-_EXCERPT_BYTES:]
            while not tail.endswith(b"\n") and (line := stream.readline(MAX_MESSAGE_BYTES)):
                tail = (tail + line)[-_EXCERPT_BYTES:]
            yield OversizedLine(head=head, tail=tail)


def write_line(stream: BinaryIO, message: bytes) -> None:
    """Write `message` and a newline.

    A closed pipe is ignored: the agent has exited, and EOF follows.
    """
    with suppress(OSError):
        stream.write(message + b"\n")
        stream.flush()
