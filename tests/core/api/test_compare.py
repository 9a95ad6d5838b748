"""Tests for running one query at several providers through routing without changing the status."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from searchdeck.api import Overlap
from searchdeck.errors import Cause, SearchdeckError
from searchdeck.results import Kind
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until

PROVIDER_IDS = ["tavily", "exa", "baidu"]


@pytest.fixture(autouse=True)
def exa(api, services, tavily, baidu, clock):
    clock.fixed = datetime(2027, 3, 15, 4, tzinfo=UTC)
    save_key(api, "exa")
    return services["exa"]


def make_pages(*urls):
    return [(url, "Title", "Words.", None) for url in urls]


def get_status(api):
    overview = api.get_overview()
    states = overview.providers.values()
    return (
        overview.routes,
        [(state.setup_state, state.unavailable_labels) for state in states],
        overview.dsh,
    )


async def test_columns_stream_on_completion_and_return_in_requested_order(api, tavily, exa, baidu):
    tavily.pages = make_pages("https://www.a.example/x/", "https://b.example/")
    baidu.pages = make_pages("http://a.example/x?utm_source=1")
    exa.queued_responses.append(exa.make_error_response(Cause.OUTAGE))
    release, completed_columns = tavily.block_next_call(), []
    compare_task = asyncio.create_task(
        api.calls.compare_providers(Kind.SEARCH, "tides", PROVIDER_IDS, completed_columns.append)
    )
    await wait_until(lambda: len(completed_columns) == 2)
    release.set()
    columns = await compare_task
    assert [item.provider for item in columns] == PROVIDER_IDS
    assert completed_columns[-1].provider == "tavily"
    assert columns[1].failure.cause == Cause.OUTAGE
    overlap = Overlap(columns)
    assert [overlap.is_unique(item) for item in columns[0].sources] == [False, True]
    assert overlap.format_summary().startswith("1 of 2 pages was returned by every")
    assert [call.caller for call in api.activity.list_calls(9)] == ["compare"] * 3


@pytest.mark.parametrize("cause", [Cause.BAD_KEY, Cause.SPENT, Cause.RATE_LIMITED, Cause.OUTAGE])
async def test_failure_does_not_change_status(api, tavily, exa, baidu, cause):
    before = get_status(api)
    for service in (tavily, exa, baidu):
        service.queued_responses.append(service.make_error_response(cause))
    assert all(
        column.failure
        for column in await api.calls.compare_providers(Kind.SEARCH, "tides", PROVIDER_IDS)
    )
    assert get_status(api) == before


@pytest.mark.parametrize("is_refused", [True, False])
async def test_exhausted_provider_remains_exhausted(api, baidu, clock, is_refused):
    api.settings.configure({"use.search": "baidu, tavily"})
    baidu.queued_responses.extend([baidu.make_error_response(Cause.SPENT)] * (1 + is_refused))
    await api.calls.search("tides")
    clock.fixed += timedelta(minutes=20)
    before = get_status(api), api.get_overview().providers["baidu"].usage.headline.remaining
    await api.calls.compare_providers(Kind.SEARCH, "tides", ["baidu"])
    assert (
        get_status(api),
        api.get_overview().providers["baidu"].usage.headline.remaining,
    ) == before


async def test_compare_bypasses_cache_and_respects_cap(api, tavily):
    api.settings.configure({"cache.seconds": 300, "providers.tavily.daily_cap": 3})
    await api.calls.compare_providers(Kind.SEARCH, "tides", ["tavily", "Tavily"])
    await api.calls.search("tides")
    await api.calls.compare_providers(Kind.SEARCH, "tides", ["tavily"])
    capped, other = await api.calls.compare_providers(Kind.SEARCH, "tides", ["tavily", "exa"])
    assert len(tavily.searches) == 3
    assert capped.failure.cause == Cause.CAPPED
    assert other.failure is None


@pytest.mark.parametrize("url", ["http://wiki.corp/plan", "https://***@tides.example/"])
async def test_private_url_is_not_sent(api, tavily, exa, url):
    columns = await api.calls.compare_providers(Kind.FETCH, url, ["tavily", "exa", "default"])
    assert [column.failure.cause for column in columns[:2]] == [Cause.PRIVATE_ADDRESS] * 2
    assert tavily.requests == exa.requests == []


@pytest.mark.parametrize(
    ("kind", "subject", "provider_ids"),
    [
        (Kind.SEARCH, " ", PROVIDER_IDS),
        (Kind.SEARCH, "tides", ["tavily", "nobody"]),
        (Kind.FETCH, "tides", ["tavily"]),
        (Kind.FETCH, "https://tides.example/", ["tavily", "baidu"]),
    ],
)
async def test_invalid_input_sends_no_request(api, tavily, kind, subject, provider_ids):
    with pytest.raises(SearchdeckError):
        await api.calls.compare_providers(kind, subject, provider_ids)
    assert tavily.requests == []


def test_cli_compare_reports_results_and_errors(cli, tavily, exa):
    arguments = ("compare", "high", "tide", "--provider", "exa", "--provider", "tavily")
    exa.queued_responses.extend([exa.make_error_response(Cause.OUTAGE)] * 2)
    failed, succeeded = json.loads(cli(*arguments, "--json").stdout)["results"]
    assert failed["provider"] == "exa"
    assert failed["sources"] == []
    assert succeeded["error"] is None
    assert "Exa returned a server error" in failed["error"]
    assert succeeded["sources"][0]["title"] == "About high tide"
    tavily.queued_responses.append(tavily.make_error_response(Cause.BAD_KEY))
    assert "Tavily rejected the key" in cli(*arguments, status=1).stdout
