"""Parses and validates proxy settings. A proxy's password is stored with the credentials."""

import re
import unicodedata
from contextlib import suppress
from typing import NamedTuple, override
from urllib.parse import quote, unquote, urlsplit

from searchdeck.i18n import N_
from searchdeck.settings.fields import Validator

SYSTEM = "system"
DIRECT = "direct"
GENERAL_SETTING = "network.proxy"

_SCHEMES = {"http", "https", "socks", "socks5", "socks5h"}
# Not urlsplit: it ends a password at the first #, / or ?, and takes the user for the host.
_PROXY_PATTERN = re.compile(
    r"""(?: (?P<scheme>[a-z0-9]+) [:：]// )?
        (?: (?P<user>[^:：]*) (?: [:：] (?P<password>.*) )? @ )?
        (?P<address>.*)""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


class _ProxyParts(NamedTuple):
    scheme: str
    user: str | None
    password: str | None
    address: str

    @override
    def __str__(self) -> str:
        scheme = f"{self.scheme}://" if self.scheme else ""
        password = "" if self.password is None else f":{self.password}"
        userinfo = "" if self.user is None else f"{self.user}{password}@"
        return f"{scheme}{userinfo}{self.address}"


def _split_proxy(text: str) -> _ProxyParts:
    match = _PROXY_PATTERN.fullmatch(text)
    assert match
    return _ProxyParts(
        scheme=(match["scheme"] or "").lower(),
        user=match["user"],
        password=match["password"],
        address=match["address"],
    )


def _normalize_proxy(text: str) -> str:
    proxy = _split_proxy(text)
    # A Chinese input method types full-width punctuation, and a shared proxy URL ends in #name.
    address = unicodedata.normalize("NFKC", proxy.address).replace("。", ".").partition("#")[0]
    has_port = re.search(r":\d+/?$", address)
    if "@" in address or not (proxy.scheme or has_port):
        return text
    return str(proxy._replace(scheme=proxy.scheme or "http", address=address))


def _is_proxy(text: str) -> bool:
    proxy = _split_proxy(text)
    try:
        parts = urlsplit(f"//{proxy.address}")
        has_address = (
            parts.hostname and parts.port != 0 and parts.path in {"", "/"} and not parts.query
        )
    except ValueError:
        return False
    is_address = has_address and " " not in proxy.address and proxy.scheme in _SCHEMES
    return text.lower() in {SYSTEM, DIRECT} or bool(is_address)


PROXY_VALIDATOR = Validator(
    _is_proxy,
    N_("system, direct, or a URL such as http://127.0.0.1:7890 or socks5://…"),
    _normalize_proxy,
)
OPTIONAL_PROXY_VALIDATOR = Validator(
    lambda text: not text or _is_proxy(text), PROXY_VALIDATOR.description, _normalize_proxy
)


def to_proxy_url(text: str) -> str:
    """Return the proxy `text`, from a setting or an environment variable, as a standard URL."""
    proxy = _split_proxy(_normalize_proxy(text.strip()))
    url = _ProxyParts(
        # GNOME writes socks://, which httpx does not know.
        scheme="socks5" if proxy.scheme == "socks" else proxy.scheme or "http",
        user=proxy.user and _quote_userinfo(proxy.user),
        password=proxy.password and _quote_userinfo(proxy.password),
        address=proxy.address,
    )
    return str(url)


def _quote_userinfo(text: str) -> str:
    """Percent-encode `text`.

    Existing escapes such as %23 are kept, unless `text` is evidently unescaped.
    """
    with suppress(UnicodeError):
        decoded = unquote(text, errors="strict")
        if decoded.isprintable() and not set(text) & set("#/?"):
            return quote(decoded, safe="")
    return quote(text, safe="", errors="replace")


def is_proxy_setting(name: str) -> bool:
    return name.endswith(".proxy")


def get_password_owner(name: str) -> str:
    """Return the `saved_keys` entry that holds the password of the proxy setting `name`."""
    return name.replace(".", "-")


def split_password(proxy: str) -> tuple[str, str | None]:
    parts = _split_proxy(proxy)
    return (str(parts._replace(password=None)), parts.password) if parts.password else (proxy, None)


def insert_password(proxy: str, password: str) -> str:
    return str(_split_proxy(proxy)._replace(password=password))


def is_password_missing(proxy: str) -> bool:
    parts = _split_proxy(proxy)
    return parts.user is not None and parts.password is None
