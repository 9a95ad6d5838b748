"""Reads Apple's executables, to check on Linux what a Mac would check when it loads them."""

import hashlib
import struct
from collections.abc import Iterator

_UNIVERSAL = b"\xca\xfe\xba\xbe"
_THIN = b"\xcf\xfa\xed\xfe"
_ARM64 = 0x0100000C
_HEADER_BYTES = 32

_LOAD_LIBRARY = 0x0C
_SIGNATURE = 0x1D
_BUILD_VERSION = 0x32
_SEARCH_PATH = 0x8000001C

_CODE_DIRECTORY = 0xFADE0C02
_HASHES = {1: hashlib.sha1, 2: hashlib.sha256}


def extract_arm64_slice(content: bytes) -> bytes | None:
    """Return the arm64 slice of `content`, or None if it is not Mach-O.

    Each slice has its own signature.
    """
    if content.startswith(_THIN):
        return content
    if content.startswith(_UNIVERSAL):
        for index in range(struct.unpack_from(">I", content, 4)[0]):
            cpu_type, _kind, start, size = struct.unpack_from(">4I", content, 8 + 20 * index)
            if cpu_type == _ARM64:
                return content[start : start + size]
        raise ValueError("Universal binary has no arm64 slice")
    return None


class MachO:
    """Parses the load commands and the code signature of a thin Mach-O binary."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def get_libraries(self) -> list[str]:
        return self._read_names(_LOAD_LIBRARY)

    def get_search_paths(self) -> list[str]:
        return self._read_names(_SEARCH_PATH)

    def get_minimum_macos(self) -> tuple[int, int]:
        versions = (
            struct.unpack_from("<I", command, 12)[0]
            for command in self._iter_commands(_BUILD_VERSION)
        )
        version = max(versions, default=0)
        return version >> 16, version >> 8 & 0xFF

    def has_valid_signature(self) -> bool:
        """Apple silicon kills a program as soon as one page differs from its hash."""
        directories = list(self._iter_code_directories())
        return bool(directories) and all(map(self._has_matching_hashes, directories))

    def _has_matching_hashes(self, directory: bytes) -> bool:
        start, _name, _special, pages, end = struct.unpack_from(">5I", directory, 16)
        size, kind, _platform, page_bits = struct.unpack_from("4B", directory, 36)
        signed, page = self._content[:end], 1 << page_bits
        hashes = (
            _HASHES[kind](signed[offset : offset + page]).digest() for offset in range(0, end, page)
        )
        return b"".join(hashes) == directory[start : start + pages * size]

    def _iter_code_directories(self) -> Iterator[bytes]:
        for command in self._iter_commands(_SIGNATURE):
            start, size = struct.unpack_from("<2I", command, 8)
            signature = self._content[start : start + size]
            for index in range(struct.unpack_from(">I", signature, 8)[0]):
                part = signature[struct.unpack_from(">I", signature, 16 + 8 * index)[0] :]
                if struct.unpack_from(">I", part)[0] == _CODE_DIRECTORY:
                    yield part

    def _read_names(self, kind: int) -> list[str]:
        return [
            command[struct.unpack_from("<I", command, 8)[0] :].partition(b"\0")[0].decode()
            for command in self._iter_commands(kind)
        ]

    def _iter_commands(self, command_type: int) -> Iterator[bytes]:
        start = _HEADER_BYTES
        for _index in range(struct.unpack_from("<I", self._content, 16)[0]):
            kind, size = struct.unpack_from("<2I", self._content, start)
            if kind == command_type:
                yield self._content[start : start + size]
            start += size
