"""Builds the URLs that providers request."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

_RAW_URL_RULES = (
    (
        re.compile(r"(?i)https?://(?:www\.)?github\.com/([^/?#]+/[^/?#]+)/blob/([^?#]+).*"),
        r"https://raw.githubusercontent.com/\1/\2",
    ),
    # GitLab is often self-hosted, so the path identifies it.
    (re.compile(r"(https?://[^?#]+?)/-/blob/([^#]+).*"), r"\1/-/raw/\2"),
)


def get_raw_file_url(url: str) -> str | None:
    """Return the URL of the raw file if `url` shows a file on GitHub or GitLab, or else None."""
    for pattern, template in _RAW_URL_RULES:
        if match := pattern.fullmatch(url):
            return match.expand(template)
    return None


def build_request_url(base_url: str, path: str, endpoints: Iterable[str]) -> str:
    """Return the URL for `path`.

    `base_url` may already end with all or the start of `path` or of one of `endpoints`.
    """
    parts = urlsplit(base_url)
    base_path = parts.path.rstrip("/")
    known_paths = [f"{known_path.partition('?')[0]}/" for known_path in (path, *endpoints)]
    return parts._replace(path=_strip_endpoint(base_path, known_paths)).geturl() + path


def _strip_endpoint(base_path: str, known_paths: list[str]) -> str:
    """Cut `base_path` at the first slash from which the remainder is a prefix of one of
    `known_paths`.
    """
    for index, character in enumerate(base_path):
        rest = f"{base_path[index:]}/"
        if character == "/" and any(known_path.startswith(rest) for known_path in known_paths):
            return base_path[:index]
    return base_path
