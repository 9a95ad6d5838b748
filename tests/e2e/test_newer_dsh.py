"""The features of DSH 0.2.2 and 0.2.3, which a plugin adds to the real 0.2.1."""

import json

import pytest

from searchdeck.errors import Cause
from tests.support.drivers.dsh import make_plugin_row, write_profile_patch
from tests.support.waiting import wait_for


@pytest.fixture
def start_newer_dsh(api, dsh_home, start_dsh):
    def start(pin="newer-stock", **config):
        pins = f"- {{id: web, config: {{searchProvider: {pin}, fetchProvider: http}}}}\n"
        write_profile_patch(dsh_home, make_plugin_row("newer_dsh", **config) + pins)
        api.agents.connect()
        return start_dsh()

    return start


def run_search(dsh, *queries, **extra_fields):
    """Return, per query, the text that the model receives for each source, or an error code."""
    result = dsh.call("newer_search", queries=queries, **extra_fields)
    return result.error_code or json.loads(result.text)


def is_ready(dsh, llm_provider, kind="search"):
    return json.loads(dsh.call("newer_ready", kind=kind, llmProvider=llm_provider).text)


def test_ten_queries_request_ten_results_each(start_dsh, api, dsh_home, tavily):
    """This test needs no plugin, because 0.2.1 can be configured with the newer limits."""
    limits = "- {id: tool-web, config: {searchMaxQueries: 10, searchMaxResults: 10}}"
    write_profile_patch(dsh_home, limits)
    api.agents.connect()
    tavily.pages = [(f"https://tavily.example/{n}", "Tides", "At six.", None) for n in range(12)]
    queries = [f"tides {n}" for n in range(10)]
    assert start_dsh().search(*queries).text.count("https://tavily.example/") == 10
    assert sorted(tavily.searches) == [(query, 10) for query in queries]


@pytest.mark.parametrize("snippet_length", [600, 0])
def test_dsh_does_not_truncate_snippet(start_newer_dsh, api, tavily, snippet_length):
    """DSH would truncate a summary at 800 characters, which would remove the answer."""
    text = f"{'The harbour has many boats. ' * 60}High tide is at six."
    tavily.pages = [("https://tavily.example/", "Harbour", text, None)]
    api.settings.configure({"results.snippet_length": snippet_length})
    ((snippet,),) = run_search(start_newer_dsh(), "high tide")
    assert snippet.endswith("High tide is at six.")
    assert len(snippet) <= snippet_length if snippet_length else snippet == text


def test_tool_is_hidden_only_when_route_is_default_and_default_is_unavailable(
    start_newer_dsh, api, tavily
):
    dsh = start_newer_dsh()
    for settings in ({"use.search": "tavily"}, {"use.search": "tavily, default"}):
        api.settings.configure(settings)
        assert is_ready(dsh, "other")
    api.settings.configure({"use.search": "default", "use.fetch": "default"})
    assert is_ready(dsh, "deepseek") is True
    assert is_ready(dsh, "other") is False
    assert is_ready(dsh, "other", "fetch")
    api.settings.configure({"use.search_chinese": "tavily"})
    assert is_ready(dsh, "other")
    api.settings.configure({"dsh.profiles": "web"})
    assert not is_ready(dsh, "other")
    assert tavily.requests == []
    assert api.usage.get_totals("default").calls_this_month == 0


def test_cached_readiness_follows_the_route_from_the_next_request(start_newer_dsh, api, tavily):
    dsh = start_newer_dsh(cachedModelProviders=["other", "deepseek", "third"])

    def list_search_tools():
        return {name for name in dsh.get_offered_tools() if name.startswith("search_on_")}

    all_tools = {"search_on_other", "search_on_deepseek", "search_on_third"}
    assert list_search_tools() == all_tools
    api.settings.configure({"use.search": "default"})
    assert list_search_tools() == {"search_on_deepseek"}
    api.settings.configure({"use.search": "tavily"})
    # A check for another agent must not conceal the change from those that cached the old value.
    assert is_ready(dsh, "other")
    assert list_search_tools() == all_tools


def test_tool_stays_available_when_dsh_reads_pin_late(start_newer_dsh):
    assert is_ready(start_newer_dsh(readsPinLate=True), "other")


def test_delegated_request_keeps_unknown_fields(start_newer_dsh):
    extra_fields = {"llmProvider": "deepseek", "notYetInvented": {"billing": ["account"]}}
    ((echo,),) = run_search(start_newer_dsh(), "tides", **extra_fields)
    assert json.loads(echo) == {"query": "tides", "maxResults": 10, **extra_fields}


def test_failed_query_does_not_discard_other_results(start_newer_dsh, api, tavily, monkeypatch):
    def reject_bad_query(request, original_handler=tavily.handle_request):
        is_bad = request.method == "POST" and request.body["query"] == "bad"
        return tavily.make_error_response(Cause.REFUSED) if is_bad else original_handler(request)

    monkeypatch.setattr(tavily, "handle_request", reject_bad_query)
    dsh, partial_result = start_newer_dsh(), [["Six o'clock."], "WEB_PROVIDER_ERROR"]
    assert run_search(dsh, "tides", "bad") == partial_result
    api.settings.configure({"use.search": "tavily, default"})
    assert run_search(dsh, "tides", "bad") == partial_result
    for keyless in ("baidu", "default"):
        api.settings.configure({"use.search": keyless, "use.search_chinese": "tavily"})
        assert run_search(dsh, "潮汐", "tides") == partial_result
        api.settings.configure({"use.search_chinese": ""})
        assert run_search(dsh, "潮汐", "tides") == "WEB_PROVIDER_CREDENTIAL_MISSING"


@pytest.mark.parametrize("has_worker", [True, False])
def test_default_is_stock_provider_when_stored_pin_is_searchdeck(
    start_newer_dsh, api, dsh_home, monkeypatch, has_worker
):
    if not has_worker:
        monkeypatch.setattr("sys.executable", str(dsh_home / "gone"))
    dsh = start_newer_dsh(pin="searchdeck")
    assert "tides" in run_search(dsh, "tides", llmProvider="deepseek")[0][0]
    assert dsh.deepseek.built_in_search_count == 0


def test_disconnect_and_doctor_restore_stock_provider(start_newer_dsh, api, dsh_home):
    dsh, profile = start_newer_dsh(pin="searchdeck"), dsh_home / "profiles/sdk/cordis.patch.yml"
    run_search(dsh, "tides", llmProvider="deepseek")
    wait_for(lambda: api.get_overview().dsh.state == "in_use")
    dsh.close()
    api.agents.disconnect()
    assert 'searchProvider: "newer-stock"' in profile.read_text()
    profile.write_text("- {id: web, config: {searchProvider: uninstalled}}\n")
    api.apply_repairs(api.run_checks())
    assert 'searchProvider: "newer-stock"' in profile.read_text()
    assert api.run_checks().repairs == []
