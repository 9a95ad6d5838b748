"""Tests which providers `usage` lists."""

import json

from searchdeck.api import get_provider_ids


def list_headings(cli):
    return [line for line in cli("usage").stdout.splitlines()[1:] if not line.startswith(" ")]


def test_usage_lists_only_providers_on_a_route_or_with_calls(api, cli, tavily, baidu):
    api.settings.configure({"use.search": "tavily", "use.fetch": "tavily"})
    api.settings.configure({"use.search_chinese": "bocha"})
    assert sorted(list_headings(cli)) == ["Baidu", "Bocha", "Tavily"]
    cli("search", "tides", "--provider", "baidu")
    cli("key", "remove", "baidu")
    assert "Baidu" in list_headings(cli)
    assert set(json.loads(cli("usage", "--json").stdout)["providers"]) == set(get_provider_ids())
