"""Tests several providers in turn in one DSH process."""

import os

from searchdeck.providers.registry import PROVIDERS
from searchdeck.results import Kind
from tests.support.fakes.services.anysearch import NEW_ACCOUNT_KEY, NEW_ACCOUNT_PASSWORD
from tests.support.fakes.services.rest import PAGE_TEXT
from tests.support.sandbox import save_key
from tests.support.waiting import wait_for

KEYLESS_PROVIDER_IDS = ("keenable", "parallel", "anysearch")
PROVIDER_IDS = ("deepseek", "doubao", "kimi", *KEYLESS_PROVIDER_IDS)


def test_dsh_searches_and_fetches_through_each_provider(api, services, start_dsh, home):
    api.agents.connect()
    dsh = start_dsh()

    def search_and_fetch(id, query):
        kinds = [kind for kind in Kind if PROVIDERS[id].can_serve(kind)]
        api.settings.configure({f"use.{kind}": id for kind in kinds})
        before = len(services[id].requests)
        assert f"[About {query}](https://service.example/1)" in dsh.search(query).text
        if Kind.FETCH in kinds:
            assert PAGE_TEXT in dsh.fetch("https://tides.example/").text
        calls = [
            request for request in services[id].requests[before:] if "balance" not in request.path
        ]
        assert len(calls) == len(kinds)
        return {services[id].extract_key(request) for request in calls}

    # This DSH sends its DEEPSEEK_API_KEY to the fake model, which Searchdeck classifies as a relay.
    api.settings.set_primary("deepseek", Kind.SEARCH)
    assert "DEEPSEEK_API_KEY to a relay" in dsh.search("tides").text
    assert services["deepseek"].requests == []
    # This process can learn about the relay only from the worker's report.
    os.environ["DEEPSEEK_API_KEY"] = services["deepseek"].key
    wait_for(lambda: not api.get_overview().providers["deepseek"].is_ready)

    for id in PROVIDER_IDS:
        save_key(api, id)
        assert search_and_fetch(id, f"潮汐 at {id}") == {services[id].key}
    for id in KEYLESS_PROVIDER_IDS:
        api.settings.configure({f"providers.{id}.keyless": True})
        assert search_and_fetch(id, f"keyless at {id}") == {None}

    services["anysearch"].has_keyless_calls_left = False
    outputs = [dsh.search("one too many").text]
    assert "today's free calls are used up" in outputs[0]
    assert dsh.deepseek.built_in_search_count == 0
    dsh.close()
    outputs += [str(request.body) for request in dsh.deepseek.requests]
    outputs += [
        path.read_text("latin-1") for path in (home / "searchdeck").rglob("*") if path.is_file()
    ]
    assert [
        output for output in outputs if NEW_ACCOUNT_KEY in output or NEW_ACCOUNT_PASSWORD in output
    ] == []
