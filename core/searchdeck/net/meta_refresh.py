"""Detects the small HTML pages that static sites serve instead of an HTTP redirect."""

import re
from contextlib import suppress
from html.parser import HTMLParser
from typing import override
from urllib.parse import urldefrag, urljoin

_MAX_PAGE_BYTES = 4_096
# A delay above 5 s marks a session timeout or a periodic reload.
_REFRESH_VALUE = re.compile(
    r"""\s*[0-5](?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?['"]?(?P<href>[^'"]*)""", re.IGNORECASE
)


class _RefreshParser(HTMLParser):
    """Collects the first refresh target. One inside `noscript` leads to a notice, not the page."""

    href = ""
    _is_in_noscript = False

    @override
    def handle_endtag(self, tag: str) -> None:
        self._is_in_noscript &= tag != "noscript"

    @override
    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._is_in_noscript |= tag == "noscript"
        if self._is_in_noscript:
            return
        values = {name: value or "" for name, value in attrs}
        is_refresh = tag == "meta" and values.get("http-equiv", "").lower() == "refresh"
        if is_refresh and (match := _REFRESH_VALUE.match(values.get("content", ""))):
            self.href = self.href or match["href"].strip()


def find_refresh_url(content: bytes, content_type: str, url: str) -> str | None:
    """Return the other URL to which `content`, downloaded from `url`, redirects, or None."""
    if len(content) > _MAX_PAGE_BYTES or not content_type.lower().startswith("text/html"):
        return None
    parser = _RefreshParser()
    with suppress(ValueError):
        parser.feed(content.decode(errors="replace"))
        if parser.href and (target := urldefrag(urljoin(url, parser.href)).url) != url:
            return target
    return None
