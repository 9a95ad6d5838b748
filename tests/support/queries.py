"""Builds queries and result pages for tests of query processing."""

from msgspec.structs import replace

from searchdeck.providers.registry import PROVIDERS
from searchdeck.query.sent_query import build_sent_query
from searchdeck.query.site_rules import parse_site_rules


def make_pages(*urls):
    return [(url, "Tides", "At six.", None) for url in urls]


def build_tavily_query(query, site_filter, blocked=(), **limits):
    tavily = PROVIDERS["tavily"]
    profile = replace(tavily.get_profile(tavily.options()), site_filter=site_filter, **limits)
    return build_sent_query(parse_site_rules(query, blocked), profile, len)
