"""Tests that a cooldown applies only to the proxy and the time in which its failure happened."""

import asyncio
import signal
import time
from datetime import UTC, datetime, timedelta

import pytest

from searchdeck.errors import Cause
from searchdeck.results import Kind
from tests.support.calls import search_and_get_provider
from tests.support.drivers.mcp_client import McpClient
from tests.support.fakes.forwarding import ProxiedTavily
from tests.support.fakes.server import HANG, Response
from tests.support.platforms import needs_signals
from tests.support.sandbox import reserve_closed_port
from tests.support.waiting import wait_for, wait_until


@pytest.fixture
def proxied_tavily(api, configure_route):
    with ProxiedTavily() as service:
        configure_route("tavily", "baidu", settings={"providers.tavily.base_url": service.base_url})
        yield service


async def test_failure_without_proxy_does_not_affect_process_with_proxy(api, proxied_tavily, cli):
    assert await search_and_get_provider(api) == "baidu"
    cli("search", "tides", env={"HTTP_PROXY": proxied_tavily.url})
    assert len(proxied_tavily.searches) == 1
    # The success through the proxy does not clear the cooldown of the direct connection.
    await api.calls.search("tides")
    assert api.activity.list_calls(1)[0].attempts[0].was_cooling


async def test_proxy_failure_is_shared_with_users_of_that_proxy(
    api, proxied_tavily, cli, monkeypatch
):
    with reserve_closed_port() as address:
        cli("search", "tides", env={"HTTP_PROXY": f"http://{address}"})
        monkeypatch.setenv("HTTP_PROXY", f"http://{address}")
        assert api.get_overview().routes[Kind.SEARCH].cause is Cause.PROXY
    monkeypatch.setenv("HTTP_PROXY", proxied_tavily.url)
    assert api.get_overview().routes[Kind.SEARCH].health == "ok"
    assert await search_and_get_provider(api) == "tavily"


async def test_success_clears_expired_failure_of_another_proxy(
    api, proxied_tavily, clock, monkeypatch
):
    clock.fixed = datetime(2027, 3, 15, 12, tzinfo=UTC)
    assert await search_and_get_provider(api) == "baidu"
    clock.fixed += timedelta(minutes=1)
    monkeypatch.setenv("HTTP_PROXY", proxied_tavily.url)
    assert await search_and_get_provider(api) == "tavily"
    monkeypatch.delenv("HTTP_PROXY")
    assert api.get_overview().routes[Kind.SEARCH].health == "ok"


async def test_service_outage_is_shared_across_proxies(api, proxied_tavily, monkeypatch):
    proxied_tavily.queued_responses.append(proxied_tavily.make_error_response(Cause.OUTAGE))
    monkeypatch.setenv("HTTP_PROXY", proxied_tavily.url)
    await api.calls.search("tides")
    monkeypatch.delenv("HTTP_PROXY")
    await api.calls.search("tides")
    attempt = api.activity.list_calls(1)[0].attempts[0]
    assert (attempt.outcome, attempt.was_cooling) == ("outage", True)


@pytest.mark.parametrize("status", [500, 429, 401])
async def test_cooldown_that_starts_in_the_future_is_over(api, configure_route, clock, status):
    tavily = configure_route("tavily", "baidu")
    clock.fixed = datetime(2027, 3, 15, 12, tzinfo=UTC)
    tavily.queued_responses.append(Response({}, status))
    assert await search_and_get_provider(api) == "baidu"
    clock.fixed -= timedelta(hours=8)
    assert api.get_overview().routes[Kind.SEARCH].until is None
    assert await search_and_get_provider(api) == "tavily"


@needs_signals
def test_response_received_during_suspension_is_no_timeout(api, configure_route, services):
    tavily = configure_route("tavily", "serper")
    with McpClient() as client:
        client.open()
        client.call("web_search", query="load the modules")
        # The suspension outlasts both timeouts and the hedge delay, as 60 s does by default.
        api.settings.configure({"providers.tavily.timeout_seconds": 3, "budget.search_seconds": 4})
        release = tavily.block_next_call()
        client.send("tools/call", name="web_search", arguments={"query": "tides"})
        wait_for(lambda: len(tavily.calls) == 2)
        client.process.send_signal(signal.SIGSTOP)
        release.set()
        time.sleep(5)
        client.process.send_signal(signal.SIGCONT)
        client.read()
        (attempt,) = api.activity.list_calls(1)[0].attempts
        assert (attempt.provider, attempt.outcome) == ("tavily", "ok")
        assert attempt.latency_seconds < 3
        client.call("web_search", query="next")
    assert services["serper"].calls == []


async def test_request_lost_while_the_computer_slept_starts_no_cooldown(
    api, configure_route, monkeypatch
):
    tavily = configure_route("tavily", "baidu", settings={"providers.tavily.timeout_seconds": 1})
    tavily.queued_responses.append(HANG)
    search = asyncio.create_task(api.calls.search("tides"))
    await wait_until(lambda: tavily.calls)
    # Sleep advances the wall clock and stops the monotonic clock.
    get_real_time = time.time
    monkeypatch.setattr(time, "time", lambda: get_real_time() + 60)
    assert (await search).provider == "baidu"
    assert await search_and_get_provider(api, "next") == "tavily"
