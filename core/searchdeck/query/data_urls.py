"""Removes base64 images and other data URLs from text, where they only waste tokens."""

import re

from searchdeck.text import strip_unprintable

_DATA_URL = re.compile(
    r"""
    data:(?<![A-Za-z]data:)
    (?: (?<="data:)(?P<double>) | (?<='data:)(?P<single>) | (?<=\(data:)(?P<bracket>) )?+
    (?: [\w.+-]{1,40}/[\w.+-]{1,100} )? (?: ;(?!base64,)[\w=.+%-]{1,60} ){0,4}
    (?P<base64>;base64)? ,
    (?P<payload>
        (?(base64) [\w+/=%-]*+ (?: \n[\w+/]{60,}+=* )*+ (?: \n[\w+/]++=++(?!\S) )?
        | (?![${]) # a template in code
          # An SVG has spaces, so it runs to the URL's closing delimiter.
          (?(double) [^"\n]*+
          | (?(single) [^'\n]*+
          | (?(bracket) (?: [^()\n]++ | \([^()\n]*+\) )*+
          | [^\s"'`<>()]*+ ))))
    )
    """,
    re.VERBOSE | re.ASCII,
)
# Shorter payloads are documentation examples, or prefixes that code completes.
_MIN_PAYLOAD_LENGTH = 32
_PLACEHOLDER = "\0"
_EMPTIED_LINK = re.compile(r'!?\[([^\[\]\n]{0,300}+)\]\(\x00(?: "[^"\n]{0,300}+")?\)')


def clean_text(text: str) -> str:
    """Return `text` without unprintable characters or data URLs.

    An image or link keeps its label.
    """
    text = _DATA_URL.sub(_replace_data_url, strip_unprintable(text))
    return (
        _EMPTIED_LINK.sub(r"\1", text).replace(_PLACEHOLDER, "…") if _PLACEHOLDER in text else text
    )


def _replace_data_url(url_match: re.Match[str]) -> str:
    is_link = url_match.string.endswith("](", 0, url_match.start())
    return (
        _PLACEHOLDER
        if is_link or len(url_match["payload"]) >= _MIN_PAYLOAD_LENGTH
        else url_match[0]
    )
