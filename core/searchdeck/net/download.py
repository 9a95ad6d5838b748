"""Downloads a web page from a public host, within limits on redirects and size."""

import zlib
from contextlib import suppress

import httpx
from msgspec import Struct

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.net.addresses import resolve_public_host
from searchdeck.net.client import Http
from searchdeck.net.meta_refresh import find_refresh_url
from searchdeck.net.proxy import describe_connection
from searchdeck.text import parse_web_url

MAX_REDIRECTS = 5
MAX_TEXT_BYTES = 5 * 1024 * 1024
MAX_PDF_BYTES = 16 * 1024 * 1024

_HEADERS = {"Accept": "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.7"}
_MEDIA_TYPE_PREFIXES = ("audio/", "font/", "image/", "video/")
# SVG is text, and so is a TypeScript file, whose extension means video/mp2t to many servers.
_TEXT_TYPE_SUFFIXES = ("+xml", "/mp2t")
_PDF_SIGNATURE = b"%PDF-"
_GZIP_OR_ZLIB_HEADER = zlib.MAX_WBITS | 32


class Download(Struct, frozen=True):
    """A decompressed response body, and the URL that returned it after any redirects."""

    url: str
    content_type: str
    content: bytes
    truncated: bool


async def download_page(http: Http, url: str) -> Download:
    """Download `url`, following HTTP and HTML redirects. No cookie or credential is sent.

    Raise `CallFailure`: `PRIVATE_ADDRESS` if the host of `url` is private, `PROXY` for a fault of
    the proxy itself, and otherwise `PAGE_UNREADABLE`.
    """
    target = _parse_target(url)
    for redirect_count in range(MAX_REDIRECTS + 1):
        try:
            result = await _request_page(http, target)
        except CallFailure as failure:
            if redirect_count and failure.cause is Cause.PRIVATE_ADDRESS:
                template = _("it redirects to a private address: {url}")
                raise _build_page_failure(template, url=target) from None
            raise
        if isinstance(result, Download):
            return result
        previous, target = target, _parse_target(result)
        if (previous.scheme, target.scheme) == ("https", "http"):
            raise _build_page_failure(_("it redirects from HTTPS to HTTP: {url}"), url=target)
    raise _build_page_failure(_("more than {count} redirects"), count=MAX_REDIRECTS)


async def _request_page(http: Http, target: httpx.URL) -> Download | str:
    """Return the page at `target`, or the URL to which it redirects."""
    url = str(target)
    if http.is_proxied(url):
        # The proxy resolves the host again, and may resolve one that this computer cannot.
        with suppress(TimeoutError):
            await resolve_public_host(target.raw_host.decode())
    async with http.open_page(url, _HEADERS) as response:
        if response.next_request:
            await _drain_short_body(response)
            return str(response.next_request.url)
        _check_headers(response, http)
        content, truncated = await _read_body(response)
        content_type = response.headers.get("content-type", "")
    refresh_url = find_refresh_url(content, content_type, url)
    return refresh_url or Download(url, content_type, content, truncated)


def _build_page_failure(template: str, **values: object) -> CallFailure:
    return CallFailure(Cause.PAGE_UNREADABLE, template.format(**values))


def _parse_target(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        if parse_web_url(url):
            target = httpx.URL(url)
            if target.userinfo:
                raise _build_page_failure(_("a user name or password in a URL is never sent"))
            return target.copy_with(fragment=None)
    raise _build_page_failure(_("the URL or its redirect is not a valid http(s) URL"))


def _check_headers(response: httpx.Response, http: Http) -> None:
    """Raise `CallFailure` if the status or the content type of `response` rules out a page."""
    status = response.status_code
    # Inside a TLS tunnel, only the site can respond.
    if status == 407 and http.proxy_used and response.url.scheme == "http":
        raise CallFailure(Cause.PROXY, f"{describe_connection(http.proxy_used)}: HTTP 407")
    if status in {401, 403, 429}:
        raise _build_page_failure(_("the site refused the request: HTTP {status}"), status=status)
    if not response.is_success:
        raise _build_page_failure("HTTP {status}", status=status)
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type.startswith(_MEDIA_TYPE_PREFIXES) and not media_type.endswith(_TEXT_TYPE_SUFFIXES):
        raise _build_page_failure(_("unsupported content type: {type}"), type=media_type)


async def _read_body(response: httpx.Response) -> tuple[bytes, bool]:
    """Return the decompressed body up to its size limit, and whether it is incomplete."""
    encoding = response.headers.get("content-encoding", "").lower()
    if encoding not in {"", "identity", "gzip", "x-gzip", "deflate"}:
        raise _build_page_failure(_("unsupported content encoding: {name}"), name=encoding)
    # httpx would decompress a whole chunk at once, which can expand 1,000 times.
    decompressor = (
        None if encoding in {"", "identity"} else zlib.decompressobj(_GZIP_OR_ZLIB_HEADER)
    )
    body = bytearray()
    async for chunk in response.aiter_raw():
        if decompressor is None:
            body += chunk
        elif decompressor.eof:
            break
        else:
            try:
                body += decompressor.decompress(chunk, MAX_PDF_BYTES + 1 - len(body))
            except zlib.error:
                raise _build_page_failure(_("the compressed response is malformed")) from None
        if len(body) > MAX_TEXT_BYTES and not body.startswith(_PDF_SIGNATURE):
            return bytes(body[:MAX_TEXT_BYTES]), True
        if len(body) > MAX_PDF_BYTES:
            # A PDF's index is at its end, so a part of the file is unreadable.
            raise _build_page_failure(_("larger than {size} MB"), size=MAX_PDF_BYTES >> 20)
    return bytes(body), decompressor is not None and not decompressor.eof


async def _drain_short_body(response: httpx.Response) -> None:
    """Read a redirect's body if it is known to be short, so that its connection is reused."""
    length = response.headers.get("content-length", "")
    if length.isdecimal() and len(length) <= 4:
        async for _chunk in response.aiter_raw():
            pass
