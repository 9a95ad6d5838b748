"""Classifies URLs, so that private ones are never sent to an external service."""

from collections.abc import Iterable
from enum import Enum, auto
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.errors import CallFailure
from searchdeck.i18n import _
from searchdeck.net.addresses import (
    is_public_name,
    normalize_host,
    resolve_host,
    resolve_public_host,
)
from searchdeck.routing.url_credentials import find_credential_name


class UrlScope(Enum):
    """Whether a URL is public, private or unresolved."""

    PUBLIC = auto()
    PRIVATE = auto()
    UNRESOLVED = auto()
    """The host has no DNS record: its VPN is down, or only a proxy resolves host names."""


class UrlCheck(Struct, frozen=True):
    """The classification of a URL, with the reason and the remedy for an error message."""

    scope: UrlScope = UrlScope.PUBLIC
    reason: str = ""
    remedy: str = ""
    summary: str = ""
    """Replaces the default error summary, which says that the URL may be private."""


async def check_url(url: str, provider_urls: Iterable[str]) -> UrlCheck:
    """Classify `url`. The hosts of `provider_urls` show whether local DNS resolves public names."""
    if name := find_credential_name(url):
        reason = _("“{name}” in the URL may be a credential").format(name=name)
        return UrlCheck(UrlScope.PRIVATE, reason, _("Remove it, or open the URL in your browser."))
    if "@" in urlsplit(url).netloc:
        return UrlCheck(UrlScope.PRIVATE)
    host = _get_host(url)
    try:
        if await resolve_public_host(host):
            return UrlCheck()
    except CallFailure as failure:
        return UrlCheck(UrlScope.PRIVATE, failure.detail, failure.next_step)
    except TimeoutError:
        return UrlCheck(UrlScope.PRIVATE, _("the DNS lookup of {host} timed out").format(host=host))
    unresolved = UrlCheck(
        UrlScope.UNRESOLVED,
        _("it does not resolve on this computer, so the URL was not sent"),
        _("Check the host name. For an internal site, connect to its network or VPN."),
        _("Host not found: {host}.").format(host=host),
    )
    for provider_host in filter(is_public_name, dict.fromkeys(map(_get_host, provider_urls))):
        try:
            if not await resolve_host(provider_host):
                continue
        except TimeoutError:
            break
        reason = _("{host} does not resolve on this computer, although {provider_host} does")
        reason = reason.format(host=host, provider_host=provider_host)
        return replace(unresolved, scope=UrlScope.PRIVATE, reason=reason)
    return unresolved


def _get_host(url: str) -> str:
    return normalize_host(urlsplit(url).hostname or "")
