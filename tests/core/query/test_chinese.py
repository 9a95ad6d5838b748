"""Tests for detecting Chinese queries and selecting their route."""

import pytest

from searchdeck.errors import Cause, InvalidInput
from searchdeck.query.chinese import select_search_route
from searchdeck.settings.sections import Use

ROUTES = Use(search=("tavily", "baidu", "default"), search_chinese=("baidu", "bocha"))


@pytest.mark.parametrize(
    "query",
    [
        "杭州天气",
        "臺北捷運路線圖",
        "React useEffect 依赖数组",
        "python3.12 asyncio 教程",
        "潮汐 site:a.example OR site:b.example -site:c.example",
        "进击の巨人 最终话",
    ],
)
def test_chinese_query_tries_chinese_providers_first_without_duplicates(query):
    assert select_search_route(query, ROUTES) == ("baidu", "bocha", "tavily", "default")


@pytest.mark.parametrize(
    "query",
    [
        "tides",
        "2027",
        "what does 加油 mean",
        "tides site:例子.中国",
        "東京の天気",
        "Python 非同期処理とは",
        "東京駅 時刻表",
        "大韓民國 역사와 문화",
    ],
)
def test_non_chinese_query_uses_search_route(query):
    assert select_search_route(query, ROUTES) == ROUTES.search


async def test_chinese_route_fails_over_to_search_route_and_explicit_provider_overrides(
    api, tavily, baidu
):
    assert (await api.calls.search("潮汐")).provider == "tavily"
    api.settings.configure({"use.search_chinese": "baidu"})
    assert (await api.calls.search("潮汐")).provider == "baidu"
    assert (await api.calls.search("tides")).provider == "tavily"
    assert (await api.calls.search("潮汐", "tavily")).provider == "tavily"
    baidu.queued_responses.append(baidu.make_error_response(Cause.OUTAGE))
    assert (await api.calls.search("潮汐")).provider == "tavily"


def test_search_chinese_accepts_empty_value_and_rejects_non_services(api):
    for invalid_value in ("baidu, default", "nobody"):
        with pytest.raises(InvalidInput, match="unsupported provider"):
            api.settings.configure({"use.search_chinese": invalid_value})
    api.settings.configure({"use.search_chinese": "Baidu、bocha"})
    assert api.settings.read().use.search_chinese == ("baidu", "bocha")
    api.settings.configure({"use.search_chinese": ""})
    assert api.settings.read().use.search_chinese == ()
