"""Parses site patterns and matches URLs against them."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import override
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from searchdeck.i18n import N_
from searchdeck.settings.fields import Validator
from searchdeck.text import encode_host

_SITE_PATTERN = re.compile(
    r"(?:(?:https?|\*)://)?(?P<any>\*?[.。])?(?P<host>[^/?#:\s]+)(?::\d+)?(?P<path>/[^?#]*)?([?#].*)?"
)
_HOST = re.compile(r"[a-z0-9_][a-z0-9_-]*(\.[a-z0-9_-]+)*")
_MAX_HOST_LENGTH = 253
# Keep the www of a host such as www.gov.cn, where the remainder is a public suffix.
_WWW = re.compile(r"www\.(?!(?:ac|co|com|edu|gov|net|org)\.\w\w$)(?=.+\.)")
_SEGMENT_END = r"(?![\w*-])"


class Site(Struct, frozen=True):
    """A host and its subdomains, optionally restricted to a path prefix."""

    host: str
    """The host name in lowercase ASCII."""
    path: str = ""
    """A `*` in it matches any characters."""
    is_whole_segment: bool = False
    """Whether the path had a trailing slash, so that its last segment is never a prefix."""

    @override
    def __str__(self) -> str:
        return self.host + self.path

    def contains(self, other: Site) -> bool:
        is_under = f".{other.host}".endswith(f".{self.host}") or self.host == f"www.{other.host}"
        return is_under and (not self.path or bool(_compile_path(self.path).match(other.path)))

    def remove_wildcards(self) -> Site:
        """Return this site with its path truncated at the first wildcard."""
        return Site(host=self.host, path=self.path.partition("*")[0].rstrip("/"))


@lru_cache(maxsize=1024)
def _compile_path(path: str) -> re.Pattern[str]:
    first_part, *other_parts = (
        re.escape(part).replace("%20", "(?:%20| )") for part in path.split("*")
    )
    # Atomic groups prevent exponential backtracking with many wildcards.
    middle = "".join(f"(?>.*?{part})" for part in other_parts[:-1])
    last = f".*{other_parts[-1]}" if other_parts else ""
    return re.compile(first_part + middle + last + _SEGMENT_END)


def get_url_site(url: str) -> Site:
    """Return the site of `url`, which `parse_web_url` must have accepted."""
    parts = urlsplit(url)
    host = unquote(parts.hostname or "").lower()
    return Site(host=_encode_idna(host) or host, path=unquote(parts.path).lower())


def parse_site(text: str) -> Site | None:
    if not (parts := _SITE_PATTERN.fullmatch(text.strip().lower())):
        return None
    host = _encode_idna(parts["host"])
    # A single label is invalid, unless it is marked as a suffix, as in *.ru
    if not (_HOST.fullmatch(host) and ("." in host or parts["any"])):
        return None
    typed_path = unquote(parts["path"] or "").replace(" ", "%20")
    path = typed_path
    while path.rstrip("*").endswith("/"):
        path = path.rstrip("*").rstrip("/")
    return Site(host=host, path=path, is_whole_segment=bool(path) and path != typed_path)


def _encode_idna(host: str) -> str:
    return encode_host(host) if len(host) <= _MAX_HOST_LENGTH else ""


def _decode_label(label: str) -> str:
    """Return the Unicode form of the host `label`. The idna codec rejects IDNA 2008 labels."""
    with suppress(UnicodeError):
        if label.startswith("xn--"):
            return label.removeprefix("xn--").encode().decode("punycode")
    return label


def _normalize_site(text: str) -> str:
    """Return `text` in its stored form. www is dropped, because a home page means the whole site;
    non-ASCII hosts stay in Unicode.
    """
    if (site := parse_site(text)) is None:
        return text
    host = site.host.removeprefix("www.") if _WWW.match(site.host) else site.host
    if not text.isascii():
        host = ".".join(map(_decode_label, host.split(".")))
    return (host if "." in host else f"*.{host}") + site.path


SITES_VALIDATOR = Validator(parse_site, N_("a list of sites, such as example.com"), _normalize_site)
