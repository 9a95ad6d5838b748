"""Tests that processes share one rate limit, and wait for a short Retry-After before paying."""

import asyncio
import sqlite3
import threading
import time
from contextlib import ExitStack, closing

import pytest

from searchdeck.api import CoreApi
from searchdeck.editing.drafts import Draft
from searchdeck.errors import Cause
from searchdeck.results import Kind
from tests.support.calls import search_and_get_provider
from tests.support.drivers.mcp_client import McpClient
from tests.support.factories.ledger import DELEGATING_CALLER
from tests.support.fakes.server import Response
from tests.support.fakes.services.rest import FakeBrave
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until

RETRY_AFTER_ONE_SECOND = Response({}, 429, {"Retry-After": "1"})
PAID_FALLBACK = {"providers.serper.price": 5}


class RateLimitedBrave(FakeBrave):
    """Rejects a request that arrives within 0.95 s of the last accepted one."""

    def __init__(self):
        super().__init__()
        self.rejected_count = 0
        self._accepted_at = float("-inf")
        self._lock = threading.Lock()

    def search(self, **parameters):
        with self._lock:
            if not self.on_current_plan and time.monotonic() - self._accepted_at < 0.95:
                self.rejected_count += 1
                return self.make_error_response(Cause.RATE_LIMITED)
            self._accepted_at = time.monotonic()
        return super().search(**parameters)


@pytest.fixture
def brave(api):
    with RateLimitedBrave() as service:
        service.configure_base_url(api, "brave")
        save_key(api, "brave", use_for=["search"])
        yield service


@pytest.fixture
def other_api(run):
    """Yield a second facade, which shares only the stored data with `api`."""
    with closing(CoreApi()) as core_api:
        yield core_api
        run(core_api.calls.close())


def search_in_three_processes(searches_per_process):
    """Return the tool results of concurrent searches in three MCP servers."""
    with ExitStack() as stack:
        clients = [stack.enter_context(McpClient()) for _ in range(3)]
        for index, client in enumerate(clients):
            client.open(f"agent-{index}")
        for index, client in enumerate(clients * searches_per_process):
            client.send("tools/call", name="web_search", arguments={"query": f"ferry {index}"})
        return [client.read()["result"] for client in clients * searches_per_process]


def list_last_attempts(api):
    return api.activity.list_calls(1)[0].attempts


def test_three_mcp_servers_get_three_results_and_no_cooldown(api, brave):
    results = search_in_three_processes(searches_per_process=1)
    assert [result.get("isError", False) for result in results] == [False] * 3
    assert len(brave.searches) == 3
    assert api.get_overview().providers["brave"].unavailable_reasons == {}


def test_concurrent_agents_do_not_reach_paid_fallback(api, services, brave):
    save_key(api, "serper")
    api.settings.configure(
        {"use.search": "brave, serper", "providers.brave.requests_per_second": 1} | PAID_FALLBACK
    )
    search_in_three_processes(searches_per_process=2)
    assert (len(brave.searches), len(services["serper"].searches)) == (6, 0)


async def test_second_process_waits_for_slot_and_records_wait(api, other_api, tavily):
    api.settings.configure({"providers.tavily.requests_per_second": 0.5})
    started = time.monotonic()
    await api.calls.search("first")
    assert list_last_attempts(api)[0].wait_seconds is None
    await other_api.calls.search("second")
    elapsed_seconds = time.monotonic() - started
    assert elapsed_seconds >= 2
    assert 0 < list_last_attempts(api)[0].wait_seconds < elapsed_seconds


async def test_reported_rate_is_shared_with_other_process(api, other_api, brave):
    brave.on_current_plan = True
    await api.calls.search("first")
    await asyncio.sleep(0.05)
    await other_api.calls.search("second")
    assert list_last_attempts(api)[0].wait_seconds is None


async def test_provider_without_rate_stores_no_slot(api, tavily):
    await api.calls.search("tides")
    with closing(sqlite3.connect(api.paths.ledger)) as connection:
        assert connection.execute("SELECT * FROM rate_limits").fetchall() == []


async def test_slot_with_future_timestamp_does_not_block(api, other_api, brave):
    brave.on_current_plan = True
    await api.calls.search("first")
    with closing(sqlite3.connect(api.paths.ledger)) as connection, connection:
        connection.execute("UPDATE rate_limits SET sent_at = sent_at + 8 * 3600")
    assert await search_and_get_provider(other_api, "second") == "brave"


async def test_locked_ledger_keeps_rate_limit_within_process(api, brave):
    api.settings.configure({"providers.brave.monthly_cap": 0})
    await api.calls.search("first")
    with closing(sqlite3.connect(api.paths.ledger, isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        await asyncio.gather(api.calls.search("second"), api.calls.search("third"))
    assert len(brave.searches) == 3


@pytest.mark.parametrize("fallback_id", ["serper", "default"])
async def test_short_retry_after_is_waited_for_before_paid_fallback(
    api, configure_route, fallback_id
):
    tavily = configure_route("tavily", fallback_id, settings=PAID_FALLBACK)
    tavily.queued_responses.append(RETRY_AFTER_ONE_SECOND)
    result = await api.calls.search("tides", caller=DELEGATING_CALLER)
    assert (result.provider, result.passed_over) == ("tavily", ())
    rejected, retried = list_last_attempts(api)
    assert (rejected.outcome, retried.outcome) == ("rate_limited", "ok")
    assert retried.wait_seconds >= 0.5


async def test_other_process_waits_for_shared_retry_after(api, other_api, configure_route, clock):
    tavily = configure_route("tavily", "serper", settings=PAID_FALLBACK)
    tavily.queued_responses.append(Response({}, 429, {"Retry-After": "3"}))
    first_search = asyncio.create_task(api.calls.search("first"))
    await wait_until(
        lambda: api._ledger.cooldowns.get_cooldowns("tavily", api.settings.read()).entries
    )
    assert api.get_overview().routes[Kind.SEARCH].health == "ok"
    assert await search_and_get_provider(other_api, "second") == "tavily"
    assert (await first_search).provider == "tavily"


async def test_free_fallback_is_used_without_waiting(api, configure_route):
    tavily = configure_route("tavily", "serper", settings={"providers.serper.price": 0})
    tavily.queued_responses.append(RETRY_AFTER_ONE_SECOND)
    assert await search_and_get_provider(api) == "serper"


async def test_free_fallback_without_key_does_not_prevent_waiting(api, configure_route):
    settings = PAID_FALLBACK | {"providers.exa.price": 0}
    tavily = configure_route("tavily", "exa", "serper", settings=settings)
    api.settings.remove_keys("exa")
    tavily.queued_responses.append(RETRY_AFTER_ONE_SECOND)
    assert await search_and_get_provider(api) == "tavily"


@pytest.mark.parametrize(
    ("retry_after", "timeout_seconds", "expected_request_count"),
    [("90", 50, 1), ("4", 3, 1), ("0", 50, 3)],
    ids=["long", "past the deadline", "repeated"],
)
async def test_paid_fallback_is_used_when_waiting_cannot_help(
    api, configure_route, retry_after, timeout_seconds, expected_request_count
):
    settings = PAID_FALLBACK | {"budget.search_seconds": timeout_seconds}
    tavily = configure_route("tavily", "serper", settings=settings)
    tavily.queued_responses.extend([Response({}, 429, {"Retry-After": retry_after})] * 9)
    assert await search_and_get_provider(api) == "serper"
    assert len(tavily.calls) == expected_request_count


async def test_rejection_without_retry_after_is_retried_at_the_known_rate(api, brave):
    brave.queued_responses.append(brave.make_error_response(Cause.RATE_LIMITED))
    assert await search_and_get_provider(api) == "brave"
    assert api.get_overview().providers["brave"].unavailable_reasons == {}


async def test_free_key_is_waited_for_before_paid_key(api, baidu):
    baidu.keys.add("second")
    api.settings.save_provider("baidu", Draft(pasted=f"{baidu.key}\nsecond"))
    api.settings.configure(
        {
            "use.search": "baidu",
            "providers.baidu.daily_allowance": 1,
            "providers.baidu.separate_accounts": True,
        }
    )
    await api.calls.search("uses the allowance of the first key")
    baidu.queued_responses.append(RETRY_AFTER_ONE_SECOND)
    await api.calls.search("tides")
    assert [call.bearer for call in baidu.calls] == [baidu.key, "second", "second"]
