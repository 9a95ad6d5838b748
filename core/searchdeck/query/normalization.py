"""Normalizes queries and search results across providers."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, tzinfo
from email.utils import parsedate_to_datetime
from itertools import accumulate
from urllib.parse import urlsplit

from searchdeck.errors import InvalidInput
from searchdeck.i18n import _
from searchdeck.providers.base import Hit
from searchdeck.query.data_urls import clean_text
from searchdeck.query.snippets import ELLIPSIS, SnippetTrimmer
from searchdeck.results import Source
from searchdeck.text import collapse_whitespace, parse_web_url, remove_fragment

MAX_QUERY_LENGTH = 10_000
_MAX_TITLE_LENGTH = 200

# Only parameters that never identify a page: ref, source and from sometimes do.
_TRACKING_PARAMETER = re.compile(
    r"(utm_\w*|[gd]clid|gclsrc|[gw]braid|gad_\w+|_ga|_gl|srsltid|fbclid|msclkid|yclid|twclid|ttclid"
    r"|igshid|mc_[ce]id|_hs(enc|mi)|mkt_tok|ref_src|wt\.mc_id|spm|spm_id_from|vd_source|bd_vid"
    r"|share_(source|medium|token)|ops_request_misc)(=|$)",
    re.IGNORECASE,
)
_NUMERIC_DATE = re.compile(r"(\d{4})[-/年](\d\d?)[-/月](\d\d?)日?")
_TEXTUAL_DATE = re.compile(r"([A-Za-z]+ \d\d?,|\d\d? [A-Za-z]+) \d{4}")


def clean_query(raw_query: str) -> str:
    if len(raw_query) > MAX_QUERY_LENGTH:
        raise InvalidInput(
            _("The query is longer than {limit:,} characters.").format(limit=MAX_QUERY_LENGTH),
            _("Shorten the query."),
        )
    if query := collapse_whitespace(raw_query):
        return query
    raise InvalidInput(_("The query is empty."), _("Enter a query."))


def truncate_text(query: str, limit: int, weight: Callable[[str], int]) -> str:
    length = sum(total <= limit for total in accumulate(map(weight, query[:limit])))
    if length == len(query):
        return query
    # Half a word is a different word. Scripts without spaces can be cut anywhere.
    around_cut = query[length - 1 : length + 1]
    whole_words, _space, last_word = query[:length].rpartition(" ")
    cuts_word = around_cut.isascii() and around_cut.isalnum() and last_word.isascii()
    return whole_words if cuts_word and len(whole_words) > length / 2 else query[:length].rstrip()


def deduplicate_hits(hits: Iterable[Hit]) -> Iterator[tuple[str, Hit]]:
    """Yield the URL and first hit of each page. Hits without a valid URL are dropped."""
    seen = set()
    for hit in hits:
        url = parse_web_url(hit.url) if isinstance(hit.url, str) else None
        if url and (page := get_page_identity(url)) not in seen:
            seen.add(page)
            yield url, hit


def clean_source(url: str, hit: Hit, zone: tzinfo, snippets: SnippetTrimmer) -> Source:
    title = collapse_whitespace(_clean_field(hit.title))
    if len(title) > _MAX_TITLE_LENGTH:
        title = truncate_text(title, _MAX_TITLE_LENGTH - len(ELLIPSIS), len) + ELLIPSIS
    return Source(
        url=url,
        title=title or None,
        snippet=snippets.trim_snippet(_clean_field(hit.snippet)) or None,
        published_at=normalize_date(hit.date, zone),
    )


def normalize_date(raw_date: object, zone: tzinfo) -> str | None:
    """Return `raw_date` in ISO 8601, or None if it is ambiguous or relative.

    A date gains no time.
    """
    if not (text := collapse_whitespace(_clean_field(raw_date))):
        return None
    with suppress(ValueError):
        if numbers := _NUMERIC_DATE.fullmatch(text):
            return date(*map(int, numbers.groups())).isoformat()
        if _TEXTUAL_DATE.fullmatch(text):
            # Not `strptime`, whose month names follow the user's language.
            return parsedate_to_datetime(f"{text} 00:00").date().isoformat()
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            parsed_time = parse(text)
            return parsed_time.replace(tzinfo=parsed_time.tzinfo or zone).isoformat(
                timespec="seconds"
            )
    return None


def _clean_field(value: object) -> str:
    return clean_text(re.sub(r"\r\n?", "\n", value)) if isinstance(value, str) else ""


def get_page_identity(url: str) -> tuple[str, ...]:
    parts = urlsplit(remove_fragment(url))
    parameters = [
        parameter
        for parameter in parts.query.split("&")
        if parameter and not _TRACKING_PARAMETER.match(parameter)
    ]
    return parts.netloc.lower(), parts.path or "/", parts.fragment, *sorted(parameters)
