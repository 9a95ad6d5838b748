"""Tests for the query, site filters and result count that are sent to a service."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchdeck.providers.site_filter import QUERY_OPERATOR_FILTER, SiteFilter, SiteLists
from tests.support.calls import search_and_get_urls
from tests.support.factories.ledger import DELEGATING_CALLER
from tests.support.queries import build_tavily_query, make_pages


def test_service_receives_only_supported_site_filters():
    query, blocked = "tides site:a.com site:b.com/x -site:c.a.com", ("d.a.com", "far.org")
    both_lists_query = build_tavily_query(
        query, SiteFilter(max_included=2, max_excluded=9), blocked
    )
    assert both_lists_query.text == "tides x"
    assert both_lists_query.sites == SiteLists(
        include=("a.com", "b.com"), exclude=("c.a.com", "d.a.com")
    )
    one_list_query = build_tavily_query(
        query, SiteFilter(max_included=2, max_excluded=9, can_combine=False)
    )
    assert one_list_query.sites == SiteLists(include=("a.com", "b.com"))
    one_site_query = build_tavily_query(query, SiteFilter(max_included=1))
    assert one_site_query.text == "tides site:a.com OR site:b.com/x"
    assert one_site_query.sites == SiteLists()
    assert (
        build_tavily_query(query, QUERY_OPERATOR_FILTER, blocked).text
        == f"{one_site_query.text} -site:c.a.com -site:d.a.com"
    )


@pytest.mark.parametrize("limit", [{"query_limit": 60}, {"word_limit": 8}])
def test_shortening_preserves_operators_and_blocked_sites_never_shorten_query(limit):
    shortened = build_tavily_query(
        "tides " * 50 + "site:a.com -site:b.a.com", QUERY_OPERATOR_FILTER, ("c.a.com",), **limit
    )
    assert shortened.text == "tides " * 6 + "site:a.com -site:b.a.com"
    assert shortened.is_shortened is True
    unshortened = build_tavily_query(
        "tides " * 7, QUERY_OPERATOR_FILTER, ("a.com", "b.com"), **limit
    )
    assert unshortened.text == "tides " * 7 + "-site:a.com"
    assert unshortened.is_shortened is False
    assert unshortened.needs_local_filtering


@given(
    st.lists(st.sampled_from(["site:", "-site:", "a.com", " ", "OR", "(", ")", '"', "潮", "/"])),
    st.sampled_from(
        [QUERY_OPERATOR_FILTER, SiteFilter(), SiteFilter(max_included=1, max_excluded=1)]
    ),
)
def test_sent_query_is_nonempty_and_within_limits(parts, site_filter):
    if query := " ".join("".join(parts).split()):
        text = build_tavily_query(query, site_filter, ("b.com",), query_limit=30, word_limit=4).text
        assert 0 < len(text) <= 30
        assert len(text.split()) <= 4


@pytest.mark.parametrize(
    ("setting", "requested_count", "expected_count"),
    [("", None, 8), ("", 10, 10), ("", 50, 20), (8, 10, 8)],
)
async def test_caller_max_results_applies_unless_configured(
    api, tavily, setting, requested_count, expected_count
):
    api.settings.configure({"providers.tavily.max_results": setting})
    tavily.pages = make_pages(*(f"https://a.com/{number}" for number in range(30)))
    assert len(await search_and_get_urls(api, max_results=requested_count)) == expected_count
    assert tavily.searches == [("tides", expected_count)]


async def test_extra_results_are_requested_for_local_filtering(api, tavily):
    tavily.pages = make_pages("https://a.com/ads/1", *(f"https://a.com/{n}" for n in range(3)))
    urls = await search_and_get_urls(api, "tides -site:a.com/ads", max_results=2)
    assert urls == ["https://a.com/0", "https://a.com/1"]


@pytest.mark.parametrize("route", ["tavily, default", "default"])
@pytest.mark.parametrize("query", ["tides site:docs.a.com", "tides site:b.com -site:b.com"])
async def test_search_of_only_excluded_sites_sends_no_request(api, tavily, route, query):
    api.settings.configure({"results.blocked_sites": "a.com", "use.search": route})
    result = await api.calls.search(query, caller=DELEGATING_CALLER)
    assert result.sources == ()
    assert tavily.calls == []
    assert "No search was sent" in result.content
    (call,) = api.activity.list_calls(5)
    assert call.outcome == "empty"
    assert [attempt.sent for attempt in call.attempts] == [False]


@pytest.mark.parametrize(
    "query", ["site:a.com site:b.com", "site:b.com -site:www.b.com", "site:b.com -site:b.com/x"]
)
async def test_search_with_some_allowed_sites_is_sent(api, tavily, query):
    api.settings.configure({"results.blocked_sites": "a.com"})
    await api.calls.search(f"tides {query}")
    assert len(tavily.calls) == 1
