"""Tests for `site:` operators, blocked sites and result filtering."""

import time

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import InvalidInput
from searchdeck.providers.site_filter import QUERY_OPERATOR_FILTER
from searchdeck.query.site_rules import parse_site_rules
from tests.support.queries import build_tavily_query


@pytest.mark.parametrize(
    ("query", "expected_terms", "included", "excluded"),
    [
        ("tides SITE:A.com -site:b.a.com", "tides", "a.com", "b.a.com"),
        ("(site:a.com OR site:b.org) tides OR waves", "tides OR waves", "a.com b.org", ""),
        ("tides site:a.com,b.org NOT site:c.a.com", "tides", "a.com b.org", "c.a.com"),
        ('site:"https://github.com/Qt/" tides', "tides", "github.com/qt", ""),
        ("tides site:.gov site:edu site:*.gov.cn", "tides", "gov edu gov.cn", ""),
        (
            "潮汐site：zhihu.com时间 -site:例子.中国",
            "潮汐 时间",
            "zhihu.com",
            "xn--fsqu00a.xn--fiqs8s",
        ),
        ('"site:a.com" operator', '"site:a.com" operator', "", ""),
        (
            "website:a.com on-site:b.com site: c.com",
            "website:a.com on-site:b.com site: c.com",
            "",
            "",
        ),
        ("mvn site:deploy fails", "mvn site:deploy fails", "", ""),
    ],
)
def test_site_operators_are_parsed(query, expected_terms, included, excluded):
    rules = parse_site_rules(query)
    assert rules.query_text == expected_terms
    assert [str(site) for site in rules.included] == included.split()
    assert [str(site) for site in rules.excluded] == excluded.split()


@pytest.mark.parametrize(
    ("site", "url", "is_match"),
    [
        ("a.com", "https://Docs.A.com.:8443/x", True),
        ("a.com", "https://%61.com/", True),
        ("a.com", "https://nota.com/", False),
        ("a.com", "https://a.com.b.org/a.com", False),
        ("a.com", "https://a.com@b.org/", False),
        ("www.a.com", "https://a.com/", True),
        ("www.gov.cn", "https://beijing.gov.cn/", False),
        ("例子.中国", "https://www.xn--fsqu00a.xn--fiqs8s/", True),
        ("xn--fsqu00a.xn--fiqs8s", "https://例子.中国/", True),
        ("a.com/qt", "https://a.com/Qt/base", True),
        ("a.com/qt", "https://a.com/qtile", False),
        ("a.com/潮汐", "https://a.com/%E6%BD%AE%E6%B1%90", True),
    ],
)
def test_site_matches_subdomains_and_path_prefixes(site, url, is_match):
    assert parse_site_rules(f"tides site:{site}").is_allowed(url) == is_match
    assert parse_site_rules(f"tides -site:{site}").is_allowed(url) != is_match


def test_blocked_sites_setting_is_normalized_and_validated(api):
    setting_text = "https://www.X.com/?a=1, *.x.com，例子。中国；www.gov.cn .ru medium.com/@spam/"
    expected_sites = ("x.com", "例子.中国", "www.gov.cn", "*.ru", "medium.com/@spam")
    for value in (setting_text, expected_sites):
        api.settings.configure({"results.blocked_sites": value})
        assert api.settings.read().results.blocked_sites == expected_sites
    for invalid_value in ("x.com csdn", "*", "a..com", "ftp://x.com", [""], [7]):
        with pytest.raises(InvalidInput, match="a list of sites"):
            api.settings.configure({"results.blocked_sites": invalid_value})
    assert api.settings.read().results.blocked_sites == expected_sites


@pytest.mark.parametrize("unit", ["(site:a.com OR ", "site:", "“", "site:a.b,", "a.", "[a](", "["])
def test_pathological_query_or_content_is_processed_within_time_limit(unit):
    started, text = time.process_time(), unit * (10_000 // len(unit))
    assert build_tavily_query(f"site:{text}潮.", QUERY_OPERATOR_FILTER).text
    assert parse_site_rules("tides", ("x.com",)).remove_disallowed_links(text * 30) == text * 30
    assert time.process_time() - started < 2


def test_links_to_excluded_sites_are_removed_from_generated_answer():
    rules = parse_site_rules("tides site:a.com", ("x.com",))
    answer = (
        "[Six](https://a.com/1), [seven](https://b.com/(2)) [x.com](https://m.x.com/3)"
        "at https://x.com/4. Call https://api.b.com/v1，见https://x.com/5。"
    )
    expected = "[Six](https://a.com/1), seven at . Call https://api.b.com/v1，见。"
    assert rules.remove_disallowed_links(answer) == expected


async def test_generated_answer_from_only_blocked_pages_is_dropped(api, tavily):
    api.settings.configure({"providers.tavily.include_answer": True})
    assert (await api.calls.search("tides")).content == "At six."
    api.settings.configure({"results.blocked_sites": "tavily.example"})
    result = await api.calls.search("tides")
    assert result.content is None
    assert result.sources == ()
    assert (await api.calls.test_provider("tavily", Draft()))[0].sources
