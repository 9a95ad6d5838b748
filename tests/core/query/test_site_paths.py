"""Wildcards and prefixes in the path of a site rule, and quotes in a query that has one."""

import pytest

from tests.support.fakes.server import Response
from tests.support.sandbox import save_key

REPOSITORY = "https://code.example.org/kim/buoy"
ISSUE = "https://code.example.org/kim/buoy/issues/12"
OTHER_OWNER = "https://code.example.org/kimura/sonar"
NEW_PAPER = "https://preprints.example.org/abs/2611.00042"
OLD_PAPER = "https://preprints.example.org/abs/1802.00007"


async def search_urls(api, tavily, query):
    urls = [REPOSITORY, ISSUE, OTHER_OWNER, NEW_PAPER, OLD_PAPER, "https://xn--fa-hia.example/"]
    tavily.queued_responses.append(
        Response({"results": [{"url": url, "title": "Buoy"} for url in urls]})
    )
    return [source.url for source in (await api.calls.search(query)).sources]


@pytest.mark.parametrize(
    ("operators", "expected_urls"),
    [
        ("site:code.example.org/*/issues", [ISSUE]),
        ("site:code.example.org/*/buoy/*/12", [ISSUE]),
        ("site:code.example.org -site:code.example.org/*/issues", [REPOSITORY, OTHER_OWNER]),
        ("site:code.example.org -site:code.example.org/*/iss", [REPOSITORY, ISSUE, OTHER_OWNER]),
        ("site:preprints.example.org/abs/26", [NEW_PAPER]),
        ("site:preprints.example.org/abs/26*", [NEW_PAPER]),
        ("site:preprints.example.org/abs/26* -site:preprints.example.org/abs/26", [NEW_PAPER]),
        ("site:preprints.example.org/abs/26/", []),
        ("site:code.example.org/kim", [REPOSITORY, ISSUE]),
        ("site:code.example.org/kim/*", [REPOSITORY, ISSUE]),
        ("site:code.example.org/kim*", [REPOSITORY, ISSUE, OTHER_OWNER]),
        (
            "site:code.example.org/kim OR site:preprints.example.org/abs/18",
            [REPOSITORY, ISSUE, OLD_PAPER],
        ),
        ("site:faß.example", ["https://xn--fa-hia.example/"]),
    ],
)
async def test_site_operator_selects_matching_urls(api, tavily, operators, expected_urls):
    assert await search_urls(api, tavily, f"buoy {operators}") == expected_urls
    assert "*" not in tavily.calls[0].body["query"]


async def test_blocked_site_with_wildcard_blocks_only_matching_paths(api, tavily, cli):
    cli("config", "set", "results.blocked_sites", "code.example.org/*/issues, faß.example")
    expected_sites = ("code.example.org/*/issues", "faß.example")
    assert api.settings.read().results.blocked_sites == expected_sites
    expected_urls = [REPOSITORY, OTHER_OWNER, NEW_PAPER, OLD_PAPER]
    assert await search_urls(api, tavily, "buoy") == expected_urls


@pytest.mark.parametrize(
    ("words", "expected_query"),
    [
        ('buoy "' + "swell " * 30 + 'end"', 'buoy "' + "swell " * 16 + 'swell" site:example.org'),
        ("buoy “" + "swell " * 30 + "end”", "buoy “" + "swell " * 16 + "swell” site:example.org"),
        ('buoy -"' + "swell " * 30 + 'end"', "buoy site:example.org"),
        ('27" buoy', "27 buoy site:example.org"),
        ('"red buoy" swell', '"red buoy" swell site:example.org'),
    ],
)
async def test_site_operator_is_sent_outside_quotes(api, services, words, expected_query):
    save_key(api, "deepseek")
    await api.calls.search(f"site:example.org {words}", "deepseek")
    assert expected_query in services["deepseek"].calls[0].body.values()
