"""Sanitizes text from users and services for storage, display and forwarding."""

import re
import unicodedata
from contextlib import suppress
from urllib.parse import urlsplit

MAX_URL_LENGTH = 8_192
MAX_CODE_LINE_LENGTH = 200
"""A longer line is treated as prose, which can be truncated inside the line."""

# Control characters but for tab and newline, direction overrides, and halves of surrogate pairs.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def strip_unprintable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


def collapse_whitespace(text: str) -> str:
    return " ".join(strip_unprintable(text.replace("\r", " ")).split())


def get_display_width(text: str) -> int:
    """Return the width of `text` in terminal columns: 2 for a Chinese character, 0 for a combining
    mark.
    """
    if text.isascii():
        return len(text)
    spacing_characters = (
        character for character in text if unicodedata.category(character) not in {"Mn", "Me", "Cf"}
    )
    return sum(
        2 if unicodedata.east_asian_width(character) in {"W", "F"} else 1
        for character in spacing_characters
    )


def pad_to_width(text: str, columns: int) -> str:
    return text + " " * (columns - get_display_width(text))


def encode_host(host: str) -> str:
    """Return `host` in lowercase ASCII as httpx encodes it, or "" if it has no such form."""
    if not host.isascii():
        import httpx

        with suppress(httpx.InvalidURL, UnicodeError):
            host = httpx.URL(scheme="https", host=host).raw_host.decode()
    try:
        # IDNA 2003 maps what httpx rejects and browsers accept, such as full-width digits.
        return host.encode("idna").decode().lower().rstrip(".")
    except UnicodeError:
        return ""


def remove_fragment(url: str) -> str:
    """Return `url` without its fragment, unless that is a `#/` or `#!` client-side route."""
    base_url, _separator, fragment = url.partition("#")
    route = fragment.partition(":~:")[0]
    return f"{base_url}#{route}" if route.startswith(("/", "!")) else base_url


def parse_web_url(text: str) -> str | None:
    """Return `text` as an http(s) URL, or None if it is not one."""
    url = text.strip().replace(" ", "%20")
    if len(url) > MAX_URL_LENGTH or not url.isprintable():
        return None
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0
    except ValueError:
        return None
    # Browsers end the host at a backslash and Python does not, so the host would be in doubt.
    return url if is_web and "\\" not in parts.netloc else None
