"""Tests failover and connection warm-up in the real DSH."""

import json
import random
import re
from dataclasses import replace

from searchdeck.errors import Cause
from tests.support.drivers.dsh import BUILT_IN_RESULT_URL, make_plugin_row, write_profile_patch
from tests.support.fakes.server import DROP, HANG, Response
from tests.support.sandbox import save_key
from tests.support.waiting import wait_for

ROUTE = ("tavily", "baidu", "serper")
SEARCH_COUNT = 1000


def inject_random_failures(service, rng, is_healthy):
    faults = [
        service.make_error_response(cause)
        for cause in (Cause.SPENT, Cause.RATE_LIMITED, Cause.OUTAGE)
    ]
    empty = Response({"results": [], "references": [], "organic": []})
    faults = [*faults, DROP, Response(b"<html>Sign in"), empty] * 8 + [HANG]
    original_handler = service.handle_request

    def handle_unreliably(request):
        if request.method == "GET" or is_healthy(json.dumps(request.body)):
            return original_handler(request)
        return rng.choice(faults) if rng.random() < 0.6 else original_handler(request)

    service.handle_request = handle_unreliably


def test_all_searches_succeed_while_one_provider_is_healthy(api, services, dsh_home, start_dsh):
    rng = random.Random(6)
    healthy_for = {f'"q{number}"': rng.choice(ROUTE) for number in range(1, SEARCH_COUNT + 1)}

    def is_healthy(id):
        return lambda body: healthy_for[re.search(r'"q\d+"', body)[0]] == id

    for id in ROUTE:
        save_key(api, id)
        api.settings.configure({f"providers.{id}.timeout_seconds": 1})
        inject_random_failures(services[id], random.Random(id), is_healthy(id))
    api.settings.configure({"use.search": ROUTE})
    write_profile_patch(dsh_home, make_plugin_row("search_timer"))
    api.agents.connect()

    result = start_dsh().call("search_timer", rounds=SEARCH_COUNT // 4, at_once=4)
    assert result.error_code is None, result.text
    totals = {id: api.usage.get_totals(id) for id in ROUTE}
    sent = {id: sum(request.method == "POST" for request in services[id].requests) for id in ROUTE}
    assert {id: total.calls_this_month for id, total in totals.items()} == sent
    calls = api.activity.list_calls(2 * SEARCH_COUNT)
    assert [call.outcome for call in calls] == ["ok"] * SEARCH_COUNT
    assert "empty" in {attempt.outcome for call in calls for attempt in call.attempts}
    assert set(api.usage.get_totals(None).failures) == {
        "spent",
        "rate_limited",
        "outage",
        "network",
        "bad_reply",
        "timeout",
    }


def test_searches_succeed_while_primary_resets_rejects_and_recovers(
    api, tavily, baidu, start_dsh, cli
):
    def search_and_get_providers(round):
        result = dsh.search(*(f"{round} {query}" for query in "abcd"))
        assert result.error_code is None, result.text
        searches_by_provider = {"tavily": tavily.searches, "baidu": baidu.searches}
        return [
            id
            for id in searches_by_provider
            for query, _count in searches_by_provider[id]
            if query.startswith(round)
        ]

    api.settings.configure({"network.warm_up": True})
    cli("use", "tavily", "baidu")
    cli("connect")
    dsh = start_dsh()
    assert search_and_get_providers("healthy") == ["tavily"] * 4
    tavily.make_connections_stale()
    assert search_and_get_providers("reset") == ["tavily"] * 4
    tavily.queued_responses.extend([Response({"detail": "Not from here"}, 451)] * 4)
    assert search_and_get_providers("refusing") == ["baidu"] * 4
    assert search_and_get_providers("recovered") == ["tavily"] * 4
    assert dsh.deepseek.built_in_search_count == 0


def test_failover_to_default_is_reported_in_result_and_status(api, tavily, start_dsh):
    api.settings.configure({"use.search": "tavily, default"})
    api.agents.connect()
    tavily.queued_responses.append(tavily.make_error_response(Cause.SPENT))
    text = start_dsh().search("tides").text
    assert BUILT_IN_RESULT_URL in text
    assert "Served by Default instead of Tavily (quota used up)" in text
    wait_for(lambda: "skipped Tavily (quota used up)" in api.get_overview().dsh.detail)


def test_turn_warms_up_connections_once_without_key_when_enabled(api, tavily, start_dsh):
    api.agents.connect()
    dsh = start_dsh()
    dsh.get_offered_tools()
    assert tavily.requests == []
    api.settings.configure({"network.warm_up": True})
    dsh.get_offered_tools()
    wait_for(lambda: len(tavily.requests) == 4)
    dsh.search("tides")
    *warm_up_requests, search = (request for request in tavily.requests if request.method != "GET")
    assert [(request.method, request.path, request.bearer) for request in warm_up_requests] == [
        ("HEAD", "/", None)
    ] * 4
    assert search.client_port in {request.client_port for request in warm_up_requests}


def test_closed_connections_reopen_while_model_streams_search_call(api, tavily, start_dsh):
    api.settings.configure({"network.warm_up": True})
    api.agents.connect()
    dsh = start_dsh()
    dsh.get_offered_tools()
    wait_for(lambda: len(tavily.requests) == 4)
    original_handler = tavily.handle_request
    tavily.handle_request = lambda request: (
        replace(original_handler(request), headers={"Connection": "close"})
        if request.method == "POST"
        else original_handler(request)
    )
    dsh.time_searches(list("abcd"), ["e"], thinking_seconds=0.1, writing_seconds=1)
    sent = [request for request in tavily.requests if request.method != "GET"]
    assert [request.method for request in sent] == ["HEAD"] * 4 + ["POST"] * 4 + ["HEAD"] * 4 + [
        "POST"
    ]
    assert sent[-1].client_port in {request.client_port for request in sent[-5:-1]}


def test_provider_test_reports_proxy_difference_from_dsh(api, tavily, start_dsh, cli):
    api.agents.connect()
    start_dsh().search("tides")
    assert cli("test", "tavily").stderr == ""
    assert (
        "this process: direct connection. For DSH: through the proxy"
        in cli("test", "tavily", env={"HTTPS_PROXY": ""}).stderr
    )
