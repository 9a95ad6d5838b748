"""Reduces the links of a page to the absolute URLs that an agent can fetch next."""

from urllib.parse import urljoin

from turbohtml import Element

from searchdeck.text import parse_web_url

MAX_LINK_COUNT = 5_000
_MAX_TARGET_LENGTH = 500


def normalize_links(body: Element, base_url: str) -> None:
    """Resolve the links in `body` against `base_url`, and reduce the others to their text.

    A link keeps its target if it is the first one with text that points to that other page.
    """
    seen_hrefs: set[str] = set()
    for link in body.select("a[href]"):
        href = (link.attr("href") or "#").strip()
        link.attrs.clear()
        if href.startswith("#") and not href.startswith(("#/", "#!/")):
            continue
        if href in seen_hrefs or len(seen_hrefs) >= MAX_LINK_COUNT:
            continue
        if next(link.stripped_strings, None):
            seen_hrefs.add(href)
            if target := resolve_url(base_url, href):
                link.attrs["href"] = target


def resolve_url(base_url: str, href: str) -> str | None:
    """Return `href` as an absolute http(s) URL, or None if it is invalid or too long."""
    try:
        target = href if href.startswith(("https://", "http://")) else urljoin(base_url, href)
    except ValueError:
        return None
    return parse_web_url(target) if len(target) <= _MAX_TARGET_LENGTH else None
